"""From class probabilities to the table of predictions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.datasets.items import own_columns, shown_paths
from venue.taxonomy import Taxonomy

NO_NODE = -1
TOP_K, MIN_CONFIDENCE = 3, 0.8
_WHAT_IS_LACKING = {"visual": "picture", "audio": "sound", "text": "known word in a caption"}


@dataclass(frozen=True)
class AnswerOptions:
    """How many labels each item gets, and the mass that its confident label must reach."""

    top_k: int = TOP_K
    min_confidence: float = MIN_CONFIDENCE

    def __post_init__(self) -> None:
        if self.top_k < 1:
            raise VenueError(f"top-k is {self.top_k}. Give 1 or more.")
        if not 0 < self.min_confidence <= 1:
            raise VenueError(
                f"min-confidence is {self.min_confidence}. Give a number above 0, up to 1."
            )


class Answers(NamedTuple):
    """For each item: its best nodes, their probabilities, its confident node and its pattern."""

    nodes: np.ndarray
    confidences: np.ndarray
    confident: np.ndarray
    patterns: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Answers"]) -> "Answers":
        """The answers of several runs of items, as one."""
        return cls(*map(np.concatenate, zip(*parts)))


def confident_nodes(
    probabilities: np.ndarray, classes: np.ndarray, taxonomy: Taxonomy, min_confidence: float
) -> np.ndarray:
    """The deepest node whose mass, its own and its descendants', reaches `min_confidence`."""
    nodes, under = taxonomy.membership(classes)
    mass = probabilities @ under.T.astype(probabilities.dtype)
    # Above a lone class, every node has its mass; rounding must not make them differ.
    rank = np.where(mass >= min_confidence - 1e-6, 2 * taxonomy.depths[nodes] + mass, 0)
    return np.where(rank.any(axis=1), nodes[rank.argmax(axis=1)], NO_NODE)


def best_first(probabilities: np.ndarray, chosen: np.ndarray, top_k: int) -> np.ndarray:
    """The `chosen` class of each item, then its likeliest others, as positions (n_items, top_k)."""
    ranking = probabilities.copy()
    ranking[np.arange(len(chosen)), chosen] = 2
    best = np.argpartition(-ranking, top_k - 1, axis=1)[:, :top_k]
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(ranking, best, 1), axis=1), 1)


def answer_table(
    items: pd.DataFrame,
    answers: Answers,
    taxonomy: Taxonomy,
    modalities: list[str],
    errors: np.ndarray,
) -> pd.DataFrame:
    """One row for each item. An item whose pattern is 0 has no label."""
    answered = answers.patterns > 0

    def named(texts: list[str] | tuple[str, ...], nodes: np.ndarray) -> np.ndarray:
        return np.array([*texts, ""], object)[np.where(answered, nodes, NO_NODE)]

    def confidence(rank: int) -> np.ndarray:
        return np.where(answered, answers.confidences[:, rank].astype(float).round(6), np.nan)

    table = {
        "id": items["id"].to_numpy(),
        "label": named(taxonomy.labels, answers.nodes[:, 0]),
        "confidence": confidence(0),
        "category_path": named(taxonomy.paths, answers.nodes[:, 0]),
        "category_id": named(taxonomy.ids, answers.nodes[:, 0]),
        "confident_label": named(taxonomy.labels, answers.confident),
    }
    for rank in range(1, answers.nodes.shape[1]):
        table[f"label_{rank + 1}"] = named(taxonomy.labels, answers.nodes[:, rank])
        table[f"confidence_{rank + 1}"] = confidence(rank)
    used = [
        "+".join(name for bit, name in enumerate(modalities) if pattern >> bit & 1)
        for pattern in range(1 << len(modalities))
    ]
    lacking = " or ".join(_WHAT_IS_LACKING.get(name, name) for name in modalities)
    table |= {
        "modalities": np.array(used, object)[answers.patterns],
        "error": np.where(
            answered | (errors != ""), errors, f"nothing usable: it has no {lacking}"
        ),
        "path": np.array(shown_paths(items), object),
        "caption": items["caption"].to_numpy(),
        "input_label": items["label"].to_numpy(),
    }
    for name in own_columns(items):
        column = name
        while column in table:
            column = f"input_{column}"
        table[column] = items[name].to_numpy()
    return pd.DataFrame(table)
