"""From a batch of decoded files to the records that are stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from venue.datasets.content import file_stamp
from venue.datasets.dataset import Frames
from venue.datasets.shard_files import Record
from venue.encoders.base import Encoder, Network
from venue.extraction.decoders import Failure
from venue.media.decode import Media

if TYPE_CHECKING:
    import torch


class Job(NamedTuple):
    """An input (a path or a caption), its key, and the modalities still wanted of it."""

    key: str
    input: str
    modalities: tuple[str, ...]
    stamp: str = ""
    """The stamp that the file had when its key was found."""


def load_networks(encoders: dict[str, Encoder], device: torch.device | None) -> dict[str, Network]:
    """Each encoder's network. `device` may be None if none has one."""
    return {
        modality: encoder.loaded(encoder.load, device)  # type: ignore[arg-type]
        for modality, encoder in encoders.items()
    }


def run_network(network: Network, inputs: Sequence[Any]) -> list[np.ndarray | Failure]:
    """Encode a batch. One that does not fit in the GPU's memory is halved until it does."""
    try:
        outputs = network(inputs) if inputs else []
    except RuntimeError as error:
        import torch

        if not isinstance(error, torch.OutOfMemoryError):
            raise
    else:
        broken = Failure("the encoder's output is not finite", retry=True)
        return [output if np.isfinite(output).all() else broken for output in outputs]
    # Out here the error, and the tensors that it kept alive, are gone.
    if len(inputs) == 1:
        return [Failure("the GPU ran out of memory", retry=True)]
    half = len(inputs) // 2
    return run_network(network, inputs[:half]) + run_network(network, inputs[half:])


def as_record(key: str, output: np.ndarray | Failure) -> Record:
    """The record of one vector, or of the failure to make it."""
    if isinstance(output, Failure):
        return Record(key, error=output.reason, retry=output.retry)
    return Record(key, output)


def _unless_changed(job: Job, media: Media | Failure) -> Media | Failure:
    """What was decoded must not be stored under the key of other content."""
    if job.stamp and file_stamp(job.input) != job.stamp:
        return Failure("the file changed while it was read", retry=True)
    return media


def encode_media(
    batch: Sequence[tuple[Job, Media | Failure]], networks: dict[str, Network], keep_frames: bool
) -> dict[str, list[Record]]:
    """A record for each file and each modality wanted of it."""
    records: dict[str, list[Record]] = {modality: [] for modality in networks}
    batch = [(job, _unless_changed(job, media)) for job, media in batch]
    for modality, network in networks.items():
        usable = []
        for job, media in batch:
            if modality not in job.modalities:
                continue
            if isinstance(media, Failure):
                records[modality].append(as_record(job.key, media))
            elif (signal := media.frames if modality == "visual" else media.sound) is None:
                records[modality].append(Record(job.key, error=media.errors.get(modality, "")))
            else:
                usable.append((job.key, media, signal))
        outputs = run_network(network, [signal for _, _, signal in usable])
        for (key, media, _), output in zip(usable, outputs):
            if modality == "visual" and not isinstance(output, Failure):
                frames = Frames(media.times, output, media.duration) if keep_frames else None
                vector = output.mean(axis=0)
                records[modality].append(Record(key, vector, frames, signature=media.signature))
            else:
                records[modality].append(as_record(key, output))
    return records
