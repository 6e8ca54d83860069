"""The page on which a person checks and corrects labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.common.files import PathLike
from venue.datasets.dataset import Dataset
from venue.reports.manifest import carried_rows, describe_manifest, describe_tree
from venue.reports.pages import data_url, legible, write_page
from venue.reports.thumbnails import thumbnails
from venue.taxonomy import Taxonomy

ENDING = ".html"
MAX_ITEMS = 50_000
THUMBNAIL_SIDE = 192


class Card(NamedTuple):
    """What a page shows of one item, beside its row of the manifest."""

    position: int
    figure: str
    strength: float
    predicted: str = ""
    error: str = ""
    time: float = np.nan


def check_size(n_items: int) -> None:
    """Refuse a page that no browser would open."""
    if n_items > MAX_ITEMS:
        raise VenueError(
            f"a page holds up to {MAX_ITEMS:,} items, not {n_items:,}. Write .csv or .parquet."
        )


def write_predictions(
    path: PathLike,
    table: pd.DataFrame,
    dataset: Dataset,
    taxonomy: Taxonomy,
    classes: Sequence[int],
    shown: np.ndarray,
) -> None:
    """A page of predictions, least sure first.

    The download holds all the dataset's items. `shown` is the position of each row of `table`.
    """
    positions = shown.tolist()
    cards = [
        Card(position, f"{confidence:.0%}", confidence, label, error)
        if not np.isnan(confidence)
        else Card(position, "", 0, label, error)
        for position, confidence, label, error in zip(
            positions, table["confidence"], table["label"], table["error"], strict=True
        )
    ]
    order = np.argsort(table["confidence"].to_numpy(), kind="stable")  # no answer goes last
    heading = {
        "title": f"Review of {len(table):,} predictions",
        "order": "The least sure come first.",
    }
    _write(path, heading, [cards[number] for number in order], dataset, taxonomy, classes)


def write_results(
    path: PathLike,
    query: str,
    table: pd.DataFrame,
    dataset: Dataset,
    taxonomy: Taxonomy,
    classes: Sequence[int],
    shown: np.ndarray,
) -> None:
    """A page of search results, best first. `shown` is as in `write_predictions`."""
    positions = shown.tolist()
    lowest, highest = table["score"].min(), table["score"].max()
    cards = [
        Card(
            position,
            figure=f"#{rank}, score {score:.2f}" + (f", at {time:.1f} s" if time > 0 else ""),
            strength=0.1 + 0.9 * (score - lowest) / (highest - lowest or 1),
            time=time,
        )
        for position, rank, score, time in zip(
            positions, table["rank"], table["score"], table["time"], strict=True
        )
    ]
    heading = {"title": f"Search: {query}", "order": "The best matches come first."}
    _write(path, heading, cards, dataset, taxonomy, classes)


def _write(
    path: PathLike,
    heading: dict[str, str],
    cards: list[Card],
    dataset: Dataset,
    taxonomy: Taxonomy,
    classes: Sequence[int],
) -> None:
    check_size(len(cards))
    items = dataset.items
    shown = np.array([card.position for card in cards], int)
    carried = carried_rows(items, shown)
    paths = items["path"].iloc[shown].tolist()
    images = thumbnails(paths, [card.time for card in cards], THUMBNAIL_SIDE)
    data = {
        "manifest": describe_manifest(dataset, carried, shown, taxonomy, classes),
        "tree": describe_tree(items, taxonomy),
        "cards": [
            {
                "row": row,
                "figure": card.figure,
                "strength": card.strength,
                "predicted": legible(card.predicted),
                "error": legible(card.error),
                "thumbnail": data_url(image),
            }
            for card, row, image in zip(cards, np.searchsorted(carried, shown).tolist(), images)
        ],
    }
    write_page(
        path,
        "review.html",
        data=data,
        n_hidden=len(carried) - len(cards),
        n_left_out=len(items) - len(carried),
        **heading,
    )
