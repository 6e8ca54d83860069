"""Files of tags that lie beside the media. One that is the user's is left as it is."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from venue.common import progress
from venue.common.errors import VenueError, unknown_choice
from venue.common.outputs import is_ours, write_text
from venue.datasets.endings import MEDIA_ENDINGS
from venue.reports import chapters, keywords

log = logging.getLogger(__name__)

XMP, LIGHTROOM, VTT = KINDS = ("xmp", "lightroom", "vtt")


def parse_kinds(given: str | Iterable[str]) -> list[str]:
    """The kinds of sidecar that a user names, as a list or with commas."""
    names = given.split(",") if isinstance(given, str) else given
    kinds = list(dict.fromkeys(name.strip().lower() for name in names if name.strip()))
    for kind in kinds:
        if kind not in KINDS:
            raise unknown_choice("kind of sidecar", kind, KINDS)
    return kinds


def _sidecar_of(media: Path, kind: str) -> Path:
    if kind == LIGHTROOM:
        return media.with_suffix(keywords.ENDING)
    return media.with_name(media.name + (keywords.ENDING if kind == XMP else chapters.ENDING))


def _rivals(media: Path, kind: str) -> list[Path]:
    """A library reads only one of a file's sidecars, so ours must not hide the user's either."""
    names = [_sidecar_of(media, one) for one in ((VTT,) if kind == VTT else (XMP, LIGHTROOM))]
    return names + [name.with_suffix(name.suffix.upper()) for name in names]


def _write(sidecar: Path, kind: str, files: set[Path], rows: pd.DataFrame) -> None:
    text = (chapters.webvtt if kind == VTT else keywords.xmp)(rows)
    if sidecar.is_file() and sidecar.read_bytes() == text.encode():
        return
    for rival in (rival for media in files for rival in _rivals(media, kind)):
        if os.path.lexists(rival) and (rival.is_symlink() or not is_ours(rival)):
            raise VenueError(f"{rival.name} is yours, and is kept")
    if kind == LIGHTROOM and sidecar.exists():
        endings = (form for ending in MEDIA_ENDINGS for form in (ending, ending.upper()))
        for sibling in filter(Path.exists, map(sidecar.with_suffix, endings)):
            if not any(map(sibling.samefile, filter(Path.exists, files))):
                raise VenueError(f"it has the tags of {sibling.name} too. Give both files")
    write_text(sidecar, text)


def write_sidecars(table: pd.DataFrame, paths: Mapping[str, str], kinds: list[str]) -> pd.DataFrame:
    """Write them for the items whose `paths` are given by id. What fails is added to `error`."""
    # Files such as a Live Photo's two share Lightroom's sidecar, which then has the tags of both.
    sharing = defaultdict(list)
    for kind in kinds:
        tagged = chapters.stays_with_chapters(table) if kind == VTT else table[table["label"] != ""]
        for row, item_id in tagged["id"].items():
            if paths.get(item_id):
                sharing[_sidecar_of(Path(paths[item_id]), kind), kind].append(row)
    errors, n_written = table["error"].copy(), 0
    for (sidecar, kind), rows in progress.track(sharing.items(), "Writing sidecars"):
        try:
            files = {Path(paths[item_id]) for item_id in table["id"][rows]}
            _write(sidecar, kind, files, table.loc[rows])
            n_written += 1
        except (VenueError, OSError) as error:
            reason = f"{sidecar.name} was not written: {getattr(error, 'strerror', error)}"
            errors[rows] = ["; ".join(filter(None, [earlier, reason])) for earlier in errors[rows]]
    log.info("Sidecars that are up to date: %d of %d.", n_written, len(sharing))
    return table.assign(error=errors)
