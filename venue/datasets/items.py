"""The item table: one row of text for each clip, photo, sound or caption.

It has the columns in `COLUMNS`, then the user's own. A blank is the empty string. The index is
the row's number in the user's file, and `attrs["source"]` names that file, for error messages.
"""

import json
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from venue.datasets.tables import read_table
from venue.errors import VenueError
from venue.files import PathLike, read_text
from venue.taxonomy import Taxonomy
from venue.taxonomy.readers import TYPO_LIKENESS

log = logging.getLogger(__name__)

COLUMNS = ("id", "path", "caption", "label", "group", "split")
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "val", "validation", "dev"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}
VIDEO_ENDINGS = frozenset(
    ".3g2 .3gp .asf .avi .flv .gif .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .qt .ts "
    ".webm .wmv".split()
)
PHOTO_ENDINGS = frozenset(".avif .bmp .heic .heif .jfif .jpeg .jpg .png .tif .tiff .webp".split())
SOUND_ENDINGS = frozenset(
    ".aac .ac3 .aif .aiff .amr .caf .flac .m4a .mka .mp3 .oga .ogg .opus .wav .wma".split()
)
MEDIA_ENDINGS = VIDEO_ENDINGS | PHOTO_ENDINGS | SOUND_ENDINGS
UNLABELLED = -1
ROUNDED_ID = r"\d(?:[.,]\d+)?[eE]\+\d+"
ROUNDED_PROBLEM = "has been rounded by a spreadsheet. Export it again with that column as text"


def read_manifest(path: PathLike) -> pd.DataFrame:
    """Read a CSV, TSV, JSON Lines or Parquet manifest. Its paths are relative to it."""
    path = Path(path)
    return from_table(read_table(path, ("path", "caption")), str(path), path.parent)


def from_table(table: pd.DataFrame, source: str, folder: Path) -> pd.DataFrame:
    """Check and tidy a table that has a `path` or a `caption` column."""
    columns: dict[str, list[str]] = {}
    for position, header in enumerate(table.columns):
        name = str(header).strip()
        name = name.lower() if name.lower() in COLUMNS else name
        cells = [_as_text(cell) for cell in table.iloc[:, position].tolist()]
        if name in columns:
            raise VenueError(f'{source}: two columns are named "{name}". Rename one.')
        if name or any(cells):
            columns[name or f"column_{position + 1}"] = cells
    if not len(table):
        raise VenueError(f"{source}: there are no items in it.")
    if "path" not in columns and "caption" not in columns:
        raise VenueError(f'{source}: it needs a column "path" or "caption", not {list(columns)}.')
    items = pd.DataFrame(dict.fromkeys(COLUMNS, "") | columns, index=table.index)
    items.attrs["source"] = source

    relative = [_with_slashes(path, folder) for path in items["path"]]
    base = os.path.abspath(folder)  # noqa: PTH100 (pathlib is too slow for millions of rows)
    items["path"] = [path and _locate(path, base) for path in relative]
    defaults = [path or str(row) for path, row in zip(relative, items.index)]
    items["id"] = [given or default for given, default in zip(items["id"], defaults)]
    for column in ("id", "group"):
        _refuse(items, column, items[column].str.fullmatch(ROUNDED_ID), ROUNDED_PROBLEM)
    _refuse(items, "id", items["id"].duplicated(), "is also in an earlier row. Ids must differ")
    split = items["split"].str.lower().map(SPLITS | {"": ""})
    _refuse(items, "split", split.isna(), "is not train, valid or test")
    items["split"] = split
    return items


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def _with_slashes(path: str, folder: Path) -> str:
    return path.replace("\\", "/") if "\\" in path and not (folder / path).exists() else path


def _locate(path: str, base: str) -> str:
    # A URL keeps its form, so that the item's error can say what it is.
    return path if "://" in path else os.path.join(base, path)  # noqa: PTH118


