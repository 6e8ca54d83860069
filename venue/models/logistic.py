"""Multinomial logistic regression, the usual probe of frozen features."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from torch import Tensor

from venue.models.base import Grid, estimator
from venue.models.descent import log_loss, minimise_linear
from venue.models.linalg import stream, to_tensor
from venue.models.linear import LinearClassifier
from venue.models.parameters import Iterations, NotNegative, Positive
from venue.models.problem import Problem
from venue.models.statistics import Statistics

MAX_HELD_BYTES = 4e9


@estimator
class Logistic(LinearClassifier):
    """Minimises the log loss + penalty/2·‖W‖². It needs the rows, and not only their sums."""

    grid: ClassVar[Grid] = {"penalty": [2.0**power for power in range(2, -10, -1)]}

    penalty: Positive = 0.125
    max_iter: Iterations = 1000
    tol: NotNegative = 1e-4

    def _starting_gates(self) -> np.ndarray:
        return np.ones(1)

    def _solve(self, stats: Statistics, problem: Problem) -> Tensor:
        y = to_tensor(problem.y, problem.device)

        def read() -> Iterator[tuple[Tensor, Tensor]]:
            return ((self.prepare(x), y[part]) for part, x in stream(problem.rows, problem.device))

        fits = 4 * len(y) * problem.rows.width <= MAX_HELD_BYTES
        held = stats.remember("prepared rows", lambda: list(read())) if fits else None
        start = stats.cross.new_zeros(len(stats.cross) + 1, len(stats.counts))
        # Along a grid, each fit starts where the one before ended.
        start = stats.remember("logistic start", lambda: start)
        solution, self.history_ = minimise_linear(
            lambda: held or read(), log_loss, self.penalty, start, self.max_iter, self.tol
        )
        start.copy_(solution)
        self.intercept_, self.n_iter_ = solution[-1].cpu().numpy(), len(self.history_)
        return solution[:-1]
