"""The two HDF5 layouts in which the Vine features were released."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401 (registers Blosc, the filter that PyTables users reach for)
import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.common.files import PathLike
from venue.common.outputs import replacing
from venue.common.rows import Rows
from venue.datasets.dataset import ARRAYS, MODALITIES, Dataset
from venue.datasets.features import refuse_extreme
from venue.datasets.hdf5 import open_for_reading, read_rows
from venue.datasets.items import COLUMNS, UNLABELLED, where
from venue.taxonomy import Taxonomy, foursquare, venue188
from venue.taxonomy.tree import Entry

ENDINGS = (".h5", ".hdf5", ".hdf")
VISUAL_WIDTHS, AUDIO_WIDTH, TEXT_WIDTH = (4096, 2048, 512), 200, 100
# The arrays of features, labels and ids for each split, and for a file with no split.
LAYOUTS = {
    **{split: (f"X_{split}", f"y_{split}", f"id_{split}") for split in ("train", "valid", "test")},
    "": ("features", "labels", "ids"),
}


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        with open_for_reading(path) as file:
            yield file
    except OSError as error:
        raise VenueError(f"{path}: not a readable HDF5 file: {error}") from None


class VineFile(Dataset):
    """A Vine `.h5`. A block that is all zero or has a NaN is a missing view.

    Unless `needs_labels`, labels that cannot be named are left blank.
    """

    def __init__(
        self, path: PathLike, label_base: int | None = None, needs_labels: bool = True
    ) -> None:
        self.path, taxonomy = Path(path).absolute(), foursquare()
        with _open(self.path) as file:
            splits = [split for split, names in LAYOUTS.items() if names[0] in file]
            if not splits:
                raise VenueError(
                    f'{path}: expected "features" and "labels", or "X_train" and "y_train"; '
                    f"it holds {sorted(file)}."
                )
            splits = [split for split in splits if split] or splits
            self._arrays = [LAYOUTS[split][0] for split in splits]
            widths = _read_widths(file, self._arrays, path)
            tables = [_read_items(file, split, path) for split in splits]
            names = (
                list(file["label_names"].asstr("utf-8")) if "label_names" in file else venue188()
            )
            base = file.attrs.get("label_base") if label_base is None else label_base
            start = hashlib.sha256(file[self._arrays[0]][:8].tobytes()).hexdigest()[:8]
            if "taxonomy" in file:
                entries = json.loads(file["taxonomy"][()])
                taxonomy = Taxonomy.from_entries(Entry(*entry) for entry in entries)

        self._starts = np.cumsum([0, *map(len, tables)])
        items = pd.concat(tables, ignore_index=True)
        if not len(items):
            raise VenueError(f"{path}: there are no items in it.")
        numbers, named = items.index.astype(str), items["id"] != ""
        items["_mark"] = items["id"].where(named, start + ":" + numbers)
        items["id"] = items["id"].where(named, numbers)
        if (repeated := items["id"].duplicated().to_numpy()).any():
            position = int(repeated.argmax())
            raise VenueError(
                f'{where(str(path), items, position)}: id "{items["id"][position]}" is also in '
                "an earlier row. Ids must differ: remove the repeat, or delete the id arrays."
            )
        try:
            items["label"] = _name_labels(items, names, base, str(path))
        except VenueError:
            if needs_labels:
                raise
            items["label"] = ""
        encoders = {name: {"name": ARRAYS, "views": {name: n}} for name, n in widths.items()}
        super().__init__(str(path), items, taxonomy, encoders)
        ends = np.cumsum(list(widths.values()))
        self._columns = {name: slice(end - widths[name], end) for name, end in zip(widths, ends)}

    def rows(self, modalities: Sequence[str]) -> Rows:
        path, arrays, starts, columns = self.path, self._arrays, self._starts, self._columns
        name = self.name

        def fetch(index: np.ndarray) -> np.ndarray:
            owner = np.searchsorted(starts, index, side="right") - 1
            with _open(path) as file:
                parts = [
                    read_rows(file[arrays[part]], index[owner == part] - starts[part])
                    for part in np.unique(owner)
                ]
            matrix = parts[0]
            if len(parts) > 1:
                matrix = np.concatenate(parts)[np.argsort(np.argsort(owner, kind="stable"))]
            for block in (matrix[:, columns[modality]] for modality in modalities):
                # Few rows start with a zero in every one of 16 columns; only those are read whole.
                suspects = np.flatnonzero(~block[:, :16].any(axis=1))
                block[suspects[~block[suspects].any(axis=1)]] = np.nan
            refuse_extreme(matrix, index, name)
            if list(modalities) == list(columns):
                return matrix
            if len(modalities) == 1:
                return matrix[:, columns[modalities[0]]]
            return np.hstack([matrix[:, columns[modality]] for modality in modalities])

        width = sum(map(self.width, modalities))
        return Rows(fetch, np.arange(len(self.items)), width, self.cluster)


def _read_widths(file: h5py.File, arrays: list[str], path: PathLike) -> dict[str, int]:
    allowed = [dict(zip(MODALITIES, (visual, AUDIO_WIDTH, TEXT_WIDTH))) for visual in VISUAL_WIDTHS]
    if "views" in file.attrs:
        allowed = [json.loads(file.attrs["views"])]
    for name in arrays:
        shape = getattr(file[name], "shape", ())
        fitting = [widths for widths in allowed if shape[1:] == (sum(widths.values()),)]
        if not fitting:
            expected = " or ".join(str(sum(widths.values())) for widths in allowed)
            raise VenueError(
                f'{path}: "{name}" has shape {shape}, and should have {expected} columns (visual, '
                'then audio, then text). For other widths, give the file an attribute "views", '
                'such as {"visual": 768, "text": 384}.'
            )
        allowed = fitting
    return allowed[0]


def _read_items(file: h5py.File, split: str, path: PathLike) -> pd.DataFrame:
    features, labels, ids = LAYOUTS[split]
    n_items = len(file[features])

    def column(name: str) -> np.ndarray:
        values = file[name][()]
        if values.shape not in ((n_items,), (n_items, 1)):
            raise VenueError(
                f'{path}: "{name}" has shape {values.shape}; expected one value for each of the '
                f'{n_items} rows of "{features}".'
            )
        return values.reshape(n_items)

    def text(name: str) -> np.ndarray:
        values = column(name)
        if values.dtype.kind == "f":
            if n_items and np.abs(values).max() > 2.0 ** (np.finfo(values.dtype).nmant + 1):
                raise VenueError(
                    f'{path}: "{name}" is stored as floats, which have rounded its long ids. '
                    "Store them as integers or text, or delete that array to use row numbers."
                )
            values = values.astype(np.int64)
        return (
            file[name].asstr("utf-8")[()].ravel()
            if values.dtype.kind in "SO"
            else values.astype(str)
        )

    items = pd.DataFrame(dict.fromkeys(COLUMNS, ""), index=range(n_items)).assign(split=split)
    items["label"] = column(labels) if labels in file else np.nan
    for name, array in (("id", ids), ("group", f"group_{split}" if split else "groups")):
        if array in file:
            items[name] = text(array)
    return items


def _name_labels(
    items: pd.DataFrame, names: Sequence[str], base: int | None, source: str
) -> np.ndarray:
    numbers = pd.to_numeric(items["label"], errors="coerce").to_numpy(float)
    known = items["label"].notna().to_numpy() & (numbers != UNLABELLED)
    if base is None and known.any():
        if (numbers == 0).any() or (numbers == len(names)).any():
            base = 0 if (numbers == 0).any() else 1
        elif np.isin(numbers[known], range(len(names))).all():
            raise VenueError(
                f"{source}: the labels run from {numbers[known].min():.0f} to "
                f"{numbers[known].max():.0f}, so they could count from 0 or from 1. "
                "Say which with --label-base."
            )
    base = int(base or 0)
    wrong = known & ~np.isin(numbers - base, range(len(names)))
    if wrong.any():
        position = int(wrong.argmax())
        raise VenueError(
            f"{where(source, items, position)}: label {items['label'][position]} is not a whole "
            f"number from {base} to {base + len(names) - 1}."
        )
    return np.array([*names, ""], object)[np.where(known, numbers - base, -1).astype(int)]


def write_vine(
    path: PathLike,
    rows: Rows,
    widths: dict[str, int],
    items: pd.DataFrame,
    nodes: np.ndarray,
    taxonomy: Taxonomy,
) -> None:
    """Write features in the split layout if every item has a split, and otherwise in the raw one.

    Labels count from 0 in the Vine list, or in the array `label_names` if some label is not on
    that list. As in the released files, a missing view is a block of zeros.
    """
    labels = np.array([*taxonomy.labels, ""], object)[nodes]
    used = sorted(set(labels) - {""})
    names = venue188() if set(used) <= set(venue188()) else used
    numbers = pd.Index(names).get_indexer(labels)
    split = items["split"].to_numpy() if (items["split"] != "").all() else np.full(len(items), "")

    with replacing(path) as temporary, h5py.File(temporary, "w") as file:
        file.attrs.update(label_base=0, views=json.dumps(widths))
        file["label_names"] = _fixed_width(names)
        file["taxonomy"] = np.bytes_(json.dumps(taxonomy.entries()))
        for name in np.unique(split):
            chosen = np.flatnonzero(split == name)
            features, label_array, ids = LAYOUTS[name]
            file[label_array] = numbers[chosen]
            file[ids] = _fixed_width(items["id"].iloc[chosen])
            file[f"group_{name}" if name else "groups"] = _fixed_width(items["group"].iloc[chosen])
            array = file.create_dataset(features, (len(chosen), rows.width), np.float32)
            for part, chunk in rows[chosen].chunks():
                array[part] = np.nan_to_num(chunk)


def _fixed_width(texts: Sequence[str]) -> np.ndarray:
    """PyTables cannot read variable-length strings."""
    return np.array([text.encode() for text in texts], "S")
