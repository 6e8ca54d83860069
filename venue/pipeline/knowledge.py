"""What a model knows before any label: its classes' looks and shares, and what `No place` is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from venue.datasets.dataset import Identity
from venue.encoders import registry
from venue.encoders.looks import class_looks, class_prior
from venue.encoders.no_place import NoPlaceDetector
from venue.encoders.prompts import name_vectors
from venue.extraction.settings import Settings
from venue.taxonomy import Taxonomy

MATCHED_MODALITIES = ("visual", "text")
# A class of which this share of the training pictures look placeless keeps all such pictures.
FULLY_EXEMPT_SHARE = 0.25


def with_text_side(encoders: dict[str, Identity]) -> dict[str, Identity]:
    """Those encoders whose features can be matched with text."""
    return {
        modality: identity
        for modality, identity in encoders.items()
        if registry.kind_of(modality, identity).prompt_templates
    }


def name_match(
    encoders: dict[str, Identity], taxonomy: Taxonomy, nodes: Sequence[int], settings: Settings
) -> dict[str, Any]:
    """The parameters that start a method from what is known of these classes."""
    looks = {
        modality: class_looks(
            settings.encoder(modality, identity), taxonomy, nodes, settings.local_device
        )
        for modality, identity in with_text_side(encoders).items()
    }
    parameters = {
        "classes": [taxonomy.labels[node] for node in nodes],
        "names": {modality: one.vectors for modality, one in looks.items()},
    }
    if looks:
        parameters |= {
            "name_classes": {modality: one.classes for modality, one in looks.items()},
            "name_weights": {modality: one.weights for modality, one in looks.items()},
            "prior": class_prior(taxonomy, nodes),
        }
    return parameters


@dataclass(frozen=True)
class NoPlaceGate:
    """Moves the probability of a picture that was shot nowhere from the classes to `No place`."""

    detector: NoPlaceDetector
    exempt: np.ndarray
    """From 0 to 1, how far each class keeps such pictures, as a user's class of cartoons must."""

    @classmethod
    def of(
        cls,
        encoders: dict[str, Identity],
        taxonomy: Taxonomy,
        nodes: Sequence[int],
        settings: Settings,
    ) -> Self | None:
        """The gate for these classes, if the pictures can be matched with text."""
        if "visual" not in with_text_side(encoders):
            return None
        encoder, device = settings.encoder("visual", encoders["visual"]), settings.local_device
        detector = NoPlaceDetector.of(encoder, device)
        names = name_vectors(encoder, taxonomy, nodes, device)
        is_users_own = np.array([not taxonomy.ids[node] for node in nodes])
        return cls(detector, detector.chance(names) * is_users_own)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The gate whose fields were saved."""
        return cls(NoPlaceDetector(**state["detector"]), state["exempt"])

    def taught(self, pictures: np.ndarray, y: np.ndarray) -> Self:
        """The gate that yields to the classes `y` which the user gave to placeless pictures."""
        is_there = ~np.isnan(pictures).any(axis=1)
        n_pictures = np.bincount(y, is_there, len(self.exempt))
        n_placeless = np.bincount(y, self.detector.chance(pictures), len(self.exempt))
        learned = np.minimum(n_placeless / n_pictures.clip(1) / FULLY_EXEMPT_SHARE, 1)
        return replace(self, exempt=np.where(n_pictures > 0, learned, self.exempt))

    def split(self, probabilities: np.ndarray, pictures: np.ndarray) -> tuple[np.ndarray, ...]:
        """What the classes keep (n_items, n_classes), and what goes to `No place` (n_items,)."""
        lost = self.detector.chance(pictures)[:, None] * (1 - self.exempt)
        moved = probabilities * lost.astype(probabilities.dtype)
        return probabilities - moved, moved.sum(axis=1)
