"""Any scikit-learn classifier as a method, so that it can stand in the same table."""

from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor

from venue.models.base import Classifier, estimator
from venue.models.completion import RANK
from venue.models.linalg import stream
from venue.models.problem import Problem
from venue.models.statistics import Preparation


@estimator
class Foreign(Classifier):
    """Fits `inner` to the same centred, scaled and completed rows as the linear methods get."""

    inner: Any = None

    def _prepare(self, x: Tensor) -> np.ndarray:
        return self.preparation_.apply(x, self._views).cpu().numpy()

    def _fit(self, problem: Problem) -> None:
        self.preparation_: Preparation = problem.prepared(RANK, self._seed())[0]
        x = np.concatenate([self._prepare(x) for _, x in stream(problem.rows, problem.device)])
        self.inner_ = clone(self.inner).fit(x, problem.y)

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
