"""One encoder's output, as a folder of closed HDF5 files that are never changed.

A row is found by a key that stands for its input: a file's name, size and times, or a caption.
Writers never coordinate. Each names its shards at random, and a key stored twice is harmless.
"""

from __future__ import annotations

import io
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

import fsspec
import h5py
import numpy as np
import pandas as pd

from venue.datasets.dataset import Frames
from venue.datasets.hdf5 import read_rows
from venue.errors import VenueError
from venue.files import replacing
from venue.rows import slices

INDEX, INDEX_AFTER = "index.hdf5", 32


@dataclass
class Record:
    """What an encoder made of one input. Without a vector, the modality is missing."""

    key: str
    vector: np.ndarray | None = None
    frames: Frames | None = None
    error: str = ""
    retry: bool = False
    """The error may not come again (a crash, a time-out), so the next run tries once more."""


class Places(NamedTuple):
    """For each of some keys: its shard (-1 if it is not stored), its row there, and its state."""

    shards: list[str]
    shard: np.ndarray
    row: np.ndarray
    present: np.ndarray
    error: np.ndarray
    done: np.ndarray


def put(url: str, data: bytes) -> None:
    """Write a file, here or in object storage, so that no reader ever sees a part of it."""
    system, path = fsspec.url_to_fs(url)
    if "file" in system.protocol:
        with replacing(path) as temporary:
            temporary.write_bytes(data)
    else:
        system.pipe_file(path, data)


