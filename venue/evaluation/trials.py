"""One round of a protocol: methods are fitted to some items, and tested on others."""

import numpy as np

from venue.common.rows import Rows
from venue.models.problem import Problem
from venue.models.tuning import Folds, best_of_grid, refit
from venue.pipeline.model import Pipeline
from venue.training.fitter import Fitter
from venue.training.methods import Method


class Trial:
    """A split whose training and validation items are those of `fitter`."""

    def __init__(self, fitter: Fitter, test: np.ndarray) -> None:
        self.fitter, self.test = fitter, test

    def fit(self, method: Method) -> Pipeline:
        """The method, tuned and calibrated."""
        return self.fitter.fit(method)

    def test_rows(self, method: Method) -> Rows:
        """The test items' features, as the method takes them."""
        return self.fitter.inputs_for(method).rows[self.test]


class Fold(Trial):
    """A round of cross-validation.

    The training items that `is_tuning` marks are held out to choose parameters. The method is
    then fitted again, to all the training items.
    """

    def __init__(self, fitter: Fitter, test: np.ndarray, is_tuning: np.ndarray) -> None:
        super().__init__(fitter, test)
        self.is_tuning = is_tuning
        self._tuning_by_steps: dict[int, Problem] = {}

    def fit(self, method: Method) -> Pipeline:
        featurizer, rows, whole = self.fitter.inputs_for(method)
        if featurizer.steps not in self._tuning_by_steps:
            valid = self.fitter.validation(rows, self.fitter.roles.train[self.is_tuning])
            rest = np.flatnonzero(~self.is_tuning)
            self._tuning_by_steps[featurizer.steps] = whole.subset(rest, valid, None)
        return _tune_and_refit(method, self.fitter, self._tuning_by_steps[featurizer.steps], whole)


class FoldOfSums(Fold):
    """A fold of features that nothing is fitted to, whose sums follow from those of all folds.

    A method that takes sequences of frames has other features, and runs as in any `Fold`.
    """

    def __init__(self, fold: Fold, everything: Fitter, cut: Folds, number: int) -> None:
        super().__init__(fold.fitter, fold.test, fold.is_tuning)
        tuning_fold = cut.numbers[number - 1]
        self._everything = everything
        self._tuning = cut.without([number, tuning_fold], cut.validation(tuning_fold))
        self._whole = cut.without([number], None)
        # Of the rows that are read for testing, a sample stays in memory to tune the next fold.
        cut.hold(number)
        self._test_rows = cut.rows[np.flatnonzero(cut.folds == number)]

    def fit(self, method: Method) -> Pipeline:
        if method.estimator.max_steps:
            return super().fit(method)
        return _tune_and_refit(method, self._everything, self._tuning, self._whole)

    def test_rows(self, method: Method) -> Rows:
        if method.estimator.max_steps and self.fitter.inputs_for(method).featurizer.steps > 1:
            return super().test_rows(method)
        return self._test_rows


def _tune_and_refit(method: Method, fitter: Fitter, tuning: Problem, whole: Problem) -> Pipeline:
    assert tuning.valid is not None
    tuned = best_of_grid(fitter.estimator(method), tuning, method.grid)
    return fitter.pipeline(method, refit([(tuned, tuning.valid)], whole))
