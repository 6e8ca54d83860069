"""Telling pictures that were shot nowhere (screenshots, text, drawings, blanks) from real ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from venue.encoders.base import Encoder
from venue.encoders.prompts import encode_texts, name_vectors, unit
from venue.taxonomy import foursquare, venue188
from venue.taxonomy.profiles import no_place_prompts

# The log odds of `No place` are SLOPE × (the lead of its prompts over the others − LEAD).
SLOPE, LEAD = 2.5, 2.0
# SigLIP reads, so a card that says "Zoo" matches the zoo. A place's name counts this much less.
NAME_HANDICAP = 4.0
# A clip with fewer real frames than this is no real clip with titles, but a placeless one.
LEAST_REAL_SHARE = 0.25


@dataclass(frozen=True)
class NoPlaceDetector:
    """Vectors (n, width), whose product with a picture's unit vector is a logit."""

    placeless: np.ndarray
    real: np.ndarray
    places: np.ndarray
    """The names of the usual places, which also speak for a real picture."""

    @classmethod
    def of(cls, encoder: Encoder, device: str) -> Self:
        """The detector in the space of a visual encoder that has a text side."""
        tree, prompts = foursquare(), no_place_prompts()
        places = name_vectors(encoder, tree, [tree.resolve(name) for name in venue188()], device)
        placeless, real = (
            encoder.logit_scale * encode_texts(encoder, texts, device) for texts in prompts
        )
        return cls(placeless, real, places)

    def lead(self, pictures: np.ndarray) -> np.ndarray:
        """How much better each picture (n, width) matches the placeless prompts, in logits."""
        units = unit(np.nan_to_num(pictures))
        against = np.hstack([units @ self.real.T, units @ self.places.T - NAME_HANDICAP])
        return _log_sum_exp(units @ self.placeless.T) - _log_sum_exp(against)

    def chance(self, pictures: np.ndarray) -> np.ndarray:
        """The probability that each picture was shot nowhere; 0 for a row of NaN."""
        log_odds = SLOPE * (self.lead(pictures) - LEAD)
        return np.where(np.isnan(pictures).any(axis=1), 0, np.exp(-np.logaddexp(0, -log_odds)))

    def pool(self, frames: np.ndarray) -> np.ndarray:
        """The mean of a clip's frames (n_frames, width), less its titles, fades and end cards."""
        is_real = self.chance(frames) < 1 / 2
        voting = is_real if is_real.mean() >= LEAST_REAL_SHARE else ~is_real
        return frames[voting].mean(axis=0)


def _log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """SciPy has this, and would add its import to every extraction."""
    largest = logits.max(axis=1)
    return largest + np.log(np.exp(logits - largest[:, None]).sum(axis=1))