@dataclass(frozen=True)
class ShardSet:
    """The shards under `url`, whose vectors have `width` columns."""

    url: str
    width: int

    def write(self, records: Sequence[Record]) -> None:
        """Add one shard."""
        missing = np.full(self.width, np.nan, np.float32)
        frames = [record.frames for record in records if record.frames is not None]
        counts = [0 if record.frames is None else len(record.frames.times) for record in records]
        state = [
            (
                record.key,
                record.vector is not None,
                record.retry,
                count,
                record.frames.duration if record.frames else 0,
            )
            for record, count in zip(records, counts)
        ]
        fields = [("key", "S32"), ("present", "u1"), ("retry", "u1"), ("n_frames", "i4")]
        buffer = io.BytesIO()
        with h5py.File(buffer, "w") as file:
            file["state"] = np.array(state, [*fields, ("duration", "f4")])
            file["vectors"] = np.array(
                [missing if record.vector is None else record.vector for record in records], "f4"
            )
            if any(record.error for record in records):
                file["errors"] = np.array([r.error.encode(errors="replace") for r in records])
            if frames:
                file["times"] = np.concatenate([item.times for item in frames]).astype("f4")
                file["frames"] = np.concatenate([item.features for item in frames]).astype("f2")
        put(f"{self.url}/{uuid.uuid4().hex}.h5", buffer.getvalue())

    @contextmanager
    def _open(self, shard: str) -> Iterator[h5py.File]:
        system, _ = fsspec.url_to_fs(self.url)
        try:
            local = "file" in system.protocol
            source = shard if local else io.BytesIO(system.cat_file(shard))
            with h5py.File(source, "r", locking=False) as file:
                yield file
        except (OSError, KeyError):
            raise VenueError(
                f"{shard}: this shard is damaged or gone. Delete it if it is there, and extract "
                "again: only its items are redone."
            ) from None

    def _states(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], int]:
        """Each shard's state, the errors of those that have any, and how many the index lacks."""
        system, path = fsspec.url_to_fs(self.url)
        system.invalidate_cache(path)
        shards: list[str] = []
        indexed: dict[str, np.ndarray] = {}
        with suppress(FileNotFoundError):
            shards = sorted(name for name in system.ls(path, detail=False) if name.endswith(".h5"))
        # The index only saves opening the shards, which hold all that it does.
        with suppress(OSError), h5py.File(io.BytesIO(system.cat_file(f"{path}/{INDEX}"))) as file:
            parts = np.split(file["state"][()], file["ends"][:-1])
            indexed = dict(zip(file["shards"].asstr()[()], parts))
        states, errors, n_opened = {}, {}, 0
        for shard in shards:
            if (state := indexed.get(shard.rpartition("/")[2])) is None:
                with self._open(shard) as file:
                    state = file["state"][()]
                    if "errors" in file:
                        errors[shard] = file["errors"].asstr("utf-8")[()]
                n_opened += shard not in errors
            states[shard] = state
        return states, errors, n_opened

    def update_index(self) -> None:
        """Gather the shards' states into one file, once there are many that it lacks."""
        states, errors, n_opened = self._states()
        if n_opened >= INDEX_AFTER:
            clean = [shard for shard in states if shard not in errors]
            buffer = io.BytesIO()
            with h5py.File(buffer, "w") as file:
                file["shards"] = np.array([shard.rpartition("/")[2] for shard in clean], "S")
                file["ends"] = np.cumsum([len(states[shard]) for shard in clean])
                file["state"] = np.concatenate([states[shard] for shard in clean])
            put(f"{self.url}/{INDEX}", buffer.getvalue())

    def locate(self, keys: Sequence[str], frames: bool = False) -> Places:
        """Find keys. With `frames`, a row stored without its frames is not done."""
        by_shard, messages, _ = self._states()
        shards, states = list(by_shard), list(by_shard.values())
        errors = [messages.get(name, np.full(len(by_shard[name]), "", object)) for name in shards]

        # A last row of its own answers for the keys that are not stored.
        def column(name: str, absent: object) -> np.ndarray:
            return np.concatenate([*(state[name] for state in states), np.array([absent])])

        present, framed = column("present", 0) > 0, column("n_frames", 0) > 0
        final = column("retry", 1) == 0
        best_first = np.lexsort((~framed, ~present, ~final))
        stored, first = np.unique(column("key", b"")[best_first], return_index=True)
        wanted = np.array(keys, "S32")
        near = np.searchsorted(stored, wanted).clip(max=len(stored) - 1)
        found = np.where(stored[near] == wanted, best_first[first[near]], len(final) - 1)

        starts = np.cumsum([0, *map(len, states)])
        shard_of = np.searchsorted(starts, found, side="right") - 1
        done = final & (framed | ~present) if frames else final
        return Places(
            shards,
            np.where(shard_of < len(shards), shard_of, -1),
            found - starts[shard_of],
            present[found],
            np.concatenate([*errors, np.array([""], object)])[found],
            done[found],
        )

    def _by_shard(
        self, places: Places, index: np.ndarray
    ) -> Iterator[tuple[h5py.File, np.ndarray]]:
        """Yield each shard that holds some of the items `index`, with their positions in it."""
        shard = np.where(places.present[index], places.shard[index], -1)
        for number, members in pd.Series(shard).groupby(shard).indices.items():
            if number >= 0:
                with self._open(places.shards[number]) as file:
                    yield file, members

    def vectors(self, places: Places, index: np.ndarray) -> np.ndarray:
        """The vectors of the items `index`, NaN where there is none."""
        result = np.full((len(index), self.width), np.nan, np.float32)
        for file, members in self._by_shard(places, index):
            result[members] = read_rows(file["vectors"], places.row[index[members]])
        return result

    def frames(self, places: Places, index: np.ndarray) -> Iterator[Frames]:
        """The frames of the items `index`. An item with no picture has none."""
        nothing = Frames(np.empty(0, "f4"), np.empty((0, self.width), "f2"), 0.0)
        for part in slices(len(index), 4096):
            batch = index[part]
            found = [nothing] * len(batch)
            for file, members in self._by_shard(places, batch):
                state, rows = file["state"][()], places.row[batch[members]]
                if not state["n_frames"][rows].all():
                    raise VenueError(
                        f"{self.url} was extracted with --no-frames, and this needs frames. "
                        "Extract again without that option."
                    )
                ends, times, features = (
                    state["n_frames"].cumsum(),
                    file["times"][()],
                    file["frames"][()],
                )
                for member, row in zip(members, rows):
                    span = slice(ends[row] - state["n_frames"][row], ends[row])
                    duration = float(state["duration"][row])
                    found[member] = Frames(times[span], features[span].copy(), duration)
            yield from found
