"""Small pictures of clips, for pages."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from venue.common import progress
from venue.common.hardware import count_cores
from venue.extraction.decoders import Failure, decoding
from venue.extraction.worker import Request
from venue.media.sampling import Sampling


def jpeg(frame: np.ndarray) -> bytes:
    """A frame as a JPEG file."""
    buffer = io.BytesIO()
    Image.fromarray(frame).save(buffer, "JPEG", quality=70, optimize=True)
    return buffer.getvalue()


def thumbnails(
    paths: Sequence[str], times: Sequence[float] | None, size: int, workers: int | None = None
) -> list[bytes]:
    """A JPEG of each file at a time, or from its middle; empty where there is no picture."""
    moments = (
        [None] * len(paths) if times is None else [None if np.isnan(t) else float(t) for t in times]
    )
    jobs = [
        (number, Request(path, Sampling(size, "within", max_frames=1, at=moment)))
        for number, (path, moment) in enumerate(zip(paths, moments))
        if path
    ]
    images = [b""] * len(paths)
    with (
        decoding(jobs, min(workers or count_cores(), len(jobs))) as decoded,
        progress.task("Thumbnails", len(jobs)) as advance,
    ):
        while (batch := decoded.take(1 << 20)) is not None:
            for number, media in batch:
                if not isinstance(media, Failure) and media.frames is not None:
                    images[number] = jpeg(media.frames[0])
            advance(len(batch))
    return images
