"""The scores of one method on one test set. Labels and answers are nodes of the taxonomy."""

from typing import NamedTuple

import numpy as np

from venue.taxonomy import Taxonomy

N_BINS = 15


class Outcome(NamedTuple):
    """What a method said of each test item, and the scores that need all its probabilities."""

    items: np.ndarray
    truth: np.ndarray
    answer: np.ndarray
    confidence: np.ndarray
    scores: dict[str, float]


def class_counts(
    truth: np.ndarray, answer: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each node: its right answers, its true items and its answers, as three rows."""
    weights = np.ones(len(truth)) if weights is None else weights
    size = max(truth.max(), answer.max()) + 1
    parts = ((truth, weights * (truth == answer)), (truth, weights), (answer, weights))
    return np.array([np.bincount(nodes, amounts, size) for nodes, amounts in parts])


def f1_scores(
    truth: np.ndarray, answer: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """Micro- and macro-F1. As in scikit-learn, the macro mean is over classes true or answered."""
    right, true, said = class_counts(truth, answer, weights)
    seen = true + said > 0
    return float(right.sum() / true.sum()), float((2 * right[seen] / (true + said)[seen]).mean())


def average_precision(relevant: np.ndarray, scores: np.ndarray) -> float:
    """The mean, over the relevant items, of the precision among all that score as high."""
    hits, ranked = np.sort(scores[relevant]), np.sort(scores)
    above = len(ranked) - np.searchsorted(ranked, hits)
    return float(((len(hits) - np.searchsorted(hits, hits)) / above).mean())


def mean_average_precision(
    truth: np.ndarray, probabilities: np.ndarray, classes: np.ndarray
) -> float:
    """Over the classes that have a test item. One that cannot be predicted scores as chance."""
    columns = dict(zip(classes.tolist(), probabilities.T))
    flat = np.zeros(len(truth))
    return float(
        np.mean(
            [average_precision(truth == n, columns.get(n, flat)) for n in np.unique(truth).tolist()]
        )
    )


def reliability(right: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """For each occupied bin of confidence: its items, their mean confidence and their accuracy."""
    bins = np.minimum((confidence * N_BINS).astype(int), N_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    means = [np.bincount(bins, values)[used] / counts[used] for values in (confidence, right)]
    return np.array([counts[used], *means])


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, over 15 bins of equal width."""
    counts, stated, observed = reliability(right, confidence)
    return float(counts @ np.abs(stated - observed) / counts.sum())


def tree_scores(truth: np.ndarray, answer: np.ndarray, taxonomy: Taxonomy) -> dict[str, float]:
    """Hierarchical F1, and at each level the accuracy over the items whose label reaches it."""
    lines = np.full((len(taxonomy), taxonomy.depths.max()), -1)
    for node, line in enumerate(taxonomy.lineages):
        lines[node, : len(line)] = line
    true, said = lines[truth], lines[answer]
    shared = (true == said) & (true >= 0)
    scores = {"hierarchical_f1": float(2 * shared.sum() / ((true >= 0).sum() + (said >= 0).sum()))}
    for level, (hits, reached) in enumerate(zip(shared.sum(0), (true >= 0).sum(0)), 1):
        if reached:
            scores[f"level_{level}_accuracy"] = float(hits / reached)
    return scores


def score(
    items: np.ndarray,
    truth: np.ndarray,
    probabilities: np.ndarray,
    chosen: np.ndarray,
    classes: np.ndarray,
    taxonomy: Taxonomy,
) -> Outcome:
    """Score `probabilities` (n_items, n_classes), of which the columns `chosen` are the answers."""
    answer, confidence = classes[chosen], probabilities[np.arange(len(chosen)), chosen]
    top = min(5, len(classes))
    best = classes[np.argpartition(-probabilities, top - 1, axis=1)[:, :top]]
    micro, macro = f1_scores(truth, answer)
    scores = {
        "micro_f1": micro,
        "macro_f1": macro,
        "top5_accuracy": float((best == truth[:, None]).any(axis=1).mean()),
        **tree_scores(truth, answer, taxonomy),
        "mean_average_precision": mean_average_precision(truth, probabilities, classes),
        "calibration_error": calibration_error(truth == answer, confidence),
    }
    return Outcome(items, truth, answer, confidence, scores)
