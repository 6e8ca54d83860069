"""Files that a user names as output: `venue` replaces or deletes only those that it wrote.

Each folder that gets an output has a hidden ledger, with the digest and the name of every file
that was written there. A file that is not in it, or that was edited since, is the user's.
"""

import os
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from venue.common.errors import VenueError
from venue.common.files import PathLike, atomically, file_digest

LEDGER = ".venue-outputs"


def _entry(name: str, content: Path) -> bytes:
    return f"{file_digest(content)} {quote(os.fsencode(name))}".encode()


class _Ledger:
    """A ledger's entries. It only ever grows, so each part of it is read once."""

    def __init__(self, path: Path) -> None:
        self.path, self.entries, self.n_read, self.last = path, set[bytes](), 0, b""

    def has(self, entry: bytes) -> bool:
        with _reading_ledgers, self.path.open("rb") as file:
            file.seek(self.n_read - len(self.last))
            is_another_file = file.readline() != self.last  # or is read for the first time
            if is_another_file:
                self.entries, self.n_read, self.last = set(), file.seek(0), b""
            for line in file:
                self.entries.add(line.rstrip())
                self.n_read, self.last = self.n_read + len(line), line
        return entry in self.entries


_ledger_at, _reading_ledgers = lru_cache(maxsize=8)(_Ledger), threading.Lock()


def is_ours(path: Path) -> bool:
    """Whether `venue` wrote this file, and nobody has changed it since."""
    ledger = path.absolute().with_name(LEDGER)
    return path.is_file() and ledger.is_file() and _ledger_at(ledger).has(_entry(path.name, path))


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if path.is_dir():
        raise VenueError(f"{path} is a folder, and a file is to be written there.")
    status = path.stat()
    is_blank = stat.S_ISREG(status.st_mode) and not status.st_size
    if not (is_blank or is_ours(path)):
        raise VenueError(
            f"{path} would be overwritten, and venue did not write it, or it was edited since. "
            "Choose another output, or move that file away."
        )
    if not status.st_mode & stat.S_IWUSR:
        raise VenueError(f"{path} is write-protected. Choose another output.")


def check_writable(folder: PathLike) -> None:
    """Refuse a folder that could not be made, or in which no file could be."""
    absolute = Path(folder).absolute()
    try:
        nearest = next(one for one in (absolute, *absolute.parents) if os.path.lexists(one))
        if not nearest.is_dir():
            raise VenueError(f"{nearest} is a file, and a folder is needed there.")
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise VenueError(
            f"{folder}: nothing can be written there ({error.strerror}). Choose another output."
        ) from None


def check_ending(output: PathLike, endings: Sequence[str]) -> None:
    """Refuse a file whose name does not say which of these formats to write."""
    if Path(output).suffix.lower() not in endings:
        raise VenueError(f"{output}: give a file whose name ends in one of {', '.join(endings)}.")


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse, before any long work, a file that is an input, is the user's or cannot be written."""
    targets = [Path(os.path.realpath(path)) for path in outputs]
    for folder in dict.fromkeys(target.parent for target in targets):
        check_writable(folder)
    existing = [target for target in targets if target.exists()]
    for name in inputs if existing else ():
        if os.path.exists(name) and any(map(Path(name).samefile, existing)):  # noqa: PTH110
            raise VenueError(
                f"{name} is one of the inputs, and would be overwritten. Choose another output."
            )
    for target in existing:
        _check_replaceable(target)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name that becomes the output `path` once it is written whole."""
    target = Path(os.path.realpath(path))
    with atomically(target) as temporary:
        yield temporary
        _check_replaceable(target)  # it may have been edited while the command ran
        # Noted first, so that a run which is killed leaves no file that it cannot replace.
        with target.with_name(LEDGER).open("ab") as ledger:
            ledger.write(_entry(target.name, temporary) + b"\n")


def write_text(path: PathLike, text: str) -> None:
    """Write an output as UTF-8."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def remove_if_ours(path: Path) -> None:
    """Delete what an earlier run left, which this run's results would contradict."""
    if is_ours(path):
        path.unlink()
