"""Running methods on the data's own split, or over folds."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from venue import progress
from venue.datasets.dataset import Dataset
from venue.datasets.splits import ALWAYS_TRAIN, assign_folds
from venue.errors import VenueError
from venue.evaluation import metrics
from venue.evaluation.results import Result
from venue.features import Featurizer
from venue.fitting import Fitter, Method
from venue.hardware import find_device
from venue.models.linalg import stream
from venue.models.problem import Problem
from venue.models.tuning import Folds, best_of_grid, refit
from venue.models.views import Views
from venue.pipeline import Pipeline
from venue.rows import Rows
from venue.sources import Settings
from venue.training import Roles


class OwnSplit:
    """Fits methods on training items, and gives the rows of the test items."""

    def __init__(self, fitter: Fitter, test: np.ndarray) -> None:
        self.fitter, self.test = fitter, test

    def fit(self, method: Method) -> Pipeline:
        return self.fitter.fit(method)

    def test_rows(self, model: Pipeline) -> Rows:
        return self.fitter.prepared(model.estimator.max_steps)[1][self.test]


class Fold(OwnSplit):
    """The training items `is_tuning` tune a fit to the rest, and then join them for a refit."""

    def __init__(self, fitter: Fitter, test: np.ndarray, is_tuning: np.ndarray) -> None:
        super().__init__(fitter, test)
        self.is_tuning = is_tuning
        self.inner: dict[int, Problem] = {}

    def problems(self, method: Method) -> tuple[Fitter, Problem, Problem]:
        """The fitter, the problem to tune on, and the problem to refit on."""
        featurizer, rows, whole = self.fitter.prepared(method.estimator.max_steps)
        if featurizer.steps not in self.inner:
            valid = self.fitter.validation(rows, self.fitter.train[self.is_tuning])
            self.inner[featurizer.steps] = whole.subset(
                np.flatnonzero(~self.is_tuning), valid, None
            )
        return self.fitter, self.inner[featurizer.steps], whole

    def fit(self, method: Method) -> Pipeline:
        fitter, inner, whole = self.problems(method)
        assert inner.valid is not None
        tuned = best_of_grid(fitter.estimator(method), inner, method.grid)
        return fitter.pipeline(method, refit([(tuned, inner.valid)], whole))


class FixedFold(Fold):
    """A fold of features that nothing is fitted to, whose sums follow from those of all folds."""

    def __init__(self, fold: Fold, everything: Fitter, cut: Folds, number: int) -> None:
        super().__init__(fold.fitter, fold.test, fold.is_tuning)
        tuning = cut.numbers[number - 1]
        self.shared = (
            everything,
            cut.without([number, tuning], cut.validation(tuning)),
            cut.without([number], None),
        )
        # Of the rows that are read for testing, a sample stays in memory to tune the next fold.
        cut.hold(number)
        self.rows = cut.rows[np.flatnonzero(cut.folds == number)]

    def problems(self, method: Method) -> tuple[Fitter, Problem, Problem]:
        return super().problems(method) if method.estimator.max_steps else self.shared

    def test_rows(self, model: Pipeline) -> Rows:
        return super().test_rows(model) if model.featurizer.steps > 1 else self.rows


def score_models(
    models: Sequence[Pipeline], rows: Rows, items: np.ndarray, truth: np.ndarray
) -> list[metrics.Outcome]:
    """Score models that take the same rows, which are read once for them all."""
    parts: list[list[np.ndarray]] = [[] for _ in models]
    for _, x in stream(rows, find_device(models[0].estimator.device)):
        for model, collected in zip(models, parts):
            collected.append(model.estimator.logits(x).softmax(1).cpu().numpy())
    outcomes = []
    for model in models:
        probabilities = np.concatenate(parts.pop(0))
        chosen = model.estimator.choose(probabilities)
        outcomes.append(
            metrics.score(items, truth, probabilities, chosen, model.nodes, model.taxonomy)
        )
    return outcomes


@dataclass
class Protocol:
    """The items, and either their split or, in `folds`, the fold of each item of `roles.train`."""

    dataset: Dataset
    roles: Roles
    settings: Settings
    groups: np.ndarray
    """For each item, the number of the set that no fold may part: its group, with its copies."""
    folds: np.ndarray | None = None
    alter: Callable[[Rows, Views], Rows] | None = None
    models: dict[str, Pipeline] = field(default_factory=dict, init=False)
    """Each method as it was last fitted."""

    def cross_validation(self, n_folds: int) -> "Protocol":
        """Stratified folds of all the labelled items, which keep each of `groups` together."""
        roles = self.roles
        items = np.sort(np.concatenate([roles.train, roles.valid, roles.test]))
        most = min(n_folds, len(items))
        folds = assign_folds(roles.nodes[items], self.groups[items], most, self.settings.seed)
        if (found := len(set(folds.tolist()) - {ALWAYS_TRAIN})) < n_folds:
            raise VenueError(
                f"{self.dataset.name}: its items fill only {found} of {n_folds} folds. A group or "
                "a set of copies is never split, and a class needs three to be tested. "
                "Lower --folds, or add items."
            )
        everything = roles._replace(train=items, valid=items[:0], test=items[:0])
        return replace(self, roles=everything, folds=folds)

    def describe(self) -> dict[str, Any]:
        """The protocol, for `metrics.json`."""
        roles, labels = self.roles, self.dataset.taxonomy.labels
        if self.folds is None:
            sizes = {f"n_{name}": len(getattr(roles, name)) for name in ("train", "valid", "test")}
            untrained = np.setdiff1d(roles.nodes[roles.test], roles.nodes[roles.train])
            return {
                "name": "given split",
                **sizes,
                "classes_not_trained": [labels[n] for n in untrained],
            }
        tested, n_folds = roles.train[self.folds != ALWAYS_TRAIN], int(self.folds.max()) + 1
        grouped = (self.dataset.items["group"].iloc[roles.train] != "").any()
        spread = np.bincount(
            np.unique(np.c_[roles.nodes[roles.train], self.folds][self.folds >= 0], axis=0)[:, 0]
        )
        return {
            "name": f"{'grouped' if grouped else 'stratified'} {n_folds}-fold cross-validation",
            "n_folds": n_folds,
            "n_test": len(tested),
            "classes_not_tested": [
                labels[n] for n in np.setdiff1d(roles.nodes[roles.train], roles.nodes[tested])
            ],
            "classes_missing_from_some_folds": [
                labels[n] for n in np.flatnonzero((spread > 0) & (spread < n_folds))
            ],
        }

    def run(self, methods: Sequence[Method]) -> dict[str, Result]:
        """Tune, fit and score every method on the same items."""
        results = {method.name: Result() for method in methods}
        n_trials = 1 if self.folds is None else int(self.folds.max()) + 1
        with progress.task("Evaluating", n_trials * len(methods)) as advance:
            for trial in self._trials(methods):
                seconds, test = {}, trial.test
                for method in methods:
                    started = time.perf_counter()
                    model = self.models[method.name] = trial.fit(method)
                    seconds[method.name] = time.perf_counter() - started
                    result, fitted = results[method.name], model.estimator
                    result.parameters.append({key: fitted.get_params()[key] for key in method.grid})
                    result.history, result.note = (
                        getattr(fitted, "history_", []),
                        getattr(fitted, "note_", ""),
                    )
                    advance(1)
                for steps in {self.models[name].featurizer.steps for name in results}:
                    names = [
                        name for name in results if self.models[name].featurizer.steps == steps
                    ]
                    models = [self.models[name] for name in names]
                    outcomes = score_models(
                        models, trial.test_rows(models[0]), test, self.roles.nodes[test]
                    )
                    for name, outcome in zip(names, outcomes):
                        outcome.scores["fit_seconds"] = seconds[name]
                        results[name].folds.append(outcome)
                del trial  # its sums go before the next fold's are made
        return results

    def _fitter(self, train: np.ndarray, valid: np.ndarray) -> Fitter:
        return Fitter(
            self.dataset,
            self.roles.nodes,
            self.groups,
            train,
            valid,
            self.roles.unlabelled,
            self.settings,
            alter=self.alter,
        )

    def _trials(self, methods: Sequence[Method]) -> Iterator[OwnSplit]:
        roles, folds, items = self.roles, self.folds, self.roles.train
        everything = self._fitter(items, roles.valid)
        if folds is None:
            everything.prepared()  # so that the first method is not charged for fitted encoders
            yield OwnSplit(everything, roles.test)
            return
        cut = None
        if Featurizer.is_fixed(self.dataset):
            cut = Folds(
                everything.prepared()[2],
                folds,
                any(m.estimator.on_sums for m in methods),
                hold_last=True,
            )
        n_folds = int(folds.max()) + 1
        for number in range(n_folds):
            others = folds != number
            fold = Fold(
                self._fitter(items[others], items[:0]),
                items[~others],
                folds[others] == (number - 1) % n_folds,
            )
            if cut is None:
                fold.fitter.prepared()
            yield fold if cut is None else FixedFold(fold, everything, cut, number)
