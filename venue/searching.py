"""Ranking items for a category or a free-text event."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from venue.datasets.dataset import Dataset
from venue.datasets.items import in_split
from venue.errors import VenueError
from venue.files import PathLike, read_text
from venue.hardware import find_device
from venue.models.linalg import to_tensor
from venue.outputs import write_text
from venue.pipeline import Pipeline, load
from venue.retrieval.concepts import ConceptBank
from venue.retrieval.frames import FrameIndex
from venue.retrieval.ocr import screen_texts
from venue.retrieval.queries import Query, QueryMaker
from venue.retrieval.words import WordIndex
from venue.sources import Data, Settings, open_data

OwnConcepts = PathLike | Iterable[str]
# In logits: what it adds that a text holds every word of the query, and what a picture that says
# nothing either way would score.
CAPTION_WORDS, SCREEN_WORDS, NO_PICTURE = 1.0, 8.0, -7.0


def read_concepts(own: OwnConcepts) -> ConceptBank:
    """The concept bank, with a user's list or file of further concepts."""
    return ConceptBank(read_text(own).splitlines() if isinstance(own, str | os.PathLike) else own)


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
        if dataset.encoders.get("visual", {}).get("name") != "siglip":
            raise VenueError(
                f"{dataset.name}: search needs pictures encoded by the modern recipe. "
                "To rank by a trained model, give --model and a category."
            )
        self.dataset, self.positions, self.device = dataset, positions, find_device(settings.device)
        self.unreadable = np.flatnonzero(dataset.failed[positions])
        self.items = dataset.items.iloc[positions]
        text, self.captions = None, None
        if dataset.encoders.get("text", {}).get("name") == "minilm":
            text = settings.encoder("text", dataset.encoders["text"])
            self.captions = to_tensor(
                dataset.rows(["text"])[positions].read(), self.device
            ).nan_to_num()
        visual = settings.encoder("visual", dataset.encoders["visual"])
        self.queries = QueryMaker(visual, text, dataset.taxonomy, bank, settings.device)
        readable = self.items["path"].where(~dataset.failed[positions], "")
        self.screen_texts = screen_texts(readable.tolist()) if ocr else []
        self.frames = FrameIndex(dataset.frames(positions), self.queries.background, self.device)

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

    def search(
        self, query: str | Query, top_k: int = 100, concepts: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """The best items, with their `id`, `rank`, `score` and the `time` of their best moment.

        `attrs["concepts"]` holds the weighted concepts; pass them back, edited, as `concepts`.
        """
        query = query if isinstance(query, Query) else self.queries.make(query, concepts)
        visual, *others = self.parts(query).values()
        written = sum(others, np.zeros_like(visual))
        scores = np.where(np.isnan(visual) & (written != 0), NO_PICTURE, visual) + written
        scores[self.unreadable] = np.nan
        table = ranking(self.dataset, self.positions, scores, top_k)
        table["time"] = self.frames.best_times(table.index.to_numpy(), query).round(3)
        table.attrs["concepts"] = query.concepts
        return table


class ModelIndex:
    """Items ranked by the mass that a trained model gives to a category and its descendants."""

    def __init__(self, dataset: Dataset, positions: np.ndarray, model: Pipeline) -> None:
        self.dataset, self.positions, self.model = dataset, positions, model
        self.items = dataset.items.iloc[positions]
        self.probabilities = model.estimator.predict_proba(
            model.featurizer.transform(dataset)[positions]
        )
        self.probabilities[dataset.failed[positions]] = np.nan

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


def open_index(
    data: Data,
    model: PathLike | Pipeline | None = None,
    *,
    split: str | None = None,
    own_concepts: OwnConcepts = (),
    ocr: bool = False,
    **options: Any,
) -> Index | ModelIndex:
    """Load items for searching. `ocr` reads their on-screen text. `options` are `Settings`."""
    settings = Settings(**options)

    def select(items: pd.DataFrame, taxonomy: object = None) -> np.ndarray:
        return in_split(items, split)

    if model is not None:
        if ocr or own_concepts:
            raise VenueError("a model ranks by its categories, and takes no concepts or --ocr.")
        pipeline = load(model)
        dataset = pipeline.open(data, settings, select)
        return ModelIndex(dataset, select(dataset.items), pipeline)
    bank = read_concepts(own_concepts)
    dataset = open_data(
        data, settings, select=select, modalities=("visual", "text"), labelled=False
    )
    return Index(dataset, select(dataset.items), settings, bank, ocr)


def search(
    query: str,
    data: Data,
    top_k: int = 100,
    concepts: Mapping[str, float] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Rank items for a category or a free-text event. `options` are those of `open_index`."""
    return open_index(data, **options).search(query, top_k, concepts).reset_index(drop=True)


def write_trec(table: pd.DataFrame, topic: str, path: PathLike) -> None:
    """Write a TREC run. Its fields are parted by spaces, so those in an id are percent-encoded."""

    def field(text: str) -> str:
        return "".join(quote(char) if char.isspace() or char == "%" else char for char in text)

    rows = zip(table["id"], table["rank"], table["score"])
    write_text(
        path,
        "".join(
            f"{field(topic)} Q0 {field(i)} {rank} {score:.6f} venue\n" for i, rank, score in rows
        ),
    )
