"""A decoding process. It answers pickled requests from its parent on its standard streams."""

import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from venue.common.errors import ItemError, PassingError, VenueError
from venue.extraction.shipping import Prepare
from venue.media.decode import Media, decode
from venue.media.sampling import Sampling
from venue.media.signature import signatures
from venue.media.source import OUT_OF_MEMORY

PARENT_POLL_SECONDS = 0.5
# torch's threads wait for each other, and must not wait for a decoder too.
NICENESS = 5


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
            media.signature = signatures(media.frames, _opening_frame(request, media))
        if media.frames is not None and request.prepare_frames:
            media.frames = request.prepare_frames(media.frames)
        if media.sound is not None and request.prepare_sound:
            media.sound = request.prepare_sound(media.sound)
    except ItemError as error:
        return error
    except MemoryError:
        return PassingError(OUT_OF_MEMORY)
    return media


def _opening_frame(request: Request, media: Media) -> np.ndarray | None:
    """A clip's first frame, which is decoded now if it was not sampled. A photo has none."""
    assert request.sampling and media.frames is not None
    if media.times[0] == 0:
        return media.frames[0] if len(media.frames) > 1 else None
    with suppress(ItemError):  # the frames that were sampled are whole all the same
        frames = decode(request.path, replace(request.sampling, at=0.0), None).frames
        return None if frames is None else frames[0]
    return None


def _leave_with(parent: int) -> None:
    """A parent that is killed outright cannot stop a worker that is stuck in a decoder."""
    while os.getppid() == parent:
        time.sleep(PARENT_POLL_SECONDS)
    os._exit(1)


def serve() -> None:
    """Answer requests until the parent closes the stream."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get into the replies
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    try:
        pickle.dump("ready", replies)
        while True:
            replies.flush()
            request = pickle.load(sys.stdin.buffer)
            reply: Media | Exception
            try:
                reply = answer(request)
            except VenueError as error:
                reply = error
            except Exception as error:
                reply = RuntimeError(f"{type(error).__name__}: {error}")
            pickle.dump(reply, replies, protocol=5)
    except (EOFError, BrokenPipeError):
        os._exit(0)
