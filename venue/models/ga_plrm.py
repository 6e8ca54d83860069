"""The penalised logistic regression machine on the global alignment kernel (NII-ISM, 2007)."""

from typing import ClassVar

import torch
from torch import Tensor

from venue.models.alignment import alignment_kernel
from venue.models.base import Grid, estimator
from venue.models.descent import log_loss, minimise_linear
from venue.models.kernel_machine import KernelMachine, nystrom_map, true_lengths
from venue.models.linalg import product, stream, to_tensor
from venue.models.parameters import Positive
from venue.models.problem import Problem


@estimator
class GaPlrm(KernelMachine):
    """p(x) = softmax(Vᵀk(x) + b), under the penalty `penalty`/2·tr(VᵀKV).

    The kernel is the sum, over the modalities that both items have, of the alignment kernel of
    their sequences; a modality that has no frames is a sequence of one.

    bandwidth: σ over the frames' typical distance times the root of the typical length.
    """

    grid: ClassVar[Grid] = {"bandwidth": [1.0, 0.5, 2.0], "penalty": [0.02, 0.002, 0.2]}
    max_steps = 32
    raw_attributes = ("landmarks_",)

    bandwidth: Positive = 1.0
    penalty: Positive = 0.02

    def _sequences(self, x: Tensor) -> list[tuple[Tensor, list[Tensor]]]:
        """For each modality, the items that have it and their sequences."""
        views, standardised, result = self._views, self._standardised(x), []
        patterns = views.patterns(x)
        for bit in dict.fromkeys(views.bits):
            parts = [frames for frames, other in zip(standardised, views.bits) if other == bit]
            items = (patterns & bit).nonzero()[:, 0]
            frames = torch.cat(parts, 2)[items].double() / len(parts) ** 0.5
            result.append((items, [f[:n] for f, n in zip(frames, true_lengths(frames).tolist())]))
        return result

    def _kernel(self, x: Tensor, landmarks: Tensor) -> Tensor:
        kernel = x.new_zeros(len(x), len(landmarks), dtype=torch.float64)
        for (i, a), (j, b) in zip(self._sequences(x), self._sequences(landmarks)):
            if a and b:
                sigma = self.bandwidth * (2 * sum(map(len, b)) / len(b)) ** 0.5
                kernel[i[:, None], j] += alignment_kernel(a, None if x is landmarks else b, sigma)
        return kernel

    def _fit(self, problem: Problem) -> None:
        landmarks = self._choose_landmarks(problem)

        def featurise() -> tuple[Tensor, Tensor, Tensor]:
            own = self._kernel(landmarks, landmarks)
            chunks = (self._kernel(x, landmarks) for _, x in stream(problem.rows, problem.device))
            mapping = nystrom_map(own)
            features = torch.cat(
                [(k @ mapping).to(landmarks.dtype) for k in (chunks if self.note_ else [own])]
            )
            return mapping, features.mean(0), features - features.mean(0)

        key = ("alignment", self.bandwidth, self.steps, self.max_landmarks)
        mapping, centre, features = problem.remember(key, featurise)
        chunk = (features, to_tensor(problem.y, problem.device))
        start = features.new_zeros(len(landmarks) + 1, len(self.classes_))
        solution, self.history_ = minimise_linear(
            lambda: [chunk], log_loss, self.penalty, start, self.max_iter, self.tol
        )
        self.n_iter_ = len(self.history_)
        self.landmarks_ = landmarks.cpu().numpy()
        self.coef_ = (mapping @ solution[:-1]).cpu().numpy()
        self.intercept_ = (solution[-1] - centre.double() @ solution[:-1]).cpu().numpy()

    def _evidence(self, x: Tensor) -> Tensor:
        landmarks, coef, intercept = (
            to_tensor(array, x.device) for array in (self.landmarks_, self.coef_, self.intercept_)
        )
        return (product(self._kernel(x, landmarks.to(x.dtype)), coef) + intercept).to(x.dtype)[None]
