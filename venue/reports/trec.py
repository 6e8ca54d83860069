"""Search results as a TREC run."""

from urllib.parse import quote

import pandas as pd

from venue.common.files import PathLike
from venue.common.outputs import write_text

ENDINGS = (".trec", ".run")


def _field(text: str) -> str:
    """Fields are parted by spaces, so those within one are percent-encoded."""
    return "".join(quote(char) if char.isspace() or char == "%" else char for char in text)


def write_trec(table: pd.DataFrame, topic: str, path: PathLike) -> None:
    """Write one line for each item. A run ranks whole items, so only its best moment counts."""
    best = table.drop_duplicates("id")
    lines = (
        f"{_field(topic)} Q0 {_field(item_id)} {rank} {score:.6f} venue\n"
        for rank, (item_id, score) in enumerate(zip(best["id"], best["score"]), 1)
    )
    write_text(path, "".join(lines))
