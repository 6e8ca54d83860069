"""Any scikit-learn classifier as a method, so that it can stand in the same table."""

from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor

from venue.errors import VenueError, unknown_choice
from venue.models.base import Classifier, Grid, estimator
from venue.models.completion import RANK, rank_variants
from venue.models.linalg import stream
from venue.models.parameters import Rank
from venue.models.problem import Problem
from venue.models.statistics import Preparation


@estimator
class Foreign(Classifier):
    """Fits `inner` to the same centred, scaled and completed rows as the linear methods get.

    inner_grid: the values to try for parameters of `inner`.
    completion_rank: the rank at which missing views are completed; 0 fills them with the mean.
    """

    inner: Any = None
    inner_grid: Grid | None = None
    completion_rank: Rank = RANK

    def whole_grid(self) -> Grid:
        return {f"inner__{name}": values for name, values in (self.inner_grid or {}).items()}

    def completion_variants(self) -> dict[str, dict[str, Any]]:
        return rank_variants(self.completion_rank)

    def check_parameters(self) -> None:
        super().check_parameters()
        is_estimator = hasattr(self.inner, "fit") and hasattr(self.inner, "get_params")
        is_instance = not isinstance(self.inner, type)
        self._require("inner", is_estimator and is_instance, "a scikit-learn classifier's instance")
        known = self.inner.get_params()
        for name in self.inner_grid or {}:
            if name not in known:
                raise unknown_choice(f"parameter in {type(self.inner).__name__}.grid", name, known)
        # scikit-learn's own classifiers state their rules, but apply them only when they fit.
        if hasattr(self.inner, "_parameter_constraints"):
            try:
                self.inner._validate_params()
            except ValueError as error:
                raise VenueError(str(error)) from None

    def _seeded_inner(self, seed: int) -> Any:
        """A copy of `inner` in which every seed that was left open, however nested, is `seed`."""
        left_open = [
            name
            for name, value in self.inner.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return clone(self.inner).set_params(**dict.fromkeys(left_open, seed))

    def _prepare(self, x: Tensor) -> np.ndarray:
        return self.preparation_.apply(x, self._views).cpu().numpy()

    def _fit(self, problem: Problem) -> None:
        seed = self._seed()
        self.preparation_: Preparation = problem.prepared(self.completion_rank, seed)[0]
        x = np.concatenate([self._prepare(x) for _, x in stream(problem.rows, problem.device)])
        self.inner_ = self._seeded_inner(seed).fit(x, problem.y)

    def _evidence(self, x: Tensor) -> Tensor:
        inner, prepared = self.inner_, self._prepare(x)
        if hasattr(inner, "predict_proba"):
            known = np.log(inner.predict_proba(prepared) + 1e-6)
        elif hasattr(inner, "decision_function"):
            known = inner.decision_function(prepared)
            known = np.stack([-known, known], 1) if known.ndim == 1 else known
        else:
            known = 1.0 * (inner.predict(prepared)[:, None] == inner.classes_)
        scores = np.repeat(known.min(axis=1, keepdims=True) - 1, len(self.classes_), axis=1)
        scores[:, inner.classes_] = known
        return torch.from_numpy(scores).to(x)[None]
