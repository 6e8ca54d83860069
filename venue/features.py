"""From a dataset's frozen features to the matrix that a method sees."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from venue.datasets.dataset import Dataset, Identity
from venue.encoders.autoencoder import Autoencoder
from venue.encoders.ngrams import CharacterNgrams
from venue.encoders.paragraph import ParagraphVectors
from venue.errors import VenueError
from venue.hardware import find_device
from venue.models.kernel_machine import pack_sequences
from venue.models.problem import sample_rows
from venue.rows import Rows

log = logging.getLogger(__name__)

MAX_FITTED_ROWS = 50_000
MAX_HELD_BYTES = 1 << 30


@dataclass
class Featurizer:
    """The frozen encoders' identities, and the encoders that were fitted on training rows.

    With `steps`, each visual view is that many frames in a row, where it would be their mean.
    """

    encoders: dict[str, Identity]
    autoencoder: Autoencoder | None = None
    paragraphs: ParagraphVectors | None = None
    ngrams: CharacterNgrams | None = None
    steps: int = 1

    @staticmethod
    def is_fixed(dataset: Dataset) -> bool:
        """Whether nothing is fitted, so that every fold sees the same features."""
        names = {identity["name"] for identity in dataset.encoders.values()}
        return not names & {"dae", "paragraph", "minilm"}

    @classmethod
    def fit(cls, dataset: Dataset, rows: np.ndarray, seed: int, device: str) -> Self:
        """Fit to the items `rows`. A modality that none of them has is left out."""
        fitted = cls({})
        for modality, identity in dataset.encoders.items():
            present = dataset.present(modality)
            having = rows if present is None else rows[present[rows]]
            sample = having[sample_rows(len(having), MAX_FITTED_ROWS)]
            captions = dataset.items["caption"].to_numpy()
            if len(having) and identity["name"] == "dae":
                spectra = dataset.rows([modality])[sample].read()
                fitted.autoencoder = Autoencoder.fit(spectra, seed, find_device(device))
            elif identity["name"] == "minilm":
                fitted.ngrams = CharacterNgrams.fit(captions[sample], seed)
            elif identity["name"] == "paragraph":
                fitted.paragraphs = ParagraphVectors.fit(captions[having], seed)
            if len(having) and (identity["views"] or fitted.paragraphs):
                fitted.encoders[modality] = identity
            else:
                log.warning("No training item has usable %s, so the model ignores it.", modality)
        if not fitted.encoders:
            raise VenueError(
                f"{dataset.name}: no training item has a picture, sound or caption to use."
            )
        return fitted

    def with_steps(self, dataset: Dataset, rows: np.ndarray, max_steps: int) -> Self:
        """The same, giving as many frames as the longest of the items `rows` has, up to a limit."""
        if not max_steps or self.encoders.get("visual", {"name": "vine"})["name"] == "vine":
            return self
        counts = [
            len(frames.times) for frames in dataset.frames(rows[sample_rows(len(rows), 2000)])
        ]
        return replace(self, steps=min(max_steps, max(1, *counts)))

    @property
    def views(self) -> dict[str, int]:
        """The name and width of each block of columns."""
        views: dict[str, int] = {}
        for modality, identity in self.encoders.items():
            repeats = self.steps if modality == "visual" else 1
            views |= {name: width * repeats for name, width in identity["views"].items()}
        learned = {"audio": self.autoencoder, "text": self.paragraphs, "text.ngrams": self.ngrams}
        return views | {name: encoder.width for name, encoder in learned.items() if encoder}

    def transform(self, dataset: Dataset, hold: np.ndarray | None = None) -> Rows:
        """A row for every item, computed when it is read.

        What fitted encoders make of the items `hold` is computed now and kept, if it is not large.
        """
        plain = not (self.autoencoder or self.paragraphs or self.ngrams or self.steps > 1)
        if plain and set(self.encoders) <= set(dataset.encoders):
            return dataset.rows(list(self.encoders))
        blocks = []
        for modality in self.encoders:
            frozen, learned = self._blocks(dataset, modality)
            if hold is not None:
                learned = [
                    b.holding(hold) if 4 * len(hold) * b.width < MAX_HELD_BYTES else b
                    for b in learned
                ]
            blocks += frozen + learned
        return replace(Rows.side_by_side(blocks), cluster=dataset.cluster)

    def _blocks(self, dataset: Dataset, modality: str) -> tuple[list[Rows], list[Rows]]:
        """A modality's columns: those read as they are stored, then those that are computed."""
        width = sum(w for name, w in self.views.items() if name.partition(".")[0] == modality)

        def computed(fetch: Callable[[np.ndarray], np.ndarray], width: int) -> Rows:
            return Rows(fetch, np.arange(len(dataset.items)), width)

        if modality not in dataset.encoders:
            return [computed(lambda index: np.full((len(index), width), np.nan, "f4"), width)], []
        if modality == "visual" and self.steps > 1:
            return [], [computed(lambda index: self._sequences(dataset, index), width)]
        if modality == "audio" and self.autoencoder:
            return [], [dataset.rows([modality]).apply(self.autoencoder.transform, width)]
        frozen = [dataset.rows([modality])] if dataset.width(modality) else []
        if modality == "text" and (encoder := self.paragraphs or self.ngrams):
            captions = np.where(dataset.failed, "", dataset.items["caption"].to_numpy())
            return frozen, [
                computed(lambda index: encoder.transform(captions[index]), encoder.width)
            ]
        return frozen, []

    def _sequences(self, dataset: Dataset, index: np.ndarray) -> np.ndarray:
        packed = pack_sequences([frames.features for frames in dataset.frames(index)], self.steps)
        ends = np.cumsum(list(self.encoders["visual"]["views"].values()))
        views = np.split(packed.reshape(len(index), self.steps, -1), ends[:-1], axis=2)
        return np.hstack([view.reshape(len(index), -1) for view in views])
