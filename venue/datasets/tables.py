"""CSV, TSV, JSON Lines and Parquet, read as text and written so that text stays text."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from venue.errors import VenueError
from venue.files import PathLike, read_text, replacing

ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
MAX_TITLE_ROWS = 20
# What a spreadsheet would run as a formula. A signed number is harmless and stays as it is.
FORMULA = r"'*(?![+-]\d+(?:\.\d*)?$)[=+\-@\t\r]"
_GUARD = re.compile(f"^'(?={FORMULA})")


def read_table(path: Path, wanted: Collection[str]) -> pd.DataFrame:
    """Read a table that has one of the `wanted` columns. Its index is the row's number."""
    ending = path.suffix.lower()
    if ending == ".parquet":
        return _read_parquet(path)
    text = read_text(path)
    if ending in (".jsonl", ".ndjson"):
        records = dict(_json_lines(text, path))
        return pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return _read_delimited(text, path, wanted)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        # Nullable types keep a 19-digit id exact beside a blank one.
        table = pd.read_parquet(path, dtype_backend="pyarrow")
    except (ValueError, OSError) as error:
        raise VenueError(f"{path}: not a readable Parquet file: {error}") from None
    table = table.reset_index(drop=table.index.names == [None])
    return table.set_axis(range(1, len(table) + 1))


def _json_lines(text: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise VenueError(f"{path}, row {number}: not valid JSON: {error}.") from None
        if not isinstance(record, dict):
            raise VenueError(f'{path}, row {number}: expected an object, as {{"path": "a.mp4"}}.')
        yield number, record


def _find_header(text: str, path: Path, wanted: Collection[str]) -> tuple[int, str]:
    """The number of lines above the header, and the delimiter that the header uses."""
    for position, line in enumerate(text.split("\n", MAX_TITLE_ROWS)[:MAX_TITLE_ROWS]):
        # The likeliest delimiter goes first, which settles a header of one column.
        for delimiter in "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if any(cell.strip().lower() in wanted for cell in cells):
                return position, delimiter
    names = " or ".join(f'"{name}"' for name in wanted)
    first = text.strip().partition("\n")[0][:80]
    raise VenueError(f"{path}: no header row has a column {names}. The file starts: {first!r}.")


def _read_delimited(text: str, path: Path, wanted: Collection[str]) -> pd.DataFrame:
    csv.field_size_limit(2**31 - 1)  # an overlong cell costs its item, not the whole file
    above, delimiter = _find_header(text, path, wanted)
    body = io.StringIO(text.split("\n", above)[-1])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    number = above
    try:
        for number, cells in enumerate(reader, above + 1):
            if "".join(cells).strip():
                rows[number] = [_GUARD.sub("", cell) if "'" in cell else cell for cell in cells]
    except csv.Error as error:
        raise VenueError(
            f"{path}, row {number + 1}: a quotation mark is out of place ({error}). "
            "Put the whole cell in quotes, and double each quote inside it."
        ) from None
    header = rows.pop(above + 1)
    for number, cells in rows.items():
        if "".join(cells[len(header) :]).strip():
            raise VenueError(
                f"{path}, row {number}: {len(cells)} cells under {len(header)} headers. "
                f"Put a cell that holds {delimiter!r} in quotes."
            )
        rows[number] = cells[: len(header)] + [""] * (len(header) - len(cells))
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table in the format that the file's ending names."""
    ending = Path(path).suffix.lower()
    if ending not in ENDINGS:
        raise VenueError(f"{path}: the name must end in one of {', '.join(ENDINGS)}.")
    with replacing(path) as temporary:
        if ending == ".parquet":
            table.to_parquet(temporary, index=False)
        elif ending in (".jsonl", ".ndjson"):
            table.to_json(temporary, orient="records", lines=True, force_ascii=False)
        else:
            guarded = table.apply(_guard).set_axis(_guard(table.columns.to_series()), axis=1)
            delimiter = "\t" if ending == ".tsv" else ","
            guarded.to_csv(temporary, index=False, sep=delimiter, quoting=csv.QUOTE_NONNUMERIC)


def _guard(column: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run. `read_table` takes it off."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.fillna("").astype(object)
    return text.mask(text.str.match(FORMULA).astype(bool), "'" + text)
