"""The kernel machines of NII-ISM (TRECVID 2007)."""
