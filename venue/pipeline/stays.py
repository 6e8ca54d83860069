"""Cutting a video's frames into stays, each in one place."""

from itertools import pairwise

import numpy as np

# In log probability: what a change of place costs, and the most that one frame can hold against a
# place. So one odd frame never makes a stay, and two clear ones do.
CHANGE_COST, MOST_AGAINST = 6.0, 9.0
# A frame counts once if it stands for this many seconds, and at most the second figure's times.
FRAME_SECONDS, MOST_WEIGHT = 2.0, 2.5
# Neighbouring stays whose probabilities overlap this much differ only in name.
LEAST_OVERLAP = 0.2
_LEAST_PROBABILITY = 1e-30


def frame_edges(times: np.ndarray, duration: float) -> np.ndarray:
    """The seconds (n_frames + 1,) between which each frame stands for the video."""
    return np.concatenate([[0], (times[1:] + times[:-1]).astype(float) / 2, [duration]])


def find_stays(probabilities: np.ndarray, seconds: np.ndarray) -> list[slice]:
    """The frames of each stay, from their probabilities (n_frames, n_classes) and lengths."""
    logs = np.log(probabilities.clip(_LEAST_PROBABILITY))
    against = (logs.max(axis=1, keepdims=True) - logs).clip(max=MOST_AGAINST)
    weights = (seconds / FRAME_SECONDS).clip(max=MOST_WEIGHT)
    path = cheapest_path(against * weights[:, None], CHANGE_COST)
    starts = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist()]
    stays = [slice(*ends) for ends in pairwise([*starts, len(path)])]
    return _without_renamings(stays, probabilities)


def cheapest_path(costs: np.ndarray, change_cost: float) -> np.ndarray:
    """Viterbi's path: the class of each frame that minimises the costs plus the changes'."""
    n_frames = len(costs)
    has_changed, best_before = np.zeros(costs.shape, bool), np.zeros(n_frames, int)
    totals = costs[0].astype(float)
    for frame in range(1, n_frames):
        best_before[frame] = totals.argmin()
        by_changing = totals[best_before[frame]] + change_cost
        has_changed[frame] = by_changing < totals
        totals = np.minimum(totals, by_changing) + costs[frame]
    path = np.full(n_frames, totals.argmin())
    for frame in range(n_frames - 1, 0, -1):
        path[frame - 1] = best_before[frame] if has_changed[frame, path[frame]] else path[frame]
    return path


def _without_renamings(stays: list[slice], probabilities: np.ndarray) -> list[slice]:
    """Join neighbours that are much the same mixture of classes, as a stadium's two ends are."""
    kept = stays[:1]
    for stay in stays[1:]:
        before, after = (probabilities[part].mean(axis=0) for part in (kept[-1], stay))
        if np.sqrt(before * after).sum() >= LEAST_OVERLAP:
            kept[-1] = slice(kept[-1].start, stay.stop)
        else:
            kept.append(stay)
    return kept
