"""Opening a media file so that a fault of the machine is never taken for a fault of the file."""

import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from venue.common.errors import ItemError, PassingError

OUT_OF_MEMORY = "there was not enough memory to decode it"
_FURTHEST = 2**63 - 1


class _WatchedFile(io.RawIOBase):
    """A file that remembers a failed read, and shows its reader the end of the file instead.

    What a decoder raises cannot be trusted: FFmpeg takes some failed reads for the end, and
    reports some damage as an I/O error. There is no `fileno`, so no library can read around this.
    """

    def __init__(self, file: io.FileIO, size: int) -> None:
        self.file, self.size, self.position = file, size, 0
        self.name = file.name  # its ending helps FFmpeg to tell formats that have no header
        self.failure: OSError | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Go anywhere, even where a damaged header points and the system would refuse."""
        start = {io.SEEK_SET: 0, io.SEEK_CUR: self.position, io.SEEK_END: self.size}[whence]
        self.position = min(max(start + offset, 0), _FURTHEST)
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.failure or self.position >= self.size:
            return 0
        try:
            self.file.seek(self.position)
            count = self.file.readinto(buffer) or 0
        except OSError as error:
            self.failure = error
            return 0
        self.position += count
        return count


@contextmanager
def open_source(path: str) -> Iterator[BinaryIO]:
    """A local file. A failed read ends the block in `PassingError`, whatever else came of it."""
    watched = _open_regular(path)
    with watched.file:
        try:
            yield io.BufferedReader(watched)
        except MemoryError:  # FFmpeg's is one too
            raise PassingError(OUT_OF_MEMORY) from None
        finally:
            if watched.failure:
                raise _passing(watched.failure) from None


def _open_regular(path: str) -> _WatchedFile:
    if "://" in path:
        raise ItemError("a URL is not followed; download the file and give its path")
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise ItemError("not a regular file")
        if not status.st_size:
            raise ItemError("the file is empty")
        return _WatchedFile(io.FileIO(path), status.st_size)
    except OSError as error:
        raise _passing(error) from None


def _passing(error: OSError) -> PassingError:
    return PassingError((error.strerror or str(error)).lower())


def size_of(file: BinaryIO) -> int:
    """The length of a file in bytes. Its position stays, since FFmpeg may be reading it."""
    position = file.tell()
    size = file.seek(0, io.SEEK_END)
    file.seek(position)
    return size


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    """Up to `count` bytes from `position`."""
    file.seek(max(position, 0))
    return file.read(count)
