"""Items and groups that stand on both sides of a split that the user gave."""

from typing import Any

import numpy as np
import pandas as pd

from venue.datasets.splits import crossing


def find_leaks(
    items: pd.DataFrame, copies: np.ndarray, split: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """A summary of the leaks among some items, and which of them take part.

    `copies` numbers the items so that copies and near-copies share a number.
    """
    duplicates, shared = crossing(copies, split), crossing(items["group"], split)
    summary = {
        "duplicate_items": int(duplicates.sum()),
        "duplicate_examples": items["id"][duplicates].head(10).tolist(),
        "shared_groups": int(items["group"][shared].nunique()),
        "shared_group_examples": pd.unique(items["group"][shared])[:10].tolist(),
    }
    return summary, duplicates | shared
