"""What is still to be extracted, and where to run it."""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from venue import progress
from venue.datasets.store import KEY_COLUMNS
from venue.extraction.encoding import Job
from venue.extraction.local import Extractor
from venue.rows import slices

if TYPE_CHECKING:
    from venue.extraction.cluster import RayCluster

MAX_PART_JOBS = 4096


def pending_jobs(items: pd.DataFrame, extractor: Extractor, shard: tuple[int, int]) -> list[Job]:
    """One job for each distinct file or caption that is not stored, within shard I of N."""
    wanted: dict[str, Job] = {}
    for modality, shards in extractor.sets.items():
        keys = items[KEY_COLUMNS[modality]].to_numpy()
        inputs = items["caption" if modality == "text" else "path"].to_numpy()
        done = shards.locate(keys.tolist(), extractor.keep_frames and modality == "visual").done
        for position in np.flatnonzero(~done & (keys != "")):
            key = keys[position]
            if zlib.crc32(key.encode()) % shard[1] == shard[0]:
                job = wanted.get(key, Job(key, inputs[position], ()))
                wanted[key] = job._replace(modalities=tuple({*job.modalities, modality}))
    return list(wanted.values())


def extract_pending(
    items: pd.DataFrame,
    extractor: Extractor,
    cluster: "RayCluster | None" = None,
    shard: tuple[int, int] = (0, 1),
) -> int:
    """Extract whatever the items lack, and return the number of files and captions done."""
    jobs = pending_jobs(items, extractor, shard)
    if not jobs:
        return 0
    with progress.task("Extracting", len(jobs)) as advance:
        if cluster is None:
            extractor.run(jobs, advance)
        else:
            # Several parts to a slot, so that the slots finish together.
            size = min(MAX_PART_JOBS, -(-len(jobs) // (4 * cluster.n_slots)))
            there = replace(extractor, workers=extractor.workers or cluster.cores_per_slot)
            for count in cluster.map(there.run, [jobs[part] for part in slices(len(jobs), size)]):
                advance(count)
    for shards in extractor.sets.values():
        shards.update_index()
    return len(jobs)
