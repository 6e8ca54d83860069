"""`venue predict`."""

from pathlib import Path

import pandas as pd

from venue.api.load import choose_model
from venue.common.files import PathLike
from venue.common.outputs import check_ending
from venue.datasets import tables
from venue.datasets.reading import Captions, Data, Tree
from venue.encoders.registry import Choice
from venue.extraction.settings import Settings
from venue.pipeline.answers import MIN_CONFIDENCE, TOP_K, AnswerOptions
from venue.pipeline.base import Model
from venue.reports import review
from venue.taxonomy.readers import LabelSet
from venue.training.methods import MethodChoice


def predict(
    data: Data = None,
    model: PathLike | Model | None = None,
    *,
    output: PathLike | None = None,
    method: MethodChoice | None = None,
    labels: LabelSet | None = None,
    split: str | None = None,
    top_k: int = TOP_K,
    min_confidence: float = MIN_CONFIDENCE,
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
    """Give each item a category.

    Parameters
    ----------
    data
        The items; see `help(venue)`.
    model
        A model, or its folder. Without one, this is zero-shot.
    output
        A `.csv`, `.tsv`, `.jsonl` or `.parquet` file for the table, or `.html` for a review page.
    method
        The class of a saved model's method, if that is your own and is not imported yet.
    labels
        The classes for zero-shot: "venue188" (the default), "all", a file of names or a list.
    split
        Keeps only the items of this split.
    top_k
        How many labels each item gets.
    min_confidence
        The mass that `confident_label` must reach.
    captions, taxonomy, label_base, recipe, visual, audio, text, weights
    exact, device, workers, seed, ray
        The shared options; see `help(venue)`.

    Returns
    -------
    One row for each item, in input order. An item that cannot be read has its reason in `error`.
    """
    settings, options = Settings.among(locals()), AnswerOptions(top_k, min_confidence)
    if output is not None:
        check_ending(output, (*tables.ENDINGS, review.ENDING))
    is_page = output is not None and Path(output).suffix.lower() == review.ENDING
    chosen_model = choose_model(model, method, labels)
    settings = settings.over(chosen_model.defaults)

    source = chosen_model.read(data, settings)
    chosen = source.in_split(split)
    if output is not None:
        source.check_outputs([output], weights)
    if is_page:
        review.check_size(len(chosen))
    pipeline, dataset = chosen_model.open(source, chosen, settings)
    table = pipeline.answer(dataset, chosen, options)

    if output is not None and is_page:
        classes = pipeline.nodes.tolist()
        review.write_predictions(output, table, dataset, pipeline.taxonomy, classes, chosen)
    elif output is not None:
        tables.write_table(table, output)
    return table
