"""From class probabilities to the table of predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from venue.datasets.dataset import own_columns
from venue.taxonomy import Taxonomy

NO_NODE = -1


class Answers(NamedTuple):
    """For each item: its best nodes, their probabilities, its confident node and its pattern."""

    nodes: np.ndarray
    confidences: np.ndarray
    confident: np.ndarray
    patterns: np.ndarray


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
    table |= {"modalities": np.array(used, object)[answers.patterns], "error": errors}
    for name in own_columns(items):
        column = name
        while column in table:
            column = f"input_{column}"
        table[column] = items[name].to_numpy()
    return pd.DataFrame(table)
