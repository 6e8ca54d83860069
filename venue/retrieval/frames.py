"""Every item's frames in memory, and their responses to a query."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from venue.datasets.dataset import Frames
from venue.encoders.no_place import NoPlaceDetector
from venue.models.linalg import inner_products
from venue.retrieval.queries import Query

BLOCK_FRAMES = 1 << 15
# A descendant is a narrower guess than the category's own name, and must match this much better.
DESCENDANT_HANDICAP = 2.0
# A card with a category's name on it matches far better than a picture of the place does.
PLACELESS_WEIGHT = 3.0


def combine(responses: Tensor, query: Query) -> Tensor:
    """One score from the responses (..., n_detectors) to a query's detectors."""
    if query.weights is not None:
        return responses @ responses.new_tensor(query.weights)
    handicap = responses.new_full(responses.shape[-1:], DESCENDANT_HANDICAP)
    handicap[0] = 0
    return (responses - handicap).amax(-1)


class _Block(NamedTuple):
    positions: Tensor
    features: Tensor
    levels: Tensor
    """What is taken off each frame's logits: for any query, and for one that wants a place."""
    times: np.ndarray


class FrameIndex:
    """Items with the same number of frames lie together, so that a maximum over frames is one step.

    A response is a frame's logit for a detector, less the log of its summed odds for the
    `background` detectors. That makes responses comparable between frames. For a query that wants a
    place, a multiple of the log of the chance that the frame shows one is added.
    """

    def __init__(
        self,
        items: Iterable[Frames],
        background: np.ndarray,
        detector: NoPlaceDetector,
        device: torch.device,
    ) -> None:
        self.detector = detector
        self.background = torch.from_numpy(background).to(device)
        self.blocks: list[_Block] = []
        waiting: dict[int, list[tuple[int, Frames]]] = defaultdict(list)
        self.n_items = 0
        for self.n_items, frames in enumerate(items, 1):
            count = len(frames.times)
            if count:
                waiting[count].append((self.n_items - 1, frames))
                if count * len(waiting[count]) >= BLOCK_FRAMES:
                    self._add_block(waiting.pop(count))
        for group in waiting.values():
            self._add_block(group)
        self.place = np.full((self.n_items, 2), -1)
        for number, (positions, *_) in enumerate(self.blocks):
            self.place[positions.cpu().numpy()] = np.c_[
                np.full(len(positions), number), np.arange(len(positions))
            ]

    def _add_block(self, group: list[tuple[int, Frames]]) -> None:
        # Frame-major, (n_frames, n_items, width): the maximum then runs over long rows.
        stacked = np.stack([frames.features for _, frames in group], axis=1)
        features = torch.from_numpy(stacked).to(self.background)
        level = inner_products(features.flatten(0, 1), self.background).logsumexp(1)
        positions = torch.tensor([position for position, _ in group], device=features.device)
        times = np.stack([frames.times for _, frames in group], axis=1)
        log_odds = self.detector.log_odds(features.flatten(0, 1).cpu().numpy())
        place_level = level + level.new_tensor(PLACELESS_WEIGHT * np.logaddexp(0, log_odds))
        levels = torch.stack([level, place_level]).view(2, *features.shape[:2], 1)
        self.blocks.append(_Block(positions, features, levels, times))

    def scores(self, query: Query) -> np.ndarray:
        """Each item's score from its best frame for each detector; NaN if it has no frame."""
        detectors = self.background.new_tensor(query.detectors)
        scores = self.background.new_full((self.n_items,), torch.nan)
        for positions, features, levels, _ in self.blocks:
            level = levels[int(query.wants_place)]
            logits = inner_products(features.flatten(0, 1), detectors).unflatten(
                0, features.shape[:2]
            )
            scores[positions] = combine(logits.sub_(level).amax(0), query)
        return scores.cpu().numpy()

    def responses(self, position: int, detectors: np.ndarray, wants_place: bool = False) -> Tensor:
        """One item's responses (n_frames, n_detectors)."""
        block, row = self.place[position]
        _, features, levels, _ = self.blocks[block]
        level = levels[int(wants_place)]
        return features[:, row] @ features.new_tensor(detectors).T - level[:, row]

    def best_times(self, positions: np.ndarray, query: Query) -> np.ndarray:
        """When each of these items best matches the query; NaN for one with no frame."""
        best = np.full(len(positions), np.nan)
        blocks, rows = self.place[positions].T
        for block in set(blocks.tolist()) - {-1}:
            _, features, levels, times = self.blocks[block]
            level = levels[int(query.wants_place)]
            chosen = rows[blocks == block]
            responses = (
                features[:, chosen] @ features.new_tensor(query.detectors).T - level[:, chosen]
            )
            best[blocks == block] = times[combine(responses, query).argmax(0).cpu().numpy(), chosen]
        return best
