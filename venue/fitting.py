"""Fitting any number of methods to one set of training items."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from venue.datasets.dataset import Dataset
from venue.datasets.splits import ALWAYS_TRAIN, assign_folds
from venue.errors import VenueError, unknown_choice
from venue.features import Featurizer
from venue.files import PathLike
from venue.hardware import find_device
from venue.models import METHODS, Deep, Trumann
from venue.models.base import Classifier, Grid
from venue.models.foreign import Foreign
from venue.models.problem import MAX_VALID_ROWS, Problem, Validation, sample_rows
from venue.models.tuning import tune, tune_by_folds
from venue.models.views import Views
from venue.pipeline import Pipeline
from venue.prediction import name_match
from venue.rows import Rows
from venue.sources import Settings
from venue.taxonomy.released import read_groups, read_weights

log = logging.getLogger(__name__)

TUNING_FOLDS = 3


class Method(NamedTuple):
    """An estimator under a name, and the grid to tune it on."""

    name: str
    estimator: Classifier
    grid: Grid

    @classmethod
    def of(cls, name: str, estimator: Any = None) -> "Method":
        """A method by its name, `module:Class`, or any scikit-learn classifier under a name."""
        if estimator is None and ":" in name:
            module, _, attribute = name.partition(":")
            try:
                name, estimator = attribute, getattr(import_module(module), attribute)()
            except (ImportError, AttributeError) as error:
                raise VenueError(f'method "{name}" cannot be imported: {error}.') from None
        elif estimator is None:
            if name not in METHODS:
                raise unknown_choice("method", name, METHODS)
            estimator = METHODS[name]()
        if not isinstance(estimator, Classifier):
            estimator = Foreign(inner=estimator, inner_grid=getattr(estimator, "grid", None))
        estimator.check_parameters()
        grid = {
            key: values
            for key, values in estimator.whole_grid().items()
            if not estimator.was_given(key)
        }
        return cls(name, estimator, grid)

    def fixing(self, /, **parameters: Any) -> "Method":
        """The same method with some parameters set, and so no longer tuned."""
        known = self.estimator.get_params()
        for key in parameters:
            if key not in known:
                raise unknown_choice(f"parameter of {self.name}", key, known)
        grid = {key: values for key, values in self.grid.items() if key not in parameters}
        estimator = clone(self.estimator).set_params(**parameters)
        estimator.check_parameters()
        return Method(self.name, estimator, grid)


def with_released_tree(
    methods: Sequence[Method], groups: PathLike | None, weights: PathLike | None
) -> list[Method]:
    """Give every TRUMANN variant the authors' groups and weights, where their files are named."""
    if groups is None:
        if weights is not None:
            raise VenueError("--tree-weights needs --tree-groups, whose groups it weighs.")
        return list(methods)
    variants = {m.name: m.estimator for m in methods if isinstance(m.estimator, Trumann)}
    if not variants:
        names = ", ".join(method.name for method in methods)
        raise VenueError(f'--tree-groups is for trumann and its variants, not "{names}".')
    for name, estimator in variants.items():
        if estimator.groups is not None:
            raise VenueError(f"{name} was given its own groups. Drop them, or --tree-groups.")
    lists = read_groups(groups)
    tree = {
        "groups": lists,
        "group_weights": read_weights(weights, len(lists)) if weights else None,
    }
    return [method.fixing(**tree) if method.name in variants else method for method in methods]


def _refuse_contradictions(method: Method, problem: Problem, steps: int) -> None:
    """Refuse a given parameter that the data or the run has already decided otherwise."""
    estimator = method.estimator
    given = estimator.get_params()

    def require(name: str, value: Any, decided: Any) -> None:
        if value != decided:
            raise VenueError(
                f"{method.name} was given {name}={value}, but this run has {decided}. "
                f"Leave {name} out of the method's parameters."
            )

    if (views := estimator.views) is not None:
        widths = views.values() if isinstance(views, Mapping) else views
        require("views", tuple(widths), problem.views.widths)
    if estimator.device != "auto":
        require("device", find_device(estimator.device), problem.device)
    if estimator.max_steps and estimator.was_given("steps"):
        require("steps", given["steps"], steps)
    if isinstance(estimator, Deep) and estimator.classes is not None:
        require("classes", list(estimator.classes), problem.classes.tolist())