def _refuse(items: pd.DataFrame, column: str, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        position = int(np.argmax(wrong.to_numpy()))
        value = items[column].iloc[position]
        raise VenueError(f'{where(items, position)}: {column} "{value}" {problem}.')


def where(items: pd.DataFrame, position: int) -> str:
    """Where an item stands in the user's file."""
    return f"{items.attrs.get('source', 'items')}, row {items.index[position]}"


def from_files(paths: Sequence[str], ids: Sequence[str], source: str) -> pd.DataFrame:
    """Items for media files."""
    absolute = [_locate(path, str(Path.cwd())) if path else "" for path in paths]
    # A name that is not valid UTF-8 can be opened, but not written to a table as it is.
    ids = [os.fsencode(name).decode(errors="backslashreplace") for name in ids]
    columns = dict.fromkeys(COLUMNS, "") | {"id": ids, "path": absolute}
    items = pd.DataFrame(columns, index=range(1, len(ids) + 1), dtype=object)
    items.attrs["source"] = source
    return items


def read_folder(folder: Path, taxonomy: Taxonomy) -> pd.DataFrame:
    """List the media under a folder. Sub-folders give the label and the split by their names."""
    paths, ids, labels, splits = [], [], [], []
    seen = {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith((".", "__MACOSX")) and (here / name).resolve() not in seen
        ]
        seen.update((here / name).resolve() for name in folders)
        parts = here.relative_to(folder).parts
        label, split = _folder_label(parts, folder, taxonomy)
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in MEDIA_ENDINGS:
                paths.append(str(here / name))
                ids.append("/".join([*parts, name]))
                labels.append(label)
                splits.append(split)
    if not paths:
        raise VenueError(f"{folder}: there is no video, photo or sound file in this folder.")
    labelled = any(taxonomy.matches(label) for label in set(labels))
    items = from_files(paths, ids, str(folder))
    return items.assign(label=labels if labelled else "", split=splits)


def _folder_label(parts: tuple[str, ...], root: Path, taxonomy: Taxonomy) -> tuple[str, str]:
    split = ""
    # "Train" is also a category: it names a split only beside another split's folder.
    if parts and parts[0].lower() in SPLITS:
        siblings = {SPLITS.get(path.name.lower()) for path in root.iterdir()}
        if siblings & {"valid", "test"} or (len(parts) > 1 and taxonomy.matches(parts[1])):
            split, parts = SPLITS[parts[0].lower()], parts[1:]
    for depth in range(len(parts), 0, -1):
        for start in range(depth):
            if taxonomy.matches(label := " > ".join(parts[start:depth])):
                return label, split
        if taxonomy.closest(parts[depth - 1], TYPO_LIKENESS):
            return parts[depth - 1], split
    return (parts[0] if parts else ""), split


def _unquoted(cell: str) -> str:
    """A cell less the quotes that a spreadsheet puts around it. Other quotes are the text's own."""
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell.strip())
    return (quoted[1].replace('""', '"') if quoted else cell).strip()


def add_captions(items: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """Take captions from lines of id, tab, text. A file's bare name serves as an id."""
    captions: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        tab, (key, _, text) = "\t" in line, map(_unquoted, line.partition("\t"))
        if re.fullmatch(ROUNDED_ID, key):
            raise VenueError(f'{path}, line {number}: id "{key}" {ROUNDED_PROBLEM}.')
        if not key:
            continue
        if not tab and " " in key:
            raise VenueError(f"{path}, line {number}: expected an id, a tab, and the caption.")
        if captions.setdefault(key, text) != text:
            raise VenueError(f'{path}, line {number}: id "{key}" already has another caption.')
    keys = [
        next((key for key in (item, Path(item).name, Path(item).stem) if key in captions), None)
        for item in items["id"]
    ]
    used = pd.Series(keys).dropna()
    if used.empty:
        raise VenueError(f'{path}: none of its ids is an item\'s, such as "{items["id"].iloc[0]}".')
    if used.duplicated().any():
        shared = used[used.duplicated()].iloc[0]
        raise VenueError(f'{path}: "{shared}" names two files. Give each its folder and ending.')
    log.info("%s has captions for %d of %d items.", path, len(used), len(items))
    texts = [old if key is None else captions[key] for key, old in zip(keys, items["caption"])]
    return items.assign(caption=texts)


def resolve_labels(items: pd.DataFrame, taxonomy: Taxonomy) -> np.ndarray:
    """Each item's node, or `UNLABELLED`."""
    codes, labels = pd.factorize(items["label"])
    first = np.unique(codes, return_index=True)[1]
    nodes = [
        taxonomy.resolve(label, where(items, position)) if label else UNLABELLED
        for label, position in zip(labels, first)
    ]
    return np.array(nodes, int)[codes]


def possible_modalities(items: pd.DataFrame) -> set[str]:
    """What the items could hold, so that no encoder is fetched for a modality that none has."""
    endings = {"." + path.rpartition(".")[2].lower() for path in items["path"] if path}
    possible = {
        "visual": bool(endings - SOUND_ENDINGS),
        "audio": bool(endings - PHOTO_ENDINGS),
        "text": (items["caption"] != "").any(),
    }
    return {modality for modality, there in possible.items() if there}


def in_split(items: pd.DataFrame, split: str | None) -> np.ndarray:
    """The positions of a split's items, or of all of them."""
    if split is None:
        return np.arange(len(items))
    chosen = np.flatnonzero(items["split"] == SPLITS.get(split.lower(), split))
    if not len(chosen):
        there = ", ".join(sorted(set(items["split"]) - {""})) or "none"
        raise VenueError(
            f'{items.attrs["source"]}: no item is in split "{split}". Its splits: {there}.'
        )
    return chosen
