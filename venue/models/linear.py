"""The methods whose scores are linear in the prepared features."""

from typing import Any

import numpy as np
from torch import Tensor

from venue.models.base import Classifier, Grid, estimator
from venue.models.completion import RANK, rank_variants
from venue.models.linalg import product, to_tensor
from venue.models.parameters import NotNegative, Rank
from venue.models.problem import Problem
from venue.models.statistics import Preparation, Statistics

# Least squares shrinks its scores, and a mean of weak views shrinks them more, so that the whole
# prior can drown the rare classes.
PRIOR_WEIGHTS: Grid = {"prior_weight": [1.0, 0.5, 0.0]}


@estimator
class LinearClassifier(Classifier):
    """Scores are prepared(X)·`coef_` + prior_weight·`intercept_`. A subclass implements `_solve`.

    completion_rank: the rank at which missing views are completed; 0 fills them with the mean.
    prior_weight: how much of the class prior is added back to the centred scores.
    """

    on_sums = True
    applied_parameters = ("prior_weight",)

    completion_rank: Rank = RANK
    prior_weight: NotNegative = 1.0

    def completion_variants(self) -> dict[str, dict[str, Any]]:
        return rank_variants(self.completion_rank)

    def _solve(self, stats: Statistics, problem: Problem) -> Tensor:
        """The coefficients (n_features, n_classes)."""
        raise NotImplementedError

    def _fit(self, problem: Problem) -> None:
        # With no `random_state`, each fit draws a seed, and so a preparation, of its own.
        self._preparation_key = (self.completion_rank, self._seed())
        preparation, stats = problem.prepared(*self._preparation_key)
        self.preparation_ = list(preparation)
        self.intercept_ = self.counts_ / self.counts_.sum()
        self.coef_ = self._solve(stats, problem).cpu().numpy()

    def prepare(self, x: Tensor) -> Tensor:
        """Centre, scale and complete raw rows."""
        return Preparation(*self.preparation_).apply(x, self._views)

    def prepare_valid(self, problem: Problem) -> Tensor:
        """The held-out rows of the problem it was fitted to, prepared once for a whole grid."""
        assert problem.valid is not None
        x = problem.valid.x
        return problem.remember(
            ("prepared valid", self._preparation_key),
            lambda: self.prepare(to_tensor(x, problem.device)),
        )

    def scores(self, prepared: Tensor) -> Tensor:
        """The method's own, uncalibrated scores."""
        coef, intercept = (to_tensor(a, prepared.device) for a in (self.coef_, self.intercept_))
        return product(prepared, coef) + self.prior_weight * intercept.to(prepared.dtype)

    def _evidence(self, x: Tensor) -> Tensor:
        return self.scores(self.prepare(x))[None]

    def _starting_gates(self) -> np.ndarray:
        return np.full(1, 10.0)
