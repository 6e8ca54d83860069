"""The cache of features that were extracted on demand."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from venue.errors import VenueError

DEFAULT_CAP_GB = 20.0
# Only files of these shapes are ever deleted, whatever else shares the folder.
_OWN = (
    "features/*-*/*.h5",
    "features/*-*/index.hdf5",
    "features/ocr-*/*.txt",
    "features/*-*/.*.partial",
)


def cache_folder() -> Path:
    """`VENUE_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("VENUE_CACHE") or user_cache_path("venue")).expanduser().absolute()


def features_folder() -> str:
    """The root of the cached shards, which only their owner can read."""
    folder = cache_folder() / "features"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return str(folder)


def cap_bytes() -> float:
    """`VENUE_CACHE_GB`, in bytes."""
    value = os.environ.get("VENUE_CACHE_GB") or DEFAULT_CAP_GB
    try:
        return float(value) * 1e9
    except ValueError:
        raise VenueError(f'VENUE_CACHE_GB is "{value}". Give a number, such as 20.') from None


def cached_files() -> dict[Path, os.stat_result]:
    """Every file in the cache, least recently used first."""
    files = {}
    for path in (path for pattern in _OWN for path in cache_folder().glob(pattern)):
        with suppress(FileNotFoundError):  # another run may be trimming too
            files[path] = path.stat()
    return dict(sorted(files.items(), key=lambda entry: entry[1].st_mtime))


def trim(cap: float, in_use: Collection[str] = ()) -> None:
    """Delete the least recently used files until the cache fits, sparing those in use."""
    spared = set(map(Path, in_use))
    for path in spared:
        with suppress(OSError):
            os.utime(path)
    files = cached_files()
    excess = sum(status.st_size for status in files.values()) - cap
    for path, status in files.items():
        if excess > 0 and path not in spared:
            path.unlink(missing_ok=True)
            excess -= status.st_size
