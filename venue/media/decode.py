"""Reading the picture and the sound of one local file, in one process."""

import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from venue.errors import ItemError
from venue.media.pictures import is_photo, read_photo
from venue.media.sampling import MAX_PIXELS, Sampling, check_duration
from venue.media.tracks import AudioTrack, VideoTrack

# Self-contained formats only. Playlists and scripts (hls, concat, dash) would open other files.
OPEN_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,asf,ogg,gif,mxf,"
    "mp3,wav,w64,flac,aac,ac3,eac3,aiff,amr,caf",
}
# Up to this size a file's packets stay in memory between noting and decoding them.
HOLD_BYTES = 64 << 20
# PyAV 18 refuses a file whose tags are not UTF-8 unless told otherwise; 19 has no such option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_WORDS = {"visual": "picture", "audio": "sound"}


@dataclass
class Media:
    """What a file holds. A modality that is None and has no error is simply not in the file."""

    frames: np.ndarray | None = None
    times: np.ndarray = field(default_factory=lambda: np.zeros(1))
    duration: float = 0.0
    sound: np.ndarray | None = None
    errors: dict[str, str] = field(default_factory=dict)


def decode(path: str, sampling: Sampling | None, rate: int | None) -> Media:
    """Read frames (n_frames, height, width, 3) if `sampling` is given, and mono sound at `rate`.

    Raises `ItemError` if the file cannot be read at all.
    """
    if "://" in path:
        raise ItemError("a URL is not followed; download the file and give its path")
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise ItemError("not a regular file")
        if not status.st_size:
            raise ItemError("the file is empty")
        if is_photo(path):
            return Media(read_photo(path, sampling)[None] if sampling else None)
        return _decode_clip(path, sampling, rate, hold=status.st_size <= HOLD_BYTES)
    except av.FFmpegError as error:
        raise ItemError(f"not a media file, or a damaged one ({error.strerror})") from None
    except OSError as error:
        raise ItemError(str(error.strerror).lower()) from None


def _open(path: str) -> InputContainer:
    return av.open(
        f"file:{path}",
        container_options=OPEN_OPTIONS,
        options={"max_pixels": str(MAX_PIXELS)},
        **_LENIENT_TAGS,
    )


def _packets(container: InputContainer, streams: list[int]) -> Iterator[tuple[int, av.Packet]]:
    # Damage further on does not spoil the packets before it.
    with suppress(av.FFmpegError):
        for packet in container.demux([container.streams[index] for index in streams]):
            if packet.size:
                yield packet.stream_index, packet


def _decode_clip(path: str, sampling: Sampling | None, rate: int | None, hold: bool) -> Media:
    media = Media()
    tracks: dict[int, VideoTrack | AudioTrack] = {}

    @contextmanager
    def blaming(index: int) -> Iterator[VideoTrack | AudioTrack]:
        try:
            yield tracks[index]
        except ItemError as error:
            modality = "visual" if isinstance(tracks.pop(index), VideoTrack) else "audio"
            media.errors[modality] = f"the {_WORDS[modality]} cannot be decoded ({error})"

    with _open(path) as container:
        check_duration((container.duration or 0) / av.time_base)
        cover = av.stream.Disposition.attached_pic
        videos = [stream for stream in container.streams.video if not stream.disposition & cover]
        if not videos and not container.streams.audio:
            raise ItemError("the file has neither picture nor sound")
        if sampling and videos:
            best = container.streams.best("video")
            video = next((stream for stream in videos if stream is best), videos[0])
            tracks[video.index] = VideoTrack(video, sampling)
        if rate and container.streams.audio:
            audio = next((s for s in container.streams.audio if s.codec_context), None)
            audio = audio or container.streams.audio[0]
            tracks[audio.index] = AudioTrack(audio, rate)
        if not tracks:
            return media

        held = []
        for index, packet in _packets(container, list(tracks)):
            tracks[index].note(packet)
            if hold:
                held.append((index, packet))
        for index in list(tracks):
            with blaming(index) as track:
                track.plan()
        if container.format.name.startswith("mov"):
            _check_whole(list(tracks.values()))

        seen: Counter[int] = Counter()
        for index, packet in held if hold or not tracks else _read_again(path, list(tracks)):
            if index in tracks:
                tracks[index].offer(seen[index], packet)
                seen[index] += 1
        for index in list(tracks):
            with blaming(index) as track:
                if isinstance(track, VideoTrack):
                    media.times, media.frames = track.result()
                    media.duration = track.duration
                else:
                    media.sound = track.result()
    return media


def _read_again(path: str, streams: list[int]) -> Iterator[tuple[int, av.Packet]]:
    with _open(path) as container:
        yield from _packets(container, streams)


def _check_whole(tracks: list[VideoTrack | AudioTrack]) -> None:
    """An MP4's header gives its true length, so a download that broke off can be told."""
    for track in tracks:
        declared = (track.stream.duration or 0) * track.tick
        if len(track.stamps) < track.stream.frames and track.duration < 0.9 * declared - 0.2:
            raise ItemError(f"the file is cut short: {track.duration:.1f} of {declared:.1f} s")
