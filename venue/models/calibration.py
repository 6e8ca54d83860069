"""Gates: the weights that turn a method's evidence into calibrated probabilities."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from venue.models.views import Views

# Held-out rows are scored this many at a time, which bounds a kernel machine's memory.
SCORED_ROWS = 2048
# A gate stays above this share of its start, so that no pattern's logits all vanish.
MIN_GATE_RATIO = 1e-3

_thread_pools = cache(ThreadpoolController)


def calibrated_patterns(views: Views) -> list[int]:
    """The patterns that get gates of their own: all, any one modality, and all but one."""
    alone = [1 << modality for modality in range(len(views.modalities))]
    all_but_one = [views.complete ^ bit for bit in alone]
    return sorted({views.complete, *alone, *all_but_one} - {0}, reverse=True)


def reduced_to(pattern: int, x: Tensor, y: Tensor, views: Views) -> Iterator[tuple[Tensor, Tensor]]:
    """Chunks of the rows that have a pattern's modalities, with the others hidden, and labels."""
    has_pattern = (views.patterns(x) & pattern) == pattern
    if not has_pattern.any():
        return
    hidden = ~views.columns(pattern, x.device)
    for rows in has_pattern.nonzero().flatten().split(SCORED_ROWS):
        yield x[rows].masked_fill_(hidden, torch.nan), y[rows]


def smoothing_for(n_items: float) -> float:
    """The chance of an error after this many right answers, by Laplace's rule of succession."""
    return 1 / (n_items + 2)


def fit_gates(
    evidence: Tensor, y: Tensor, start: np.ndarray, penalty: float, label_smoothing: float
) -> np.ndarray:
    """Minimise the summed log loss of softmax(Σ_k g_k·evidence_k) + penalty/2·‖g/start − 1‖².

    `evidence` is (n_terms, n_items, n_classes). Returns the gates g > 0, (n_terms,).
    `label_smoothing` keeps rows that are all classified right from giving certainty.
    """
    n_terms, n_items, n_classes = evidence.shape
    centred = evidence - evidence.mean(2, keepdim=True)
    terms = centred * evidence.new_tensor(start)[:, None, None]
    # The smoothed share of a label is spread evenly, and centred scores add up to zero.
    at_labels = (1 - label_smoothing) * terms[:, torch.arange(n_items), y].double().sum(1)
    flat = terms.flatten(1)

    def loss(ratios: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat.new_tensor(ratios) @ flat).view(n_items, n_classes)
        log_loss = logits.logsumexp(1).double().sum() - at_labels @ at_labels.new_tensor(ratios)
        log_loss_slope = (flat @ logits.softmax(1).flatten()).double() - at_labels
        value = float(log_loss) + penalty / 2 * np.sum((ratios - 1) ** 2)
        slope = log_loss_slope.cpu().numpy() + penalty * (ratios - 1)
        return value / n_items, slope / n_items

    bounds = [(MIN_GATE_RATIO, None)] * n_terms
    # Left alone, SciPy's idle BLAS threads spin against torch's and slow every step several times.
    with _thread_pools().limit(limits=1, user_api="blas"):
        best = minimize(
            loss, np.ones(n_terms), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6
        )
    return np.asarray(best.x * start)
