"""Items and groups that stand on both sides of a split that the user gave."""

from typing import Any

import numpy as np
import pandas as pd

from venue.datasets.splits import crossing
from venue.training.roles import Roles


def find_leaks(
    all_items: pd.DataFrame, roles: Roles, copies: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """A summary of the leaks between the parts, and the positions of the items in them.

    `copies` numbers the items so that copies and near-copies share a number.
    """
    parts = {"train": roles.train, "valid": roles.valid, "test": roles.test}
    positions = np.concatenate(list(parts.values()))
    items, split = all_items.iloc[positions], np.repeat(list(parts), list(map(len, parts.values())))
    duplicates, shared = crossing(copies[positions], split), crossing(items["group"], split)
    summary = {
        "duplicate_items": int(duplicates.sum()),
        "duplicate_examples": items["id"][duplicates].head(10).tolist(),
        "shared_groups": int(items["group"][shared].nunique()),
        "shared_group_examples": pd.unique(items["group"][shared])[:10].tolist(),
    }
    return summary, positions[duplicates | shared]
