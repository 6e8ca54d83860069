"""The page on which a person checks and corrects labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from venue.datasets.tables import FORMULA
from venue.errors import VenueError
from venue.files import PathLike, fingerprint
from venue.reports.pages import data_url, write_page
from venue.reports.thumbnails import thumbnails
from venue.taxonomy import Taxonomy, foursquare, venue188

MAX_ITEMS = 50_000
THUMBNAIL_SIDE = 192


def check_size(n_items: int) -> None:
    """Refuse a page that no browser would open."""
    if n_items > MAX_ITEMS:
        raise VenueError(
            f"a page holds up to {MAX_ITEMS:,} items, not {n_items:,}. Write .csv or .parquet."
        )


def write_predictions(
    path: PathLike,
    table: pd.DataFrame,
    items: pd.DataFrame,
    taxonomy: Taxonomy,
    classes: Sequence[int],
) -> None:
    """A page of predictions, least sure first."""
    confidence = table["confidence"]
    figures = ["" if np.isnan(value) else f"{value:.0%}" for value in confidence]
    cards = table[["label", "category_path", "error"]].assign(
        figure=figures, strength=confidence.fillna(0), time=np.nan
    )
    order = np.argsort(confidence.to_numpy(), kind="stable")  # items with no answer go last
    heading = {
        "title": f"Review of {len(table):,} predictions",
        "order": "The least sure come first.",
    }
    _write(path, heading, cards.iloc[order], items.iloc[order], taxonomy, classes)


def write_results(
    path: PathLike,
    query: str,
    table: pd.DataFrame,
    items: pd.DataFrame,
    taxonomy: Taxonomy,
    classes: Sequence[int],
) -> None:
    """A page of search results, best first."""
    scores = table["score"].to_numpy()
    figures = [
        f"#{rank}, score {score:.2f}" + (f", at {time:.1f} s" if time > 0 else "")
        for rank, score, time in zip(table["rank"], scores, table["time"])
    ]
    strength = (
        0.1 + 0.9 * (scores - scores.min()) / (np.ptp(scores) or 1) if len(scores) else scores
    )
    cards = table[["time"]].assign(
        label="", category_path="", error="", figure=figures, strength=strength
    )
    heading = {"title": f"Search: {query}", "order": "The best matches come first."}
    _write(path, heading, cards, items, taxonomy, classes)


def _label_set(taxonomy: Taxonomy, classes: Sequence[int]) -> str:
    """How the manifest tells `venue train` which categories must stay predictable."""
    if taxonomy == foursquare():
        if len(classes) == len(taxonomy):
            return "all"
        if {taxonomy.names[node] for node in classes} == set(venue188()):
            return "venue188"
    return "|".join(taxonomy.paths[node] for node in classes)


def _write(
    path: PathLike,
    heading: dict[str, str],
    cards: pd.DataFrame,
    items: pd.DataFrame,
    taxonomy: Taxonomy,
    classes: Sequence[int],
) -> None:
    check_size(len(items))
    images = thumbnails(items["path"].tolist(), cards["time"].tolist(), THUMBNAIL_SIDE)
    cards = cards.drop(columns="time").assign(
        thumbnail=list(map(data_url, images)),
        **{name: items[name].to_numpy() for name in ("id", "path", "caption", "group")},
    )
    answered = (taxonomy.resolve(label) for label in cards["label"] if label)
    counts = Counter(node for leaf in answered for node in taxonomy.lineages[leaf])
    branches = [
        {
            "path": taxonomy.paths[n],
            "name": taxonomy.names[n],
            "depth": int(taxonomy.depths[n]) - 1,
            "count": counts[n],
        }
        for n in sorted(counts)
    ]
    data = {
        "key": "venue:" + fingerprint(sorted(zip(items["id"], items["path"]))),
        "items": cards.to_dict("records"),
        "branches": branches,
        "labels": sorted(taxonomy.labels),
        "label_set": _label_set(taxonomy, classes),
        "formula": FORMULA,
    }
    write_page(path, "review.html", data=data, **heading)
