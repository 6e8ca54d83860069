"""What the two kernel machines share: sequences in rows, landmarks and the Nyström map."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from venue.models.base import Classifier, estimator
from venue.models.linalg import factorise, observed_moments, to_tensor
from venue.models.parameters import Iterations, NotNegative, Width, whole
from venue.models.problem import Problem, sample_rows

JITTER = 1e-4


def pack_sequences(sequences: Sequence[np.ndarray], steps: int) -> np.ndarray:
    """Lay sequences (n_frames, width) out as rows of `steps` frames.

    A shorter one repeats its last frame, a longer one is averaged over `steps` runs of frames,
    and an empty one is NaN.
    """
    dtype = np.result_type(sequences[0].dtype, np.float32)
    rows = np.full((len(sequences), steps, sequences[0].shape[1]), np.nan, dtype)
    for row, frames in zip(rows, sequences):
        if len(frames) > steps:
            row[:] = [run.mean(axis=0, dtype=dtype) for run in np.array_split(frames, steps)]
        elif len(frames):
            row[: len(frames)], row[len(frames) :] = frames, frames[-1]
    return rows.reshape(len(sequences), -1)


def true_lengths(frames: Tensor) -> Tensor:
    """The lengths of packed sequences (n_items, steps, width), less the repeats at their ends."""
    changes = (frames[:, 1:] != frames[:, :-1]).any(2)
    return frames.shape[1] - (~changes).flip(1).cumprod(1).sum(1)


def nystrom_map(kernel: Tensor) -> Tensor:
    """M, for which the features k(x, landmarks)·M have the kernel as their inner product.

    With it, the penalty ‖W‖² on the features is tr(VᵀKV) on the kernel's coefficients V = MW.
    """
    factor = factorise((kernel + kernel.T).double() / 2, JITTER)
    identity = torch.eye(len(factor), dtype=factor.dtype, device=factor.device)
    return torch.linalg.solve_triangular(factor, identity, upper=False).T


@estimator
class KernelMachine(Classifier):
    """A machine whose scores are kernel values against landmarks, times coefficients.

    steps: the frames in each view named `visual…`, or in an unnamed one; see `pack_sequences`.
    max_landmarks: up to this many items, all are landmarks and the kernel is exact. Past it, a
    sample of `max_landmarks // 3` gives a Nyström map.
    """

    steps: Width = 1
    max_landmarks: Annotated[int, whole(3, 1_000_000)] = 3000
    max_iter: Iterations = 1000
    tol: NotNegative = 1e-3

    def _choose_landmarks(self, problem: Problem) -> Tensor:
        """Read the landmark rows, and fit each view's standardisation to them."""
        exact = len(problem.y) <= self.max_landmarks
        chosen = sample_rows(len(problem.y), self.max_landmarks // (1 if exact else 3))
        self.note_ = "" if exact else f"Nyström map of {len(chosen):,} landmarks"
        x = problem.remember(("landmarks", len(chosen)), problem.rows[chosen].read)
        raw = to_tensor(x, problem.device)
        self.means_, self.scales_ = [], []
        for frames in self._unpack(raw):
            mean, variance = observed_moments(frames.flatten(0, 1))
            varies = variance > 1e-10 * variance.max()
            # Unit variance in each column, then unit mean squared length in all.
            scale = torch.where(varies, (variance * varies.sum()).rsqrt(), 0)
            self.means_.append(mean.cpu().numpy())
            self.scales_.append(scale.cpu().numpy())
        return raw

    def _unpack(self, x: Tensor) -> list[Tensor]:
        """Each view as (n_items, steps, width)."""
        views = self._views
        views.patterns(x)  # for its refusal of huge values
        steps = [self.steps if name.startswith(("visual", "view")) else 1 for name in views.names]
        divides = all(width % n == 0 for width, n in zip(views.widths, steps))
        self._require("steps", divides, "a number that divides each visual view's width")
        return [x[:, columns].unflatten(1, (n, -1)) for columns, n in zip(views.slices, steps)]

    def _standardised(self, x: Tensor) -> list[Tensor]:
        parts = zip(self._unpack(x), self.means_, self.scales_)
        return [
            (frames - x.new_tensor(mean)) * x.new_tensor(scale) for frames, mean, scale in parts
        ]
