"""Whether some frames of a clip already leave little doubt about its place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from venue.encoders.base import Encoder
from venue.encoders.looks import class_prior, place_vectors
from venue.encoders.no_place import NoPlaceDetector
from venue.encoders.prompts import unit
from venue.taxonomy import foursquare, venue188

# The probability that the likeliest place must reach.
CLEAR = 0.6


@dataclass(frozen=True)
class ClearPlace:
    """Judges among the 188 Vine labels, whatever a model's classes, so that all share features."""

    places: np.ndarray
    log_prior: np.ndarray
    detector: NoPlaceDetector

    @classmethod
    def of(cls, encoder: Encoder, device: str) -> Self:
        """The judge in the space of a visual encoder that has a text side."""
        tree = foursquare()
        nodes = [tree.resolve(name) for name in venue188()]
        return cls(
            place_vectors(encoder, tree, nodes, device),
            np.log(class_prior(tree, nodes)),
            NoPlaceDetector.of(encoder, device),
        )

    def __call__(self, frames: np.ndarray) -> bool:
        """Whether one place is likely, or is still the likeliest after the last of the frames."""
        real = frames[self.detector.log_odds(frames) < 0]  # a title card tells nothing
        if not len(real):
            return False
        logits = self._logits(real)
        if 1 / np.exp(logits - logits.max()).sum() >= CLEAR:
            return True
        return len(real) > 1 and bool(logits.argmax() == self._logits(real[:-1]).argmax())

    def _logits(self, frames: np.ndarray) -> np.ndarray:
        return self.places @ unit(frames.mean(axis=0, keepdims=True))[0] + self.log_prior
