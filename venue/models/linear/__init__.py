"""TRUMANN, its baselines, and the other methods whose scores are linear in the features."""

from venue.models.linear.base import LinearClassifier

__all__ = ["LinearClassifier"]
