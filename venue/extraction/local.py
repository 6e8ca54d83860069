"""Extraction on one machine: decoding, encoding and writing at once, behind bounded queues."""

import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Self

from venue.datasets.shard_files import Record
from venue.datasets.shards import ShardSet
from venue.encoders.base import Encoder, Network
from venue.extraction.decoders import decoding
from venue.extraction.encoding import Job, as_record, encode_media, load_networks, run_network
from venue.extraction.worker import Request
from venue.hardware import count_cores, find_devices
from venue.progress import Advance
from venue.rows import slices

# The most work that a kill can lose, and the most rows in a shard.
FLUSH_SECONDS, SHARD_ROWS = 3.0, 4096
# About 32 frames at a time on a CPU, and 400 on a GPU.
CPU_BATCH_BYTES, GPU_BATCH_BYTES = 4 << 20, 64 << 20


class ShardWriter:
    """Gathers records, and writes them every few seconds and on leaving its block."""

    def __init__(self, sets: dict[str, ShardSet]) -> None:
        self.sets = sets
        self.waiting: dict[str, list[Record]] = {modality: [] for modality in sets}
        self.flushed = time.monotonic()

    def add(self, records: dict[str, list[Record]]) -> None:
        """Take some records, or none, and write if it is time."""
        for modality, new in records.items():
            self.waiting[modality] += new
        late = time.monotonic() - self.flushed > FLUSH_SECONDS
        if late or any(len(waiting) >= SHARD_ROWS for waiting in self.waiting.values()):
            self._flush()

    def _flush(self) -> None:
        for modality, waiting in self.waiting.items():
            if waiting:
                self.sets[modality].write(waiting)
                waiting.clear()
        self.flushed = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._flush()


@dataclass(frozen=True)
class Extractor:
    """Runs jobs and stores their records. On Ray, each task runs one of these."""

    encoders: dict[str, Encoder]
    sets: dict[str, ShardSet]
    device: str = "auto"
    workers: int | None = None
    keep_frames: bool = True

    def run(self, jobs: Sequence[Job], advance: Advance = lambda steps: None) -> int:
        """Do the jobs, and return how many they were."""
        captions = [job for job in jobs if job.modalities == ("text",)]
        files = [job for job in jobs if job.modalities != ("text",)]
        with ShardWriter(self.sets) as writer:
            if files:
                self._files(files, writer, advance)
            if captions:
                encoder = {"text": self.encoders["text"]}
                network = load_networks(encoder, find_devices(self.device)[0])["text"]
                for batch in (captions[part] for part in slices(len(captions), 512)):
                    outputs = run_network(network, [job.input for job in batch])
                    writer.add({"text": [as_record(j.key, out) for j, out in zip(batch, outputs)]})
                    advance(len(batch))
        return len(jobs)

    def _request(self, job: Job) -> Request:
        request = Request(job.input)
        if "visual" in job.modalities:
            visual = self.encoders["visual"]
            request = request._replace(
                sampling=visual.sampling, prepare_frames=visual.prepare, with_signature=True
            )
        if "audio" in job.modalities:
            audio = self.encoders["audio"]
            request = request._replace(rate=audio.rate, prepare_sound=audio.prepare)
        return request

    def _files(self, jobs: Sequence[Job], writer: ShardWriter, advance: Advance) -> None:
        wanted = {modality for job in jobs for modality in job.modalities}
        encoders = {name: encoder for name, encoder in self.encoders.items() if name in wanted}
        n_workers = min(self.workers or count_cores(), len(jobs))
        # Decoding starts first, and fills its queue while torch and the weights load.
        with decoding(((job, self._request(job)) for job in jobs), n_workers) as decoded:
            on_torch = any(encoder.has_network for encoder in encoders.values())
            devices: Sequence[Any] = find_devices(self.device) if on_torch else [None]
            on_gpu = on_torch and devices[0].type == "cuda"
            size = GPU_BATCH_BYTES if on_gpu else CPU_BATCH_BYTES
            # Two lanes to a GPU, so that one batch is gathered while another is encoded.
            lanes = [load_networks(encoders, device) for device in devices] * (2 if on_gpu else 1)

            def step(networks: dict[str, Network]) -> tuple[int, dict[str, list[Record]]] | None:
                batch = decoded.take(size)
                if batch is None:
                    return None
                return len(batch), encode_media(batch, networks, self.keep_frames)

            with ThreadPoolExecutor(len(lanes)) as pool:
                running = {pool.submit(step, networks): networks for networks in lanes}
                while running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        networks = running.pop(future)
                        if result := future.result():
                            running[pool.submit(step, networks)] = networks
                            writer.add(result[1])
                            advance(result[0])
