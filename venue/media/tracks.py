"""Decoding only the packets that are needed, of one video or one audio stream."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import av
import numpy as np

from venue.errors import ItemError
from venue.media.pictures import FrameConverter
from venue.media.sampling import Sampling, check_duration, check_pixels, plan_runs

# Sound longer than a minute is sampled: six excerpts of ten seconds.
EXCERPTS, EXCERPT_SECONDS = 6, 10.0
SILENCE = 1e-5  # under the smallest step of 16-bit sound


class Track:
    """A stream's packets are first all noted, then all offered; the needed ones are decoded."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.decoder = stream.codec_context
        self.tick = float(stream.time_base)
        self.stamps: list[int] = []
        self.keys: list[bool] = []
        self.hidden: list[int] = []
        self.end = 0
        self.origin = self.duration = 0.0
        self.problem = "no decoder for its codec" if self.decoder is None else "it is empty"

    def note(self, packet: av.Packet) -> None:
        """Record a packet's time. A container may leave that out, or be wrong about the total."""
        stamp = packet.pts
        if stamp is None:
            stamp = self.end if packet.dts is None else packet.dts
        if packet.is_discard:
            self.hidden.append(len(self.stamps))
        end = stamp + (packet.duration or 1)
        self.end = max(self.end, end) if self.stamps else end
        self.stamps.append(stamp)
        self.keys.append(packet.is_keyframe)

    def measure(self) -> np.ndarray:
        """Each packet's time from the first that is shown; negative for those edited out."""
        times = np.array(self.stamps) * self.tick
        shown = np.delete(times, self.hidden)
        if self.decoder is None or not len(shown):
            raise ItemError(self.problem)
        self.origin = shown.min()
        self.duration = self.end * self.tick - self.origin
        check_duration(self.duration)
        times -= self.origin
        times[self.hidden] = -1
        return times

    def decode(self, packet: av.Packet | None) -> list[Any]:
        """Decode a packet, or drain with None. A damaged one is skipped, as a player would."""
        try:
            return self.decoder.decode(packet)
        except av.FFmpegError as error:
            self.problem = str(error.strerror)
            return []


class VideoTrack(Track):
    def __init__(self, stream: av.VideoStream, sampling: Sampling) -> None:
        super().__init__(stream)
        if self.decoder is not None:
            check_pixels(self.decoder.width, self.decoder.height)
            self.decoder.thread_count = 1  # there is a worker on every core
        self.sampling = sampling
        self.convert = FrameConverter(sampling, float(stream.sample_aspect_ratio or 1))
        self.images: dict[float, np.ndarray] = {}
        self.previous: av.VideoFrame | None = None

    def plan(self) -> None:
        times = self.measure()
        self.runs = plan_runs(times, np.array(self.keys), self.duration, self.sampling)
        self.times, self.wanted = times, {time for run in self.runs for time in run.times}

    def offer(self, number: int, packet: av.Packet) -> None:
        if not self.runs or number < self.runs[0].first:
            return
        # Frames that no other depends on are decoded only if they are wanted themselves.
        self.decoder.skip_frame = "DEFAULT" if self.times[number] in self.wanted else "NONREF"
        packet.pts = self.stamps[number]
        frames = self.decode(packet)
        run = self.runs[0]
        if number == run.last:
            frames += self.decode(None)
        for frame in frames:
            if self.previous is not None and run.times and self._time(frame) > run.times[0] + 1e-9:
                self._keep(self.previous)
                run.times[:] = [time for time in run.times if time >= self._time(frame) - 1e-9]
            self.previous = frame
        if number == run.last:
            if self.previous is not None and run.times:
                self._keep(self.previous)
            self.previous = None
            self.decoder.flush_buffers()
            self.runs.pop(0)

    def _time(self, frame: av.VideoFrame) -> float:
        return (frame.pts or 0) * self.tick - self.origin

    def _keep(self, frame: av.VideoFrame) -> None:
        self.images[max(self._time(frame), 0.0)] = self.convert(frame)

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """The frames' times and pixels."""
        if not self.images:
            raise ItemError(self.problem)
        times = sorted(self.images)
        # A stream may change its size midway, which matters only where the shape is kept.
        times = [time for time in times if self.images[time].shape == self.images[times[0]].shape]
        return np.array(times), np.stack([self.images[time] for time in times])


class AudioTrack(Track):
    def __init__(self, stream: av.AudioStream, rate: int) -> None:
        super().__init__(stream)
        self.rate = rate
        self.frames: list[av.AudioFrame] = []

    def plan(self) -> None:
        times = self.measure()
        slot = self.duration / EXCERPTS
        self.wanted = (np.abs(times % slot - slot / 2) <= EXCERPT_SECONDS / 2).tolist()

    def offer(self, number: int, packet: av.Packet) -> None:
        if self.wanted[number]:
            self.frames += self.decode(packet)

    def _resampled(self) -> Iterator[np.ndarray]:
        def form(frame: av.AudioFrame) -> tuple[str, str, int]:
            return frame.format.name, frame.layout.name, frame.sample_rate

        # One long frame resamples far faster than hundreds of short ones.
        for _, frames in groupby(self.frames, form):
            queue, resampler = av.AudioFifo(), av.AudioResampler("flt", "mono", self.rate)
            with suppress(av.FFmpegError):
                for frame in frames:
                    frame.pts = None
                    queue.write(frame)
                for part in [*resampler.resample(queue.read()), *resampler.resample(None)]:
                    yield part.to_ndarray()[0]

    def result(self) -> np.ndarray | None:
        """The mono waveform, or None for digital silence."""
        self.frames += self.decode(None)
        parts = list(self._resampled())
        seconds = min(self.duration, EXCERPTS * EXCERPT_SECONDS)
        if not parts or sum(map(len, parts)) < 0.25 * (seconds - 0.5) * self.rate:
            raise ItemError(self.problem)
        wave = np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0)
        return wave if np.abs(wave).max() > SILENCE else None
