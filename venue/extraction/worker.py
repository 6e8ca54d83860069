"""A decoding process. It answers pickled requests from its parent on its standard streams."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from venue.errors import ItemError, PassingError
from venue.media.decode import Media, decode
from venue.media.sampling import Sampling
from venue.media.signature import signature
from venue.media.source import OUT_OF_MEMORY

Prepare = Callable[[np.ndarray], np.ndarray]


class Request(NamedTuple):
    """Decode `path`, then apply each `prepare` function that is given."""

    path: str
    sampling: Sampling | None = None
    rate: int | None = None
    prepare_frames: Prepare | None = None
    prepare_sound: Prepare | None = None
    with_signature: bool = False


def answer(request: Request) -> Media | ItemError:
    """What a file holds, or why it cannot be read."""
    try:
        media = decode(request.path, request.sampling, request.rate)
        if media.frames is not None and request.with_signature:
            media.signature = signature(media.frames)
        if media.frames is not None and request.prepare_frames:
            media.frames = request.prepare_frames(media.frames)
        if media.sound is not None and request.prepare_sound:
            media.sound = request.prepare_sound(media.sound)
    except ItemError as error:
        return error
    except MemoryError:
        return PassingError(OUT_OF_MEMORY)
    return media


def _leave_with(parent: int) -> None:
    """A parent that is killed outright cannot stop a worker that is stuck in a decoder."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def serve() -> None:
    """Answer requests until the parent closes the stream."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get into the replies
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)  # torch's threads wait for each other, and must not wait for a decoder too
    try:
        pickle.dump("ready", replies)
        while True:
            replies.flush()
            request = pickle.load(sys.stdin.buffer)
            reply: Media | Exception
            try:
                reply = answer(request)
            except Exception as error:
                reply = RuntimeError(f"{type(error).__name__}: {error}")
            pickle.dump(reply, replies, protocol=5)
    except (EOFError, BrokenPipeError):
        os._exit(0)
