"""Ranking items for a category or a free-text event."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.common.hardware import find_device
from venue.datasets.dataset import Dataset
from venue.encoders.no_place import NoPlaceDetector
from venue.extraction.settings import Settings
from venue.models.linalg import to_tensor
from venue.pipeline.knowledge import with_text_side
from venue.pipeline.model import Pipeline
from venue.retrieval.concepts import ConceptBank
from venue.retrieval.frames import FrameIndex
from venue.retrieval.ocr import screen_texts
from venue.retrieval.queries import Query, QueryMaker
from venue.retrieval.words import WordIndex

# In logits: what it adds that a text holds every word of the query, and what a picture that says
# nothing either way would score.
CAPTION_WORDS, SCREEN_WORDS, NO_PICTURE = 1.0, 8.0, -7.0


def ranking(
    dataset: Dataset, positions: np.ndarray, scores: np.ndarray, top_k: int
) -> pd.DataFrame:
    """The best of the items `positions`. The index is each one's number among those."""
    if top_k < 1:
        raise VenueError(f"top-k is {top_k}. Give 1 or more.")
    best = (
        np.argpartition(-scores, top_k)[:top_k] if top_k < len(scores) else np.arange(len(scores))
    )
    best = best[np.lexsort((best, -scores[best]))]
    best = best[~np.isnan(scores[best])]
    ids = dataset.items["id"].iloc[positions[best]].to_numpy()
    table = pd.DataFrame(
        {"id": ids, "rank": np.arange(len(best)) + 1, "score": scores[best].astype(float).round(6)},
        best,
    )
    return table.assign(time=np.nan)


class Index:
    """Items held in memory for many queries. `open_index` makes one."""

    def __init__(
        self,
        dataset: Dataset,
        positions: np.ndarray,
        settings: Settings,
        bank: ConceptBank,
        ocr: bool,
    ) -> None:
        matched = with_text_side(dataset.encoders)
        if "visual" not in matched:
            raise VenueError(
                f"{dataset.name}: search needs pictures encoded by the modern recipe. "
                "To rank by a trained model, give --model and a category."
            )
        self.dataset, self.positions = dataset, positions
        self.device = find_device(settings.local_device)
        self.unreadable = np.flatnonzero(dataset.failed[positions])
        self.items = dataset.items.iloc[positions]
        text, self.captions = None, None
        if "text" in matched:
            text = settings.encoder("text", dataset.encoders["text"])
            self.captions = to_tensor(
                dataset.rows(["text"])[positions].read(), self.device
            ).nan_to_num()
        visual = settings.encoder("visual", dataset.encoders["visual"])
        self.queries = QueryMaker(visual, text, dataset.taxonomy, bank, settings.local_device)
        readable = self.items["path"].where(~dataset.failed[positions], "")
        self.screen_texts = screen_texts(readable.tolist()) if ocr else []
        background = self.queries.background
        detector = NoPlaceDetector.of(visual, settings.local_device)
        self.frames = FrameIndex(dataset.frames(positions), background, detector, self.device)

    def __repr__(self) -> str:
        return f"<Index of {len(self.positions):,} items from {self.dataset.name}>"

    @cached_property
    def _words(self) -> dict[str, tuple[float, WordIndex]]:
        words = (
            {"screen text": (SCREEN_WORDS, WordIndex(self.screen_texts))}
            if self.screen_texts
            else {}
        )
        if "text" in self.dataset.encoders:
            words["text"] = (CAPTION_WORDS, WordIndex(self.items["caption"]))
        return words

    def parts(self, query: Query) -> dict[str, np.ndarray]:
        """What each modality adds to each item's score."""
        parts = {
            name: weight * index.match(query.text) for name, (weight, index) in self._words.items()
        }
        if self.captions is not None:
            parts["text"] += (self.captions @ self.captions.new_tensor(query.caption)).cpu().numpy()
        return {"visual": self.frames.scores(query)} | parts

    def concepts(self, query: str, concepts: Mapping[str, float] | None = None) -> dict[str, float]:
        """The weighted concepts that stand for a query; none for a category."""
        return self.queries.make(query, concepts).concepts

    def search(
        self, query: str | Query, top_k: int = 100, concepts: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """The best items, with their `id`, `rank`, `score` and the `time` of their best moment.

        `concepts` takes the place of those that the query would stand for.
        """
        query = query if isinstance(query, Query) else self.queries.make(query, concepts)
        visual, *others = self.parts(query).values()
        written = sum(others, np.zeros_like(visual))
        scores = np.where(np.isnan(visual) & (written != 0), NO_PICTURE, visual) + written
        scores[self.unreadable] = np.nan
        table = ranking(self.dataset, self.positions, scores, top_k)
        table["time"] = self.frames.best_times(table.index.to_numpy(), query).round(3)
        return table


class ModelIndex:
    """Items ranked by the mass that a trained model gives to a category and its descendants."""

    def __init__(self, dataset: Dataset, positions: np.ndarray, model: Pipeline) -> None:
        self.dataset, self.positions, self.model = dataset, positions, model
        self.items = dataset.items.iloc[positions]
        self.probabilities = model.all_probabilities(model.featurizer.transform(dataset)[positions])
        self.probabilities[dataset.failed[positions]] = np.nan

    def __repr__(self) -> str:
        return f"<ModelIndex of {len(self.positions):,} items from {self.dataset.name}>"

    def concepts(self, query: str, concepts: Mapping[str, float] | None = None) -> dict[str, float]:
        """None: a model ranks by its categories."""
        return {}

    def search(
        self, query: str, top_k: int = 100, concepts: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """As `Index.search`, for a category. A model scores a whole item, so there is no time."""
        if concepts is not None:
            raise VenueError("a model ranks by its categories, and takes no concepts.")
        scores = self.probabilities[:, classes_under(self.model, query)].sum(axis=1)
        return ranking(self.dataset, self.positions, scores, top_k)


def classes_under(model: Pipeline, category: str) -> np.ndarray:
    """Which of a model's classes lie at or under a category."""
    under = np.isin(model.nodes, model.taxonomy.subtree(model.taxonomy.resolve(category)))
    if not under.any():
        raise VenueError(
            f'the model has no class at or under "{category}". Search without --model.'
        )
    return under
