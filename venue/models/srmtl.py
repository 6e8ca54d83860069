"""Sparse graph-regularised multi-task learning."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from venue.models.admm import solve_admm
from venue.models.base import Grid, estimator
from venue.models.linalg import product, to_tensor
from venue.models.linear import PRIOR_WEIGHTS, LinearClassifier
from venue.models.parameters import Iterations, NotNegative, Positive
from venue.models.problem import Problem
from venue.models.statistics import Statistics


def solve_srmtl(
    stats: Statistics, laplacian: Tensor, rho1: float, rho2: float, max_iter: int, tol: float
) -> tuple[Tensor, list[float]]:
    """Minimise ½‖Y − XW‖² + ρ1‖WR‖² + ρ2‖W‖₁, given `laplacian` = RRᵀ.

    The quadratic part is diagonal in the eigenvectors of XᵀX and of RRᵀ, so its step is exact.
    Returns W (n_features, n_classes) and the history of the objective.
    """
    values, vectors = stats.eigen()
    transposed = stats.remember("eigenvectors transposed", lambda: vectors.T.contiguous())
    vectors = stats.remember("eigenvectors", vectors.contiguous)
    graph_values, graph_vectors = (part.to(stats.dtype) for part in torch.linalg.eigh(laplacian))
    curvature = values[:, None] + 2 * rho1 * graph_values.clamp_min(0)
    cross, total = stats.cross.to(stats.dtype), stats.label_gram.trace()

    def rotate(weights: Tensor) -> Tensor:
        return product(product(transposed, weights), graph_vectors)

    def rotate_back(rotated: Tensor) -> Tensor:
        return product(vectors, product(rotated, graph_vectors.T))

    def objective(weights: Tensor) -> Tensor:
        quadratic = curvature * rotate(weights).square() / 2
        terms = quadratic - weights * cross + rho2 * weights.abs()
        return total / 2 + terms.sum(dtype=torch.float64)

    return solve_admm(
        lambda point, rho: rotate_back(rotate(cross + rho * point) / (curvature + rho)),
        lambda point, rho: torch.nn.functional.softshrink(point, rho2 / rho),
        objective,
        torch.zeros_like(cross),
        max_iter,
        tol,
    )


def task_laplacian(groups: np.ndarray) -> np.ndarray:
    """RRᵀ for the graph that joins two classes when one is in the other's smallest shared group."""
    sizes = np.where(
        groups & (groups.sum(1, keepdims=True) > 1), groups.sum(1, keepdims=True), np.inf
    )
    joined = groups[sizes.argmin(0)] & np.isfinite(sizes.min(0))[:, None]
    adjacency = (joined | joined.T) & ~np.eye(groups.shape[1], dtype=bool)
    return np.diag(adjacency.sum(1)) - adjacency.astype(float)


@estimator
class Srmtl(LinearClassifier):
    """Sparse weights that are alike for classes which are neighbours in the tree.

    rho1: the weight of the graph. rho2: the weight of the L1 norm.
    tol: the relative residual at which to stop.
    """

    grid: ClassVar[Grid] = {
        "rho1": [0.03, 0.003, 0.3],
        "rho2": [0.1, 0.02, 0.3, 1.0],
    } | PRIOR_WEIGHTS
    uses_tree = True

    rho1: NotNegative = 0.03
    rho2: Positive = 0.1
    max_iter: Iterations = 2000
    tol: NotNegative = 2e-3

    def _solve(self, stats: Statistics, problem: Problem) -> Tensor:
        laplacian = to_tensor(task_laplacian(self._groups()), problem.device)
        weights, self.history_ = solve_srmtl(
            stats, laplacian, self.rho1, self.rho2, self.max_iter, self.tol
        )
        self.n_iter_ = len(self.history_)
        return weights
