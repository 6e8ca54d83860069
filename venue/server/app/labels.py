"""Each item's label: the manifest's, or that of a newer decision in the project."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from venue.common.errors import VenueError
from venue.datasets.items import UNLABELLED
from venue.datasets.source import Source
from venue.reports.manifest import item_keys
from venue.reports.pages import legible
from venue.server.app.categories import NONE, Categories
from venue.server.app.project import Decision, Project


class Labels:
    """`codes` follows the project's file, also where another server writes to it."""

    def __init__(self, source: Source, categories: Categories, project: Project) -> None:
        self.categories, self.project = categories, project
        self.ids = source.items["id"].to_numpy()
        items, name = source.items, source.manifest or source.name
        self.keys = item_keys(items, name)
        self.position_of = {key: position for position, key in enumerate(self.keys)}
        # A row's key changes once another is like it. The first of them keeps what was decided.
        subjects = items["path"].where(items["path"] != "", items["caption"])
        firsts = np.flatnonzero(subjects.duplicated(keep=False) & ~subjects.duplicated())
        self.position_of |= zip(item_keys(items.iloc[firsts], name), firsts.tolist())
        self.contents = np.full(len(self.keys), "", object)
        """The digest of each item's file, once that has been read."""
        self.in_file = np.where(source.nodes == UNLABELLED, NONE, source.nodes)
        self.codes = self.in_file.copy()
        self.latest: dict[str, Decision] = {}
        self.revision = 0
        """The number of the last decision that has been taken in."""
        self.catch_up()
        if Path(source.manifest).is_file():
            self._take_edits(Path(source.manifest).stat().st_mtime)

    def catch_up(self) -> None:
        """Take in the categories and the decisions that have been added to the file."""
        with self.project.lock:
            for path in self.project.categories():
                self.categories.add(path)
            for decision in self.project.after(self.revision):
                self.latest[decision.item] = decision
                if (position := self.position_of.get(decision.item)) is not None:
                    self.codes[position] = self.categories.add(decision.label)
                self.revision = decision.number

    def _take_edits(self, modified: float) -> None:
        """A label that was changed in the manifest after an item's last decision is the newer."""
        edits = [
            (position, self.in_file[position])
            for key, decision in self.latest.items()
            if (position := self.position_of.get(key)) is not None
            and decision.time < modified
            and self.categories.paths[self.in_file[position]] not in ("", decision.file_label)
        ]
        self.decide(edits)

    def decide(self, changes: Iterable[tuple[int, int]]) -> int | None:
        """Give the items at some positions new codes, as one action; None if nothing changes."""
        with self.project.transaction():
            self.catch_up()
            paths = self.categories.paths
            decisions = [
                Decision(
                    self.keys[position],
                    legible(self.ids[position]),
                    self.contents[position],
                    label=paths[code],
                    previous=paths[self.codes[position]],
                    file_label=paths[self.in_file[position]],
                )
                for position, code in dict(changes).items()
                if code != self.codes[position]
            ]
            action = self.project.record(decisions) if decisions else None
        self.catch_up()
        return action

    def undo(self, action: int) -> int | None:
        """Take an action back, by a new one. An item that was given another label since stays."""
        if not (decisions := self.project.of_action(action)):
            raise VenueError(f"this project has no action {action}.")
        paths = self.categories.paths
        # A generator, so that it is judged within the transaction.
        return self.decide(
            (position, self.categories.add(decision.previous))
            for decision in decisions
            if (position := self.position_of.get(decision.item)) is not None
            and paths[self.codes[position]] == decision.label
        )

    def follow_moved_files(self) -> None:
        """Give a file that was moved or renamed the label that it had, and its old path none.

        A file that has only changed keeps its label: a photo library may have written tags into it.
        """
        with self.project.lock:
            decisions = sorted(self.latest.values(), key=lambda one: one.number)
        left = {one.content: one for one in decisions if one.content and self._has_left(one)}
        vacated, arrived = {}, {}
        for position in np.flatnonzero(pd.Index(self.contents).isin(list(left))).tolist():
            moved, own = left[self.contents[position]], self.latest.get(self.keys[position])
            if self._has_left(own) if own else self.codes[position] == NONE:
                arrived[position] = self.categories.add(moved.label)
                if (old := self.position_of.get(moved.item)) is not None:
                    vacated[old] = self.in_file[old]
        if arrived:
            self.decide((vacated | arrived).items())

    def _has_left(self, decision: Decision) -> bool:
        """Whether the file that it was about is known to be no longer at its path."""
        if (position := self.position_of.get(decision.item)) is None:
            return True
        return bool(decision.content) and self.contents[position] not in ("", decision.content)

    def history(self, position: int) -> list[Decision]:
        """An item's decisions, oldest first."""
        return self.project.of_item(self.keys[position])
