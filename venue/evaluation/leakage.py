"""Items and groups that stand on both sides of a split that the user gave."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from venue.datasets.dataset import Dataset
from venue.datasets.splits import crossing


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _file_content(path: str) -> str:
    """A file's size and a digest of its first and last 64 kB."""
    if not Path(path).is_file():
        return ""
    with Path(path).open("rb") as file:
        start = file.read(1 << 16)
        size = file.seek(0, 2)
        file.seek(max(0, size - (1 << 16)))
        return f"{size}:{_digest(start + file.read())}"


def contents(dataset: Dataset, positions: np.ndarray) -> np.ndarray:
    """What makes two items the same: their files, or else their stored features or captions."""
    items = dataset.items.iloc[positions]
    keys = np.array(
        [_file_content(p) if p else c for p, c in zip(items["path"], items["caption"])], object
    )
    stored = [name for name in dataset.encoders if dataset.width(name)]
    if stored and len(rest := np.flatnonzero(keys == "")):
        for part, chunk in dataset.rows(stored)[positions[rest]].chunks():
            keys[rest[part]] = [
                "" if np.isnan(row).all() else _digest(row.tobytes()) for row in chunk
            ]
    return keys


def find_leaks(
    dataset: Dataset, positions: np.ndarray, split: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """A summary of the leaks among some items, and the positions of the items that take part."""
    items = dataset.items.iloc[positions]
    duplicates, shared = (
        crossing(contents(dataset, positions), split),
        crossing(items["group"], split),
    )
    summary = {
        "duplicate_items": int(duplicates.sum()),
        "duplicate_examples": items["id"][duplicates].head(10).tolist(),
        "shared_groups": int(items["group"][shared].nunique()),
        "shared_group_examples": pd.unique(items["group"][shared])[:10].tolist(),
    }
    return summary, positions[duplicates | shared]
