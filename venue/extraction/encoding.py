"""From a batch of decoded files to the records that are stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from venue.datasets.content import file_stamp
from venue.datasets.dataset import Frames
from venue.datasets.shard_files import Record
from venue.encoders.base import Encoder, Network, Pooling
from venue.encoders.checks import as_arrays, check_shape, refusal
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


class Loaded(NamedTuple):
    """An encoder with its network on one device."""

    encoder: Encoder
    network: Network
    pool: Pooling

    @classmethod
    def on(cls, encoder: Encoder, device: torch.device | None) -> Loaded:
        """`device` may be None for an encoder that has no network."""
        network = encoder.loaded(encoder.load, device)  # type: ignore[arg-type]
        if not callable(network):
            raise refusal(
                type(encoder),
                f"returned {network!r} from `load`. Return a function of a batch of inputs.",
            )
        pool = encoder.loaded(encoder.load_pooling, device)  # type: ignore[arg-type]
        return cls(encoder, lambda inputs: as_arrays(encoder, network(inputs), len(inputs)), pool)

    def on_captions(self, captions: Sequence[str]) -> Sequence[np.ndarray]:
        """The vectors of captions as they were typed."""
        prepare = self.encoder.prepare
        return self.network([prepare(caption) if prepare else caption for caption in captions])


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


def _vector_record(encoder: Encoder, key: str, output: np.ndarray | Failure) -> Record:
    """The record of one vector, or of the failure to make it."""
    if isinstance(output, Failure):
        return Record(key, error=output.reason, retry=output.retry)
    check_shape(encoder, output)
    return Record(key, output)


def _picture_record(
    loaded: Loaded, key: str, output: np.ndarray, media: Media, keep_frames: bool
) -> Record:
    """The record of a picture's frames (n_frames, width), and of the vector that they give."""
    check_shape(loaded.encoder, output, len(media.times))
    frames = Frames(media.times, output, media.duration) if keep_frames else None
    return Record(key, loaded.pool(output), frames, signature=media.signature)


def _unless_changed(job: Job, media: Media | Failure) -> Media | Failure:
    """What was decoded must not be stored under the key of other content."""
    if job.stamp and file_stamp(job.input) != job.stamp:
        return Failure("the file changed while it was read", retry=True)
    return media


def encode_captions(batch: Sequence[Job], loaded: Loaded) -> list[Record]:
    """A record for each caption."""
    outputs = run_network(loaded.on_captions, [job.input for job in batch])
    return [_vector_record(loaded.encoder, job.key, output) for job, output in zip(batch, outputs)]


def encode_media(
    batch: Sequence[tuple[Job, Media | Failure]], loaded: dict[str, Loaded], keep_frames: bool
) -> dict[str, list[Record]]:
    """A record for each file and each modality wanted of it."""
    batch = [(job, _unless_changed(job, media)) for job, media in batch]
    records = {}
    for modality in loaded:
        files = [(job.key, media) for job, media in batch if modality in job.modalities]
        records[modality] = _encode_modality(modality, files, loaded[modality], keep_frames)
    return records


def _encode_modality(
    modality: str, files: Sequence[tuple[str, Media | Failure]], loaded: Loaded, keep_frames: bool
) -> list[Record]:
    encoder, network = loaded.encoder, loaded.network
    records, usable, signals = [], [], []
    for key, media in files:
        if isinstance(media, Failure):
            records.append(_vector_record(encoder, key, media))
        elif (signal := media.frames if modality == "visual" else media.sound) is None:
            records.append(Record(key, error=media.errors.get(modality, "")))
        else:
            usable.append((key, media))
            signals.append(signal)
    for (key, media), output in zip(usable, run_network(network, signals)):
        if modality == "visual" and not isinstance(output, Failure):
            records.append(_picture_record(loaded, key, output, media, keep_frames))
        else:
            records.append(_vector_record(encoder, key, output))
    return records
