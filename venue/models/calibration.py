"""Weights that turn a method's evidence into calibrated probabilities."""

from functools import cache

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from venue.models.views import Views

_thread_pools = cache(ThreadpoolController)


def calibrated_patterns(views: Views) -> list[int]:
    """The patterns that get weights of their own: all, any one modality, and all but one."""
    alone = [1 << modality for modality in range(len(views.modalities))]
    return sorted({views.complete, *alone, *(views.complete ^ bit for bit in alone)} - {0})[::-1]


def fit_gates(
    evidence: Tensor, y: Tensor, start: np.ndarray, trust: float, doubt: float
) -> np.ndarray:
    """Minimise the summed log loss of softmax(Σ_k g_k·evidence_k) + trust/2·‖g/start − 1‖², g ≥ 0.

    `evidence` is (n_terms, n_items, n_classes). Each label is taken to be wrong with probability
    `doubt`, so that rows which are all classified right do not give certainty.
    """
    scaled = (evidence - evidence.mean(2, keepdim=True)) * evidence.new_tensor(start)[:, None, None]
    own = (1 - doubt) * scaled[:, torch.arange(len(y)), y].double().sum(1)
    flat = scaled.flatten(1)

    def loss(ratios: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (flat.new_tensor(ratios) @ flat).view(scaled.shape[1:])
        value = logits.logsumexp(1).double().sum() - own @ own.new_tensor(ratios)
        slope = (flat @ logits.softmax(1).flatten()).double() - own
        value = float(value) + trust / 2 * np.sum((ratios - 1) ** 2)
        return value / len(y), (slope.cpu().numpy() + trust * (ratios - 1)) / len(y)

    bounds = [(1e-3, None)] * len(start)
    # Left alone, SciPy's idle BLAS threads spin against torch's and slow every step several times.
    with _thread_pools().limit(limits=1, user_api="blas"):
        best = minimize(
            loss, np.ones(len(start)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6
        )
    return np.asarray(best.x * start)
