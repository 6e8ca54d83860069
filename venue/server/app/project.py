"""A project's SQLite file: every decision that was made about a label, in order."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from venue.common.errors import VenueError
from venue.common.outputs import check_writable

FILE, FORMAT_VERSION = "labels.sqlite", 1
APPLICATION_ID = int.from_bytes(b"venu")
BUSY_SECONDS = 30
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS decisions (
    number INTEGER PRIMARY KEY,
    action INTEGER NOT NULL,     -- shared by the decisions that were made together
    time REAL NOT NULL,          -- in seconds since 1970
    item TEXT NOT NULL,          -- a digest of the item's path, or else of its caption
    id TEXT NOT NULL,
    content TEXT NOT NULL,       -- a digest of the file, if that had been read
    label TEXT NOT NULL,         -- a category's path; blank where the label was removed
    previous TEXT NOT NULL,
    file_label TEXT NOT NULL     -- what the manifest said at the time
);
CREATE INDEX IF NOT EXISTS by_action ON decisions (action);
CREATE INDEX IF NOT EXISTS by_item ON decisions (item);
CREATE TABLE IF NOT EXISTS categories (path TEXT PRIMARY KEY);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Decision(NamedTuple):
    """A row of `decisions`. The file fills in the last three."""

    item: str
    id: str
    content: str
    label: str
    previous: str
    file_label: str
    number: int = 0
    action: int = 0
    time: float = 0.0


class Project:
    """Rows are only ever added, and are on the disk when `record` returns."""

    def __init__(self, folder: Path) -> None:
        check_writable(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self.lock = folder / FILE, threading.RLock()
        with self._reporting():
            self.database = sqlite3.connect(
                self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._check_format()
            self.database.execute("PRAGMA synchronous = FULL")
            self.database.executescript(_SCHEMA)

    def _check_format(self) -> None:
        owner, version, n_changes = (
            self.database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if n_changes and owner != APPLICATION_ID:
            raise VenueError(f"{self.path} is not venue's. Choose another --project.")
        if version > FORMAT_VERSION:
            raise VenueError(f"{self.path} has format version {version}. Upgrade venue.")

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except sqlite3.Error as error:
            raise VenueError(f"{self.path}: {error}.") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other thread or server writes during this block, and all of it is kept or none."""
        with self._reporting(), self.database:
            self.database.execute("BEGIN IMMEDIATE")
            yield

    def record(self, decisions: Iterable[Decision]) -> int:
        """Add decisions as one action, within a transaction, and return its number."""
        last = self.database.execute("SELECT coalesce(max(action), 0) FROM decisions").fetchone()
        action, now = last[0] + 1, time.time()
        rows = (one._replace(action=action, time=now)._asdict() for one in decisions)
        names = [name for name in Decision._fields if name != "number"]
        values = ", ".join(f":{name}" for name in names)
        self.database.executemany(
            f"INSERT INTO decisions ({', '.join(names)}) VALUES ({values})", rows
        )
        return int(action)

    def _decisions(self, condition: str, value: object) -> list[Decision]:
        query = f"SELECT {', '.join(Decision._fields)} FROM decisions WHERE {condition}"
        with self._reporting():
            return list(
                map(Decision._make, self.database.execute(f"{query} ORDER BY number", [value]))
            )

    def after(self, number: int) -> list[Decision]:
        """The decisions that followed one."""
        return self._decisions("number > ?", number)

    def of_action(self, action: int) -> list[Decision]:
        """The decisions that were made together."""
        return self._decisions("action = ?", action)

    def of_item(self, item: str) -> list[Decision]:
        """An item's history."""
        return self._decisions("item = ?", item)

    def categories(self) -> list[str]:
        """The paths of the user's own categories, in the order of their making."""
        with self._reporting():
            rows = self.database.execute("SELECT path FROM categories ORDER BY rowid")
            return [path for (path,) in rows]

    def add_category(self, path: str) -> None:
        """Keep a category of the user's own."""
        with self._reporting():
            self.database.execute("INSERT OR IGNORE INTO categories VALUES (?)", [path])

    def close(self) -> None:
        """Close the file."""
        with self.lock:
            self.database.close()
