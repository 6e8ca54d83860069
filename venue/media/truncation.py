"""Telling a clip that broke off from one that is short.

A duration alone proves little: FFmpeg guesses it for some formats, and a last frame or a subtitle
may outlast the packets. So each format is judged by what its own structure promises.
"""

from collections.abc import Callable, Sequence
from typing import BinaryIO, Literal

import av
from av.container import InputContainer

from venue.common.errors import ItemError
from venue.media.containers import format_of
from venue.media.source import read_at, size_of
from venue.media.tracks import Track

# A clip that holds this share of its declared length is used.
ENOUGH = 0.9
SLACK_SECONDS = 0.2
# A writer that cannot go back to its header leaves a size near 2³¹ or 2³² in it.
_UNKNOWN_SIZES = (range(0x7F00_0000, 0x8000_1000), range(0xFFFF_0000, 1 << 32))
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_TS_SYNC = 0x47


def check_whole(file: BinaryIO, container: InputContainer, tracks: Sequence[Track]) -> None:
    """Refuse a clip that is cut short. All the packets of `tracks` have been noted."""
    name = format_of(container)
    if name == "mov":
        _check_mp4(file, tracks)
    elif name in _DECLARED_BYTES:
        held, declared = size_of(file), _DECLARED_BYTES[name](file)
        if held < ENOUGH * declared:
            raise ItemError(f"the file is cut short: {held:,} of {declared:,} bytes")
    elif name in _ENDS_MIDWAY:
        if _ENDS_MIDWAY[name](file):
            raise ItemError("the file is cut short: it ends in the middle of a packet")
    elif tracks and _duration_is_binding(name, file, tracks[0]):
        held_seconds = max(track.timeline.end for track in tracks)
        _check_seconds(held_seconds, (container.duration or 0) / av.time_base)


def _check_seconds(held: float, declared: float) -> None:
    if held < ENOUGH * declared - SLACK_SECONDS:
        raise ItemError(f"the file is cut short: {held:.1f} of {declared:.1f} s")


def _check_mp4(file: BinaryIO, tracks: Sequence[Track]) -> None:
    is_fragmented, ends_midway = _walk_boxes(file)
    for track in tracks:
        timeline = track.timeline
        declared = (track.stream.duration or 0) * timeline.tick
        if is_fragmented:  # its duration may count from zero, wherever its first fragment starts
            _check_seconds(max(timeline.duration, timeline.end), declared)
        elif len(timeline.stamps) < track.stream.frames:
            _check_seconds(timeline.duration, declared)
    if is_fragmented and ends_midway:  # nothing says how many fragments were to follow
        raise ItemError("the file is cut short: it ends in the middle of a fragment")


def _walk_boxes(file: BinaryIO) -> tuple[bool, bool]:
    """Whether an MP4 has fragments, and whether its last box of media lacks its end."""
    position, size, is_fragmented = 0, size_of(file), False
    while position + 8 <= size:
        header = read_at(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        is_fragmented |= kind == b"moof"
        if length < 8:
            break
        position += length
        if position > size:  # cameras append data that is no box at all
            return is_fragmented, kind in (b"moof", b"mdat")
    return is_fragmented, False


def _duration_is_binding(name: str, file: BinaryIO, track: Track) -> bool:
    """Whether packets that end before the declared duration mean that some are missing."""
    if name == "matroska":
        return _matroska_bytes(file) > size_of(file)
    if name == "flv":
        return _flv_ends_midway(file)
    if name == "mp3":  # without a frame that counts the others, the duration is a guess
        first = track.timeline.first_byte
        before = read_at(file, first - 1500, min(first, 1500))
        return any(mark in before for mark in (b"Xing", b"Info", b"VBRI"))
    return name in ("flac", "mxf")


def _matroska_bytes(file: BinaryIO) -> int:
    """Where the segment ends, or 0 for a live recording, which does not say."""
    header = read_at(file, 0, 1024)
    before, _, after = header.partition(_MATROSKA_SEGMENT)
    if not after:
        return 0
    # The leading zeros of a size give its width, and all ones mean that it is unknown.
    width = 9 - after[0].bit_length()
    ones = (1 << 7 * width) - 1
    length = int.from_bytes(after[:width]) & ones
    return 0 if length == ones else len(before) + len(_MATROSKA_SEGMENT) + width + length


def _flv_ends_midway(file: BinaryIO) -> bool:
    """Every tag is followed by its length, which is that of its data and 11 bytes of header."""
    end = size_of(file) - 4
    length = int.from_bytes(read_at(file, end, 4))
    return length > end or int.from_bytes(read_at(file, end - length + 1, 3)) != length - 11


def _chunk_bytes(file: BinaryIO) -> int:
    """The length of the one chunk that a WAV, AVI or AIFF file is, or 0 if it is not given."""
    header = read_at(file, 0, 8)
    order: Literal["little", "big"] = "little" if header[:4] == b"RIFF" else "big"
    length = int.from_bytes(header[4:], order)
    is_unknown = any(length in sizes for sizes in _UNKNOWN_SIZES)
    return 0 if is_unknown or header[:4] not in (b"RIFF", b"RIFX", b"FORM") else length + 8


def _wave64_bytes(file: BinaryIO) -> int:
    """The length that a Wave64 file gives itself; −1 if it is not given."""
    return int.from_bytes(read_at(file, 16, 8), "little", signed=True)


def _asf_bytes(file: BinaryIO) -> int:
    """The length that a WMV or WMA file gives itself, or 0 for a live recording."""
    properties = read_at(file, 0, 1 << 16).partition(_ASF_FILE_PROPERTIES)[2]
    is_live = int.from_bytes(properties[72:76], "little") & 1
    return 0 if is_live else int.from_bytes(properties[24:32], "little")


def _ts_ends_midway(file: BinaryIO) -> bool:
    """Packets have one of three lengths, and each has a sync byte at the same place."""
    tail = read_at(file, size_of(file) - 2048, 2048)

    def in_step(from_end: int, stride: int) -> bool:
        return set(tail[-from_end::-stride]) == {_TS_SYNC}

    # For each length, how far the sync byte lies from the end of a whole packet.
    layouts = {188: 188, 192: 188, 204: 204}
    if any(in_step(from_end, stride) for stride, from_end in layouts.items()):
        return False
    return any(in_step(from_end, stride) for stride in layouts for from_end in range(1, stride + 1))


def _ogg_ends_midway(file: BinaryIO) -> bool:
    """A page has 27 bytes of header, the last of which counts the lengths that follow it."""
    longest = 27 + 255 + 255 * 255
    tail = read_at(file, size_of(file) - longest, longest)
    _, mark, rest = tail.rpartition(b"OggS\0")
    page = mark + rest
    if len(page) < 27:
        return True
    return bool(mark) and len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


_DECLARED_BYTES: dict[str, Callable[[BinaryIO], int]] = {
    "wav": _chunk_bytes,
    "avi": _chunk_bytes,
    "aiff": _chunk_bytes,
    "w64": _wave64_bytes,
    "asf": _asf_bytes,
}
_ENDS_MIDWAY: dict[str, Callable[[BinaryIO], bool]] = {
    "mpegts": _ts_ends_midway,
    "ogg": _ogg_ends_midway,
}
