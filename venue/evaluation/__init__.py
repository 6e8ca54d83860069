"""Protocols, ablations, metrics, significance and the leakage check."""
