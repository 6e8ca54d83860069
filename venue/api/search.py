"""`venue search`, and an index that stays in memory for many queries."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from venue.api.load import choose_model
from venue.common.errors import VenueError
from venue.common.files import PathLike
from venue.common.outputs import check_ending
from venue.datasets import tables
from venue.datasets.reading import Captions, Data, Tree, read
from venue.datasets.source import Source
from venue.encoders.registry import Choice
from venue.extraction.on_demand import features_of
from venue.extraction.settings import Settings
from venue.pipeline.base import Model
from venue.pipeline.knowledge import MATCHED_MODALITIES
from venue.pipeline.model import Pipeline
from venue.reports import review, trec
from venue.retrieval.concepts import ConceptBank, MoreConcepts
from venue.retrieval.index import Index, ModelIndex, classes_under
from venue.taxonomy.tree import NO_PLACE
from venue.training.methods import MethodChoice


class Scope(NamedTuple):
    """What is searched, and by what."""

    model: Model | None = None
    split: str | None = None
    add_concepts: MoreConcepts = ()
    ocr: bool = False

    @classmethod
    def of(
        cls,
        model: PathLike | Model | None,
        method: MethodChoice | None,
        split: str | None,
        add_concepts: MoreConcepts,
        ocr: bool,
    ) -> "Scope":
        """From a command's options."""
        if model is None and method is None:
            return cls(None, split, add_concepts, ocr)
        if ocr or add_concepts:
            raise VenueError("a model ranks by its categories, and takes no concepts or --ocr.")
        return cls(choose_model(model, method), split)

    def read(self, data: Data, settings: Settings) -> Source:
        """List the items."""
        if self.model is None:
            return read(data, settings, needs_labels=False)
        return self.model.read(data, settings.over(self.model.defaults))

    def open(self, source: Source, settings: Settings) -> Index | ModelIndex:
        """Get the chosen items' features, and hold them for searching."""
        chosen = source.in_split(self.split)
        if self.model is None:
            bank = ConceptBank(self.add_concepts)
            dataset = features_of(source, chosen, settings, MATCHED_MODALITIES, frames=True)
            return Index(dataset, chosen, settings, bank, self.ocr)
        pipeline, dataset = self.model.open(source, chosen, settings.over(self.model.defaults))
        return ModelIndex(dataset, chosen, pipeline)


class Found(NamedTuple):
    """A search's results, and the index that gave them."""

    table: pd.DataFrame
    searched: Index | ModelIndex


def open_index(
    data: Data,
    model: PathLike | Model | None = None,
    *,
    method: MethodChoice | None = None,
    split: str | None = None,
    add_concepts: MoreConcepts = (),
    ocr: bool = False,
    captions: Captions | None = None,
    taxonomy: Tree | None = None,
    label_base: int | None = None,
    recipe: str | None = None,
    visual: Choice | None = None,
    audio: Choice | None = None,
    text: Choice | None = None,
    weights: PathLike | None = None,
    exact: bool = False,
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    ray: str | None = None,
) -> Index | ModelIndex:
    """Load items once, for many calls of `search(query, top_k)`. The keywords are `search`'s."""
    settings = Settings.among(locals())
    scope = Scope.of(model, method, split, add_concepts, ocr)
    return scope.open(scope.read(data, settings), settings)


def search(
    query: str,
    data: Data,
    top_k: int = 100,
    concepts: Mapping[str, float] | None = None,
    *,
    output: PathLike | None = None,
    topic: str = "1",
    model: PathLike | Model | None = None,
    method: MethodChoice | None = None,
    split: str | None = None,
    add_concepts: MoreConcepts = (),
    ocr: bool = False,
    captions: Captions | None = None,
    taxonomy: Tree | None = None,
    label_base: int | None = None,
    recipe: str | None = None,
    visual: Choice | None = None,
    audio: Choice | None = None,
    text: Choice | None = None,
    weights: PathLike | None = None,
    exact: bool = False,
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    ray: str | None = None,
) -> pd.DataFrame:
    """Rank items for a category or a free-text event.

    Parameters
    ----------
    query
        A category, which also finds its descendants, or an event such as "a bike trick".
    data
        The items; see `help(venue)`.
    top_k
        How many items to return.
    concepts
        Weighted concepts, in place of those that the query would stand for.
    output, topic
        A file with an ending of `predict`, or `.trec` for a TREC run of that topic.
    model, method
        Ranks a category by this model's probability, as in `predict`.
    split
        Keeps only the items of this split.
    add_concepts
        More concepts for the bank: a list, or a file of one a line.
    ocr
        Whether to match on-screen text too.
    captions, taxonomy, label_base, recipe, visual, audio, text, weights
    exact, device, workers, seed, ray
        The shared options; see `help(venue)`.

    Returns
    -------
    The best items, with their `id`, `rank`, `score` and the `time` of their best moment.
    """
    settings = Settings.among(locals())
    scope = Scope.of(model, method, split, add_concepts, ocr)
    return run_search(query, data, scope, settings, top_k, concepts, output, topic).table


def run_search(
    query: str,
    data: Data,
    scope: Scope,
    settings: Settings,
    top_k: int,
    concepts: Mapping[str, float] | None,
    output: PathLike | None,
    topic: str,
) -> Found:
    """`search`, with the index too, from which the command line reports concepts and errors."""
    if output is not None:
        check_ending(output, (*tables.ENDINGS, review.ENDING, *trec.ENDINGS))
    if isinstance(scope.model, Pipeline) and query.strip().lower() != NO_PLACE.lower():
        classes_under(scope.model, query)  # refuse an unknown category before any long work
    source = scope.read(data, settings)
    if output is not None:
        source.check_outputs([output], settings.weights, scope.add_concepts)
    index = scope.open(source, settings)
    table = index.search(query, top_k, concepts)
    if output is not None:
        _write(table, Path(output), query, topic, index, source)
    return Found(table.reset_index(drop=True), index)


def _write(
    table: pd.DataFrame,
    path: Path,
    query: str,
    topic: str,
    index: Index | ModelIndex,
    source: Source,
) -> None:
    if path.suffix.lower() in trec.ENDINGS:
        trec.write_trec(table, topic, path)
    elif path.suffix.lower() == review.ENDING:
        if isinstance(index, ModelIndex):
            classes = index.model.nodes.tolist()
        else:
            classes = source.classes_or_default()
        shown = index.positions[table.index]
        review.write_results(path, query, table, index.dataset, source.taxonomy, classes, shown)
    else:
        tables.write_table(table, path)
