"""An encoder whose decoding worker hangs on black clips and crashes on white ones."""

import os
import signal
import time

from venue.encoders.base import Encoder
from venue.media.sampling import Sampling


def brightness(frames):
    if frames.mean() < 5:
        time.sleep(600)
    if frames.mean() > 250:
        os.kill(os.getpid(), signal.SIGKILL)
    return frames.mean(axis=(1, 2))


class Misbehaving(Encoder):
    name = "misbehaving"
    views = {"visual": 3}  # noqa: RUF012
    sampling = Sampling(16)
    prepare = staticmethod(brightness)
