"""Which items are copies or near-copies of each other, so that no split parts them.

Three things give a copy away: the same content, a close signature of the picture, and features
far closer than chance puts two items of one class. The last serves where there is no picture, as
for sound and in a Vine file.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from venue.datasets.dataset import Dataset
from venue.datasets.neighbours import Pairs, close_pairs, components, equal_pairs, unit
from venue.rows import Rows

# Radii are in 1 − cosine. Re-encoded pictures lie within 0.2 and unrelated ones beyond 0.5.
SIGNATURE_RADIUS = 0.4
SKETCH_WIDTH, SAMPLE_ROWS = 64, 512
# In fewer columns than this, two rows can be alike by chance.
MIN_COLUMNS = 4
# The share of items that chance may join to another, and the most that the radius can be, as a
# share of the usual distance within a class.
FALSE_SHARE, MAX_RELATIVE_RADIUS = 1e-3, 0.3
MIN_PAIRS, MAX_PAIRS = 30, 20_000
# A look that over a quarter of the items share is a backdrop, such as a podcast's still picture.
BACKDROP_SHARE, BACKDROP_ITEMS = 0.25, 8
LIVE_PHOTO = r"(?i)^(.+)\.(?:(jpe?g|hei[cf])|mov|mp4)$"


class Points(NamedTuple):
    """Vectors (n, width) of those items that have one, and the positions (n,) of those items."""

    items: np.ndarray
    vectors: np.ndarray

    def followed_by(self, other: Points, offset: int) -> Points:
        """These, and then the points of items that are numbered from `offset`."""
        if not len(self.items) or not len(other.items):
            return self if len(self.items) else Points(other.items + offset, other.vectors)
        return Points(np.r_[self.items, other.items + offset], np.r_[self.vectors, other.vectors])

    def close_pairs(self, radius: float, n_items: int) -> Pairs:
        """Pairs of the items whose vectors are close, but for those that share a backdrop."""
        pairs = self.items[close_pairs(self.vectors, radius)]
        sets = components(n_items, [pairs])
        sizes = np.bincount(sets)[sets[pairs[0]]]
        return pairs[:, sizes <= max(BACKDROP_ITEMS, BACKDROP_SHARE * n_items)]


NO_POINTS = Points(np.empty(0, int), np.empty((0, 0), np.int8))


@dataclass(frozen=True)
class Sketcher:
    """Shortens one modality's rows, and keeps the angles between them once they are standardised.

    Each column is added, with a random sign, into one of `SKETCH_WIDTH` sums.
    """

    mean: np.ndarray
    weights: np.ndarray
    radius: float = 0.0

    @classmethod
    def fit(cls, rows: Rows) -> Sketcher | None:
        """Standardise as a sample of the rows would. None if they are all the same."""
        sample = rows[:: -(-len(rows) // SAMPLE_ROWS)].read()
        sample = sample[~np.isnan(sample).any(axis=1)].astype(np.float64)
        if len(sample) < 2:  # too few to standardise by
            sample = np.ones((2, rows.width)) * [[-1], [1]]
        variance = sample.var(axis=0)
        if not variance.any():
            return None
        # As in the linear methods, a nearly constant column is not blown up into noise.
        deviation = np.sqrt(variance + 0.1 * variance.mean())
        signs = np.random.default_rng(0).choice([-1.0, 1.0], rows.width)
        return cls(sample.mean(axis=0).astype("f4"), (signs / deviation).astype("f4"))

    def _sketch_chunk(self, chunk: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(chunk), SKETCH_WIDTH), np.float32)
        for start in range(0, chunk.shape[1], SKETCH_WIDTH):
            band = slice(start, start + SKETCH_WIDTH)
            terms = (chunk[:, band] - self.mean[band]) * self.weights[band]
            sums[:, : terms.shape[1]] += terms
        return unit(sums).astype(np.float16)

    def sketch(self, rows: Rows) -> np.ndarray:
        """Unit vectors (n_items, SKETCH_WIDTH), NaN for a row that lacks the modality."""

        def sketch_part(part: Rows, position: slice) -> np.ndarray:
            return np.vstack([self._sketch_chunk(chunk) for _, chunk in part.chunks(1024)])

        return np.vstack(list(rows.spread(sketch_part)))


def chance_radius(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The distance within which chance would seldom put two items of one class.

    Squared distances within a class are taken to follow a scaled χ² law, whose degrees of freedom
    are fitted to two quantiles. Features that vary in few ways so get a small radius, since their
    rows often come close without being copies.
    """
    from scipy.special import gammaincinv as quantile

    random = np.random.default_rng(0)
    by_class = np.lexsort((random.random(len(labels)), labels))
    # Each item meets the next few of its class.
    steps = range(1, 1 + min(8, max(1, MAX_PAIRS // len(labels))))
    left = np.concatenate([by_class[:-step] for step in steps])
    right = np.concatenate([by_class[step:] for step in steps])
    pairs = random.permutation(np.flatnonzero(labels[left] == labels[right]))[:MAX_PAIRS]
    differences = vectors[left[pairs]].astype("f4") - vectors[right[pairs]]
    distances = np.square(differences).sum(axis=1) / 2
    distances = distances[distances > 0]
    if len(distances) < MIN_PAIRS:
        return 0.0

    low, median, high = np.quantile(distances, [0.3, 0.5, 0.6])
    # Few pairs can look more alike in length than they are, so the spread is taken to be wider.
    ratio = (low / high) ** (1 + 6 / np.sqrt(len(distances)))
    shapes = np.geomspace(0.25, SKETCH_WIDTH / 2, 64)
    shape = np.interp(ratio, quantile(shapes, 0.3) / quantile(shapes, 0.6), shapes)
    classmates = np.bincount(labels)[labels].mean()
    relative = quantile(shape, FALSE_SHARE / classmates) / quantile(shape, 0.5)
    return float(median * min(relative, MAX_RELATIVE_RADIUS))


@dataclass(frozen=True)
class Traces:
    """Enough of some items to know them again. Each is sketched in the first modality it has."""

    keys: np.ndarray
    """Each item's content key, blank where only its features are known."""
    signatures: Points
    sketches: dict[str, Points]
    sketchers: dict[str, Sketcher]

    @classmethod
    def fit(cls, dataset: Dataset, positions: np.ndarray, labels: np.ndarray) -> Traces:
        """The traces of labelled items, whose spread within classes sets each radius."""
        traces = cls.of(dataset, positions, None)
        sketchers = {
            name: replace(traces.sketchers[name], radius=chance_radius(vectors, labels[items]))
            for name, (items, vectors) in traces.sketches.items()
        }
        return replace(traces, sketchers=sketchers)

    @classmethod
    def of(
        cls, dataset: Dataset, positions: np.ndarray, sketchers: dict[str, Sketcher] | None
    ) -> Traces:
        """The traces of some items, under `sketchers` or else under new ones."""
        used, sketches, rest = {}, {}, np.arange(len(positions))
        for modality in dataset.encoders if sketchers is None else sketchers:
            if modality not in dataset.encoders or dataset.width(modality) < MIN_COLUMNS:
                continue
            present = dataset.present(modality)
            items = rest if present is None else rest[present[positions[rest]]]
            if not len(items):
                continue
            rows = dataset.rows([modality])[positions[items]]
            sketcher = Sketcher.fit(rows) if sketchers is None else sketchers[modality]
            if sketcher is None:
                continue
            vectors = sketcher.sketch(rows)
            has = ~np.isnan(vectors[:, 0])
            if has.any():
                used[modality], sketches[modality] = sketcher, Points(items[has], vectors[has])
                rest = np.setdiff1d(rest, items[has], assume_unique=True)
        signatures = dataset.signatures(positions)
        detailed = np.flatnonzero(signatures.any(axis=1))
        keys = dataset.content_keys(positions).astype("S32")
        return cls(keys, Points(detailed, signatures[detailed]), sketches, used)

    def __len__(self) -> int:
        return len(self.keys)

    def followed_by(self, other: Traces) -> Traces:
        """These items, and then others that were traced under the same sketchers."""
        sketches = {
            name: points.followed_by(other.sketches.get(name, NO_POINTS), len(self))
            for name, points in self.sketches.items()
        }
        signatures = self.signatures.followed_by(other.signatures, len(self))
        return Traces(np.r_[self.keys, other.keys], signatures, sketches, self.sketchers)

    def copies(self) -> np.ndarray:
        """Number the items, so that copies and near-copies have one number."""
        keyed = np.flatnonzero(self.keys != b"")
        joins = [
            keyed[equal_pairs(self.keys[keyed])],
            self.signatures.close_pairs(SIGNATURE_RADIUS, len(self)),
        ]
        for name, points in self.sketches.items():
            joins.append(points.close_pairs(self.sketchers[name].radius, len(self)))
        return components(len(self), joins)


def _live_photo_pairs(paths: pd.Series) -> Pairs:
    """A phone saves a still and a clip of one moment under one name. The clip may move a lot."""
    named = np.flatnonzero(paths != "")
    parts = paths.iloc[named].astype(object).str.extract(LIVE_PHOTO)
    stems, is_still = parts[0], parts[1].notna()
    paired = np.flatnonzero(stems.isin(stems[is_still]) & stems.isin(stems[~is_still].dropna()))
    return named[paired[equal_pairs(pd.factorize(stems.iloc[paired])[0])]]


def find_copies(dataset: Dataset, positions: np.ndarray, traces: Traces) -> np.ndarray:
    """Number the items `positions`, so that copies, near-copies and Live Photos share a number."""
    live = _live_photo_pairs(dataset.items["path"].iloc[positions])
    return components(len(positions), [equal_pairs(traces.copies()), live])


def join_groups(groups: pd.Series, copies: np.ndarray) -> np.ndarray:
    """Number the sets of items that no split may part: the user's groups, joined by copies."""
    named = np.flatnonzero(groups != "")
    same_group = named[equal_pairs(pd.factorize(groups.iloc[named])[0])]
    return components(len(copies), [same_group, equal_pairs(copies)])