@dataclass
class Fitter:
    """Training, validation and unlabelled items, as positions in a dataset.

    Fitted encoders, sums and factorisations are made once and shared by the methods.
    """

    dataset: Dataset
    nodes: np.ndarray
    """Each item's label."""
    groups: np.ndarray
    """For each item, the number of the set that no fold may part."""
    train: np.ndarray
    valid: np.ndarray
    unlabelled: np.ndarray
    settings: Settings
    more_classes: list[int] = field(default_factory=list)
    """Nodes that are classes even if they have no training item."""
    alter: Callable[[Rows, Views], Rows] | None = None
    """Applied to every item's features, for ablations."""
    _prepared: dict[int, tuple[Featurizer, Rows, Problem]] = field(default_factory=dict, init=False)

    @cached_property
    def classes(self) -> np.ndarray:
        """The classes as nodes, ascending."""
        classes = np.union1d(self.nodes[self.train], self.more_classes).astype(int)
        if len(classes) < 2:
            raise VenueError(
                f"{self.dataset.name}: training needs readable items of two categories or more."
            )
        return classes

    @cached_property
    def featurizer(self) -> Featurizer:
        """The encoders fitted on the training items."""
        return Featurizer.fit(self.dataset, self.train, self.settings.seed, self.settings.device)

    def prepared(self, max_steps: int = 0) -> tuple[Featurizer, Rows, Problem]:
        """The featurizer for a kind of method, every item's row under it, and the problem."""
        classes = self.classes
        featurizer = self.featurizer.with_steps(self.dataset, self.train, max_steps)
        if featurizer.steps not in self._prepared:
            rows = featurizer.transform(self.dataset, hold=self.train)
            views = Views.parse(featurizer.views, rows.width)
            rows = self.alter(rows, views) if self.alter else rows
            problem = Problem(
                rows[self.train],
                np.searchsorted(classes, self.nodes[self.train]),
                np.array(self.dataset.taxonomy.labels, object)[classes],
                views,
                find_device(self.settings.device),
                self.validation(rows, self.valid),
                rows[self.unlabelled],
            )
            self._prepared[featurizer.steps] = featurizer, rows, problem
        return self._prepared[featurizer.steps]

    def validation(self, rows: Rows, items: np.ndarray) -> Validation | None:
        """A bounded sample of those `items` whose class can be predicted."""
        items = items[np.isin(self.nodes[items], self.classes)]
        items = items[sample_rows(len(items))]
        y = np.searchsorted(self.classes, self.nodes[items])
        return Validation(rows[items].read(), y) if len(items) else None

    def estimator(self, method: Method) -> Classifier:
        """The method's estimator, told of this data's views, tree and names."""
        featurizer, _, problem = self.prepared(method.estimator.max_steps)
        settings, taxonomy = self.settings, self.dataset.taxonomy
        estimator: Classifier = clone(method.estimator)
        _refuse_contradictions(method, problem, featurizer.steps)
        facts: dict[str, Any] = {"views": featurizer.views, "device": settings.device}
        if estimator.max_steps:
            facts["steps"] = featurizer.steps
        offered: dict[str, Any] = {"taxonomy": taxonomy, "random_state": settings.seed}
        if isinstance(estimator, Deep) and not estimator.was_given("names"):
            offered |= name_match(featurizer.encoders, taxonomy, self.classes.tolist(), settings)
        taken = {name: value for name, value in offered.items() if not estimator.was_given(name)}
        return estimator.set_params(**facts, **taken)

    def fit(self, method: Method) -> Pipeline:
        """Tune on the validation items, or without any by cross-validation, and calibrate."""
        problem, estimator = self.prepared(method.estimator.max_steps)[2], self.estimator(method)
        if problem.valid is not None:
            return self.pipeline(method, tune(estimator, problem, method.grid))
        groups = self.groups[self.train]
        # With many items, one fold holds out as many as tuning would use, and is enough.
        n_folds = max(TUNING_FOLDS, len(groups) // MAX_VALID_ROWS)
        folds = assign_folds(problem.y, groups, n_folds, self.settings.seed, min_groups=2)
        if len(groups) >= TUNING_FOLDS * MAX_VALID_ROWS:
            folds[folds > 0] = ALWAYS_TRAIN
        return self.pipeline(method, tune_by_folds(estimator, problem, folds, method.grid))

    def pipeline(self, method: Method, fitted: Classifier) -> Pipeline:
        """Wrap a fitted estimator."""
        if note := getattr(fitted, "note_", ""):
            log.info(
                "%s has too many items for its exact kernel, and uses a %s.", method.name, note
            )
        featurizer = self.prepared(fitted.max_steps)[0]
        return Pipeline(featurizer, fitted, self.dataset.taxonomy, method.name)
