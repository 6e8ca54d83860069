"""Prediction with a trained model, or with none."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from venue.datasets.dataset import Dataset, Identity
from venue.datasets.items import in_split
from venue.encoders.prompts import TEMPLATES, name_vectors
from venue.errors import VenueError
from venue.features import Featurizer
from venue.files import PathLike
from venue.models import Deep
from venue.pipeline import Pipeline, check_answer_options, load
from venue.sources import Data, Select, Settings, holds_features, open_data
from venue.taxonomy import Taxonomy, read_label_set, read_taxonomy, venue188
from venue.taxonomy.readers import LabelSet

# Among all categories, one that the Vine crawl found 50 times or more is this much likelier.
COMMON_ODDS = 20.0


class Predicted(NamedTuple):
    """Predictions, with what they were made from."""

    table: pd.DataFrame
    model: Pipeline
    items: pd.DataFrame
    positions: np.ndarray


def name_match(
    encoders: dict[str, Identity], taxonomy: Taxonomy, nodes: list[int], settings: Settings
) -> dict[str, Any]:
    """The parameters that start `Deep` from the names of these classes."""
    names = {
        modality: name_vectors(
            settings.encoder(modality, identity), taxonomy, nodes, settings.device
        )
        for modality, identity in encoders.items()
        if identity["name"] in TEMPLATES
    }
    parameters = {"classes": [taxonomy.labels[node] for node in nodes], "names": names}
    if len(nodes) == len(taxonomy) and all(map(taxonomy.matches, venue188())):
        common = np.isin(nodes, [taxonomy.matches(name)[0] for name in venue188()])
        parameters["prior"] = np.where(common, 1, 1 / COMMON_ODDS)
    return parameters


def zero_shot(
    data: Data,
    labels: LabelSet | None,
    settings: Settings,
    select: Select | None = None,
    labelled: bool = False,
) -> tuple[Pipeline, Dataset]:
    """Open the data, and make the model that matches its items with the classes' names."""
    if (settings.asked_for("visual") or "").startswith(("alexnet", "classic", "timm")):
        raise VenueError(
            "only the modern recipe predicts without a model. Give --model, or no recipe."
        )
    if labels not in (None, "all") and not holds_features(data):  # refuse a bad list at once
        settings = replace(
            settings, taxonomy=read_label_set(labels, read_taxonomy(settings.tree))[0]
        )
    dataset = open_data(
        data, settings, select=select, modalities=("visual", "text"), labelled=labelled
    )
    encoders = {name: one for name, one in dataset.encoders.items() if one["name"] in TEMPLATES}
    if dataset.encoders and not encoders:
        raise VenueError(
            f"{dataset.name}: these features cannot be matched with names. "
            "Give --model, or the media themselves."
        )
    # With sound alone there is still a table to make, in which no item has a label.
    featurizer = Featurizer(encoders or {name: {"views": {name: 1}} for name in ("visual", "text")})
    taxonomy, nodes = read_label_set(labels, dataset.taxonomy)
    parameters = name_match(encoders, taxonomy, nodes, settings)
    estimator = Deep(
        taxonomy=taxonomy, views=featurizer.views, device=settings.device, **parameters
    )
    return Pipeline(featurizer, estimator.start(), taxonomy, "deep"), dataset


def open_with_model(
    data: Data,
    model: PathLike | Pipeline | None,
    labels: LabelSet | None,
    settings: Settings,
    select: Select | None = None,
) -> tuple[Pipeline, Dataset]:
    """A saved model or the zero-shot one, and the data as that model needs it."""
    if model is None:
        return zero_shot(data, labels, settings, select)
    if labels is not None:
        raise VenueError(
            "a model's classes are set when it is trained. Give --labels to `venue train`."
        )
    pipeline = load(model)
    return pipeline, pipeline.open(data, settings, select)


def run_prediction(
    data: Data,
    model: PathLike | Pipeline | None,
    labels: LabelSet | None,
    split: str | None,
    answer_options: tuple[int, float],
    settings: Settings,
    check_size: Callable[[int], None] | None = None,
) -> Predicted:
    """`predict`, keeping what the review page needs. `check_size` may refuse at the start."""
    check_answer_options(*answer_options)

    def select(items: pd.DataFrame, taxonomy: Taxonomy) -> np.ndarray:
        positions = in_split(items, split)
        if check_size:
            check_size(len(positions))
        return positions

    pipeline, dataset = open_with_model(data, model, labels, settings, select)
    positions = in_split(dataset.items, split)
    return Predicted(
        pipeline.answer(dataset, positions, *answer_options),
        pipeline,
        dataset.items,
        positions,
    )


def predict(
    data: Data = None,
    model: PathLike | Pipeline | None = None,
    *,
    labels: LabelSet | None = None,
    split: str | None = None,
    top_k: int = 3,
    min_confidence: float = 0.8,
    **options: Any,
) -> pd.DataFrame:
    """One row for each item, in input order. Without a model this is zero-shot over `labels`.

    `labels` is "venue188" (the default), "all", a file of names or a list of them.
    `options` are those of `Settings`.
    """
    return run_prediction(
        data, model, labels, split, (top_k, min_confidence), Settings(**options)
    ).table
