"""Frozen encoders, whose output is stored, and learned ones, which are fitted with a model."""
