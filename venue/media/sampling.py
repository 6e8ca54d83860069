"""Which frames of a clip are wanted, at what size, and the least decoding that yields them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from venue.errors import ItemError

MAX_PIXELS = 120_000_000
MAX_SECONDS = 12 * 3600


@dataclass(frozen=True)
class Sampling:
    """About one frame each `interval` seconds, fitted to a square of side `size`.

    `stretch` fills the square. `crop` scales the shorter side to `shorter` and takes the centre.
    `within` keeps the picture's shape and only shrinks it. With `at`, only the frame that is
    shown at that time is wanted.
    """

    size: int
    fit: Literal["stretch", "crop", "within"] = "stretch"
    shorter: int = 0
    interpolation: Literal["bilinear", "bicubic"] = "bicubic"
    interval: float = 1.0
    min_frames: int = 1
    max_frames: int = 128
    at: float | None = None

    def count(self, duration: float) -> int:
        """How many frames a clip of this length gives."""
        return min(max(int(duration / self.interval + 0.4), self.min_frames), self.max_frames)

    def scaled(self, width: float, height: float) -> tuple[int, int]:
        """The width and height to which a picture is scaled, before any crop."""
        if self.fit == "stretch":
            return self.size, self.size
        if max(width, height) > 100 * min(width, height):
            raise ItemError("the picture is over 100 times as long as it is wide")
        if self.fit == "crop":
            scale = self.shorter / min(width, height)
        else:
            scale = min(1.0, self.size / max(width, height))
        return max(1, int(width * scale + 1e-6)), max(1, int(height * scale + 1e-6))

    def cropped(self, image: np.ndarray) -> np.ndarray:
        """The part of a scaled image that is kept."""
        if self.fit != "crop":
            return image
        top, left = (round((side - self.size) / 2) for side in image.shape[:2])
        return image[top : top + self.size, left : left + self.size]


def check_pixels(width: int, height: int) -> None:
    """Refuse a picture that is too large to decode."""
    if width * height > MAX_PIXELS:
        raise ItemError(f"{width}×{height} is over the limit of {MAX_PIXELS:,} pixels")


def check_duration(seconds: float) -> None:
    """Refuse a clip that is too long."""
    if seconds > MAX_SECONDS:
        raise ItemError(f"{seconds / 3600:.1f} hours is over the limit of {MAX_SECONDS // 3600}")


class Run(NamedTuple):
    """Decode packets `first` (a key frame) to `last`, and keep the frames shown at `times`."""

    first: int
    last: int
    times: list[float]


def plan_runs(
    times: np.ndarray, is_key: np.ndarray, duration: float, sampling: Sampling
) -> list[Run]:
    """Take one frame from each of some equal slots of a clip.

    `times` and `is_key` describe the packets in decoding order; a negative time is never shown.
    A slot gives its key frame if it has one, which costs one packet, and else its middle frame.
    """
    shown = np.flatnonzero(times >= 0)
    shown = shown[np.argsort(times[shown], kind="stable")]
    keys = np.flatnonzero(is_key) if is_key.any() else np.zeros(1, int)
    count = sampling.count(duration)
    slot = duration / count
    middles = (np.arange(count) + 0.5) * slot
    if sampling.at is not None:
        count, slot, middles = 1, 0, np.array([sampling.at + 1e-3])
    wanted = shown[(np.searchsorted(times[shown], middles, side="right") - 1).clip(0)]

    def start(packet: int) -> int:
        before = keys[(keys <= packet) & (times[keys] <= times[packet])]
        return int(before[-1]) if len(before) else 0

    shown_keys = keys[times[keys] >= 0]
    for number in reversed(range(count if len(shown_keys) else 0)):
        key = shown_keys[np.abs(times[shown_keys] - middles[number]).argmin()]
        in_slot = -slot / 2 - 1e-6 <= times[key] - middles[number] < slot / 2
        # The middle frame is free when the next slot is decoded through it anyway.
        passed = number + 1 < count and start(wanted[number + 1]) == start(wanted[number])
        if in_slot and not passed:
            wanted[number] = key

    runs: list[Run] = []
    for packet in sorted(set(wanted.tolist()), key=lambda packet: times[packet]):
        if runs and start(packet) <= runs[-1].last:
            first, last, earlier = runs.pop()
            runs.append(Run(first, max(last, packet), [*earlier, times[packet]]))
        else:
            runs.append(Run(start(packet), packet, [times[packet]]))
    return runs
