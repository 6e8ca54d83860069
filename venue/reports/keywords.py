"""An item's labels as hierarchical keywords in XMP, for photo libraries."""

import re
from collections.abc import Iterable

import pandas as pd

from venue.reports.pages import render

ENDING = ".xmp"
ROOT, UNSURE = "Venue", "Unsure"
# Lightroom parts a keyword's levels by a bar, and digiKam and Immich by a slash.
_SEPARATOR = re.compile(r"\s*[/|]\s*")
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def keyword_paths(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    """The keywords for the predictions of one item, each as its levels.

    Doubt is a keyword too, by which a library finds the items to check.
    """
    paths: list[Iterable[str]] = []
    for label, path, confident in zip(
        rows["label"], rows["category_path"], rows["confident_label"]
    ):
        if label:
            paths.append((path or label).split(" > "))
            paths += [] if confident == label else [[UNSURE]]
    return list(dict.fromkeys((ROOT, *map(_level, path)) for path in paths))


def _level(name: str) -> str:
    return _NOT_IN_XML.sub(" ", _SEPARATOR.sub(" or ", name))


def xmp(rows: pd.DataFrame) -> str:
    """The sidecar for the predictions of one item."""
    paths = keyword_paths(rows)
    return render("keywords.xmp", paths=paths, leaves=dict.fromkeys(path[-1] for path in paths))
