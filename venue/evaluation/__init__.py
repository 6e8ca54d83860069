"""Metrics, significance and the leakage check."""
