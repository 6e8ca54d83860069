"""Each item's label: the manifest's, or that of a newer decision in the project."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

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
        self.keys = item_keys(source.items, source.manifest or source.name)
        self.position_of = {key: position for position, key in enumerate(self.keys)}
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
                    self.codes[position] = self.categories.add(decision.label, is_class=False)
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
            (position, self.categories.add(decision.previous, is_class=False))
            for decision in decisions
            if (position := self.position_of.get(decision.item)) is not None
            and paths[self.codes[position]] == decision.label
        )

    def note_contents(self, positions: np.ndarray, digests: Sequence[str]) -> None:
        """Learn what some files hold. One that was moved here gets the label that it had."""
        self.contents[positions] = digests
        with self.project.lock:
            elsewhere = {
                decision.content: decision.label
                for decision in sorted(self.latest.values(), key=lambda one: one.number)
                if decision.content and decision.item not in self.position_of
            }
        moved = [
            (position, self.categories.add(elsewhere[digest], is_class=False))
            for position, digest in zip(positions, digests)
            if digest in elsewhere
            and self.codes[position] == NONE
            and self.keys[position] not in self.latest
        ]
        if moved:
            self.decide(moved)

    def history(self, position: int) -> list[Decision]:
        """An item's decisions, oldest first."""
        return self.project.of_item(self.keys[position])
