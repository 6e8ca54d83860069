"""The release, which models and reports record."""

VERSION = "1.0.0"
