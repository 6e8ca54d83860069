"""Two simple methods that any other should beat."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from torch import Tensor

from venue.hardware import find_device
from venue.models.base import Classifier, Grid, estimator
from venue.models.linalg import factorise, solve_factorised, stream
from venue.models.linear import PRIOR_WEIGHTS, LinearClassifier
from venue.models.parameters import Positive
from venue.models.problem import Problem
from venue.models.statistics import Statistics


@estimator
class Majority(Classifier):
    """Gives every item the classes' shares of the training rows."""

    def _gate_trust(self) -> float:
        return 1e12  # the shares are its probabilities as they stand

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def fit(
        self, X: Any, y: Any, X_val: Any = None, y_val: Any = None, X_unlabelled: Any = None
    ) -> Self:
        """Count the classes. X is read only to refuse what every other method would."""
        super().fit(X, y, X_val, y_val, X_unlabelled)
        for _, x in stream(self._rows(X), find_device(self.device)):
            self._views.patterns(x)
        return self

    def _fit(self, problem: Problem) -> None:
        self.log_prior_ = np.log(np.maximum(self.counts_, 1e-6) / self.counts_.sum())

    def _evidence(self, x: Tensor) -> Tensor:
        return x.new_tensor(self.log_prior_).expand(1, len(x), -1)


@estimator
class Ridge(LinearClassifier):
    """Minimises ½‖Y − XW‖² + ½·penalty·‖W‖² on all the views side by side."""

    grid: ClassVar[Grid] = {
        "penalty": [2.0**power for power in (1, 0, 2, -1, 3, -2, 4, -3, 5, -4, 6, -5)]
    } | PRIOR_WEIGHTS

    penalty: Positive = 2.0

    def _solve(self, stats: Statistics, problem: Problem) -> Tensor:
        return solve_factorised(factorise(stats.gram, self.penalty), stats.cross)
