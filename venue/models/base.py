"""What every method shares: scikit-learn's interface, missing views and calibration."""

import inspect
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Annotated, Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from venue.errors import VenueError
from venue.hardware import find_device
from venue.models import parameters
from venue.models.calibration import calibrated_patterns, fit_gates
from venue.models.linalg import stream, to_tensor
from venue.models.problem import Problem, Validation, sample_rows
from venue.models.views import Views, ViewSpec
from venue.rows import Rows
from venue.taxonomy import Taxonomy

T = TypeVar("T")
Grid = dict[str, Sequence[Any]]
# `Views.patterns` refuses huge values as the rows pass, which saves a pass of its own.
_CHECKS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator(kind: type[T]) -> type[T]:
    """Make a class's annotated fields its parameters, with scikit-learn's kind of `__init__`."""
    return dataclass(eq=False, repr=False, kw_only=True)(kind)


@estimator
class Classifier(ClassifierMixin, BaseEstimator):
    """A method. A subclass implements `_fit` and `_evidence`, and lists its `grid`.

    Evidence is one or more terms of class scores. The logits are their sum under weights, called
    gates, which `calibrate` fits for each pattern of missing views.

    Every method takes these parameters:

    taxonomy: the tree in which the labels are names, paths or ids. Without one they are flat.
    views: the widths of the blocks of columns, as a list or by name. NaN marks a missing view.
    device: "auto", "cpu" or "cuda".
    random_state: the seed.

    A parameter that was given, even at its default value, is neither tuned nor replaced.
    """

    grid: ClassVar[Grid] = {}
    """The values that tuning tries. The last parameter varies fastest, and ties go to the first."""
    applied_parameters: ClassVar[tuple[str, ...]] = ()
    """Parameters that act only on scoring, so that trying them needs no new fit."""
    on_sums: ClassVar[bool] = False
    """Whether it sees the training rows only through their sums."""
    max_unlabelled: ClassVar[int] = 0
    """How many unlabelled rows it can use."""
    max_steps: ClassVar[int] = 0
    """If not 0, it takes each visual view as a sequence of up to this many frames."""
    uses_tree: ClassVar[bool] = False
    """Whether the taxonomy shapes its fit."""
    raw_attributes: ClassVar[tuple[str, ...]] = ()
    """Fitted attributes that are training rows, in which NaN marks a missing view."""

    taxonomy: Annotated[Taxonomy | None, parameters.TREE] = None
    views: Annotated[ViewSpec, parameters.VIEWS] = None
    device: Annotated[str, parameters.DEVICE] = "auto"
    random_state: Annotated[Any, parameters.SEED] = 0

    def __new__(cls, *by_position: Any, **by_name: Any) -> Self:
        # Within `__init__`, a default that was given and one that was left out look the same.
        self = super().__new__(cls)
        in_order = list(inspect.signature(cls.__init__).parameters)[1:]
        self._given = frozenset([*in_order[: len(by_position)], *by_name])
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which then count as given."""
        super().set_params(**params)
        self._given: frozenset[str] = self._given.union(params)
        return self

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        twin._given = self._given  # cloning hands the constructor every parameter
        return twin

    def was_given(self, name: str) -> bool:
        """Whether a parameter was chosen: in the constructor, by `set_params` or by assignment."""
        return name in self._given or parameters.differs_from_default(self, name)

    def whole_grid(self) -> Grid:
        """The grid, with the parameters that were given still in it."""
        return self.grid

    def check_parameters(self) -> None:
        """Refuse the parameters that are wrong whatever the data."""
        for name, rule in self._rules().items():
            self._require(name, rule.allows(getattr(self, name)), rule.wanted)

    def _rules(self) -> dict[str, parameters.Rule]:
        return {
            field.name: rule for field in fields(self) for rule in parameters.rules_of(field.type)
        }

    def without_tree(self) -> dict[str, Any]:
        """The parameters under which no two classes are related."""
        return {"taxonomy": None}

    def completion_variants(self) -> dict[str, dict[str, Any]]:
        """The parameters for each way in which it can treat a missing view, if it has a choice."""
        return {}

    def sweep(self) -> Grid:
        """The values at which to show its sensitivity to each parameter, with the present one."""
        present = self.get_params()
        sweep: Grid = {}
        for name, tried in self.whole_grid().items():
            values = list(tried) if present[name] in tried else [*tried, present[name]]
            are_numbers = all(isinstance(value, Real) for value in values)
            sweep[name] = sorted(values) if are_numbers else values
        return sweep

    def _multiples(self, name: str, factors: Sequence[float]) -> list[Any]:
        """A parameter's present value, and those multiples of it that it can take."""
        present, rule = getattr(self, name), self._rules()[name]
        is_count = isinstance(getattr(type(self), name), int)  # as its default is
        multiples = [round(present * f) if is_count else float(f"{present * f:g}") for f in factors]
        return sorted(filter(rule.allows, {present, *multiples}))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, problem: Problem) -> None:
        raise NotImplementedError

    def _evidence(self, x: Tensor) -> Tensor:
        """Scores (n_terms, n_items, n_classes) for raw rows."""
        raise NotImplementedError

    def _starting_gates(self) -> np.ndarray:
        return np.ones(1)

    def _gate_trust(self) -> float:
        """How firmly calibration holds to the starting gates; 0 if they are a mere guess."""
        return 0.0

    def _all_classes(self, y: np.ndarray) -> np.ndarray:
        return np.unique(y)

    def fit(
        self, X: Any, y: Any, X_val: Any = None, y_val: Any = None, X_unlabelled: Any = None
    ) -> Self:
        """Fit to X (n_items, n_features). Held-out rows, if given, calibrate the probabilities."""
        self.check_parameters()
        X, y = validate_data(self, X, y, **_CHECKS)
        check_classification_targets(y)
        classes = self._all_classes(y)
        views, device = Views.parse(self.views, X.shape[1]), find_device(self.device)
        problem = Problem(Rows.of(X), _positions(classes, y), classes, views, device)
        if X_val is not None:
            X_val, y_val = validate_data(self, X_val, y_val, reset=False, **_CHECKS)
            rows = np.flatnonzero(np.isin(y_val, classes))
            rows = rows[sample_rows(len(rows))]
            problem.valid = Validation(
                X_val[rows].astype(X.dtype), _positions(classes, y_val[rows])
            )
        if X_unlabelled is not None:
            problem.unlabelled = self._rows(np.asarray(X_unlabelled, X.dtype))
        return self.fit_problem(problem).calibrate_on(problem)

    def fit_problem(self, problem: Problem) -> Self:
        """Fit, without calibrating."""
        self.check_parameters()
        self.classes_ = problem.classes
        self.counts_ = problem.counts
        self.n_features_in_ = problem.rows.width
        try:
            self._fit(problem)
        except torch.linalg.LinAlgError as error:
            raise self._breakdown("its equations are singular") from error
        self.gates_ = np.tile(self._starting_gates(), (problem.views.complete + 1, 1))
        for name, value in vars(self).items():
            if name.endswith("_") and name not in self.raw_attributes and not _is_finite(value):
                raise self._breakdown(f"its {name} is not finite")
        return self

    def _breakdown(self, symptom: str) -> VenueError:
        return VenueError(
            f"{type(self).__name__} broke down on these features: {symptom}. Look for features of "
            "extreme size, and train with parameters nearer their defaults."
        )

    def _finite_evidence(self, x: Tensor) -> Tensor:
        evidence = self._evidence(x)
        if not evidence.sum().isfinite():
            raise self._breakdown("its scores are not finite")
        return evidence

    def settled(self, fold_models: Sequence[Self]) -> dict[str, Any]:
        """Parameters that these fits found on held-out rows, for a refit that has none."""
        return {}

    def calibrate_on(self, problem: Problem) -> Self:
        """Calibrate on a problem's held-out rows, or failing that, warily, on its training rows."""
        if problem.valid is not None and len(problem.valid.y):
            return self.calibrate([(self, problem.valid)])
        if self._gate_trust():  # its starting gates are already calibrated
            return self
        rows = sample_rows(len(problem.y), 500)
        seen = Validation(problem.rows[rows].read(), problem.y[rows])
        # Laplace's rule of succession, for the rows that a typical class has.
        return self.calibrate([(self, seen)], 1 / (2 + np.median(self.counts_[seen.y])))

    def calibrate(self, held_out: Iterable[tuple[Self, Validation]], doubt: float = 0.0) -> Self:
        """Fit the gates to rows that each of some models of these classes has not been fitted to.

        A pattern's gates come from every row that has its modalities, with the others hidden.
        """
        views, device = self._views, find_device(self.device)
        held = [(model, to_tensor(x, device), to_tensor(y, device)) for model, (x, y) in held_out]
        for pattern in calibrated_patterns(views):
            evidence, labels = [], []
            for model, x, y in held:
                rows = (views.patterns(x) & pattern == pattern).nonzero()[:, 0]
                for part in rows.split(2048) if len(rows) else []:
                    shown = x[part].masked_fill_(~views.columns(pattern, device), torch.nan)
                    evidence.append(model._finite_evidence(shown))
                    labels.append(y[part])
            if labels:
                y = torch.cat(labels)
                start, least = self._starting_gates(), 1 / (len(y) + 2)
                gates = fit_gates(
                    torch.cat(evidence, 1), y, start, self._gate_trust(), max(doubt, least)
                )
                if not _is_finite(gates):
                    raise self._breakdown("its calibration is not finite")
                self.gates_[slice(None) if pattern == views.complete else pattern] = gates
        return self

    def weighted_evidence(self, x: Tensor) -> Tensor:
        """Each term's part in the logits, (n_terms, n_items, n_classes)."""
        gates = to_tensor(self.gates_, x.device)[self._views.patterns(x)]
        return self._finite_evidence(x) * gates.T[:, :, None].to(x.dtype)

    def logits(self, x: Tensor) -> Tensor:
        """Calibrated logits (n_items, n_classes) for raw rows."""
        return self.weighted_evidence(x).sum(0)

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        """Each item's answer, as a position in `classes_`."""
        return probabilities.argmax(1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class in `classes_`, (n_items, n_classes)."""
        check_is_fitted(self)
        chunks = stream(self._rows(X), find_device(self.device))
        parts = [self.logits(x).softmax(1).cpu().numpy() for _, x in chunks]
        return np.concatenate(parts) if parts else np.empty((0, len(self.classes_)), np.float32)

    def predict(self, X: Any) -> np.ndarray:
        """Each item's class."""
        probabilities = self.predict_proba(X)
        return self.classes_[self.choose(probabilities)]

    def _rows(self, X: Any) -> Rows:
        return X if isinstance(X, Rows) else Rows.of(validate_data(self, X, reset=False, **_CHECKS))

    @property
    def _views(self) -> Views:
        return Views.parse(self.views, self.n_features_in_)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _membership(self) -> np.ndarray:
        """Which classes lie at or under each node, as booleans (n_nodes, n_classes)."""
        if self.taxonomy is None:
            return np.eye(len(self.classes_), dtype=bool)
        return self.taxonomy.membership([self.taxonomy.resolve(str(c)) for c in self.classes_])[1]

    def _groups(self) -> np.ndarray:
        """The distinct sets of classes under a node, and each class alone."""
        alone = np.eye(len(self.classes_), dtype=bool)
        return np.unique(np.vstack([self._membership(), alone]), axis=0)

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        """Refuse a parameter unless a condition holds, and say what is `wanted` in its place."""
        if not holds:
            value = reprlib.repr(getattr(self, name))
            raise VenueError(f"{type(self).__name__} cannot take {name}={value}. Give {wanted}.")


def _is_finite(value: Any) -> bool:
    """Whether the numbers in a fitted value, however it is nested, are all finite."""
    if isinstance(value, dict):
        return all(map(_is_finite, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_finite, value))
    if isinstance(value, np.ndarray | np.floating | float) and np.result_type(value).kind == "f":
        return bool(np.isfinite(value).all())
    return True


def _positions(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    order = np.argsort(classes)
    return order[np.searchsorted(classes[order], y)]
