"""The concept bank, queries and evidence, after VIREO-TNO (TRECVID 2014)."""
