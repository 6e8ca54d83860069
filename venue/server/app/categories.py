"""The tree as it grows, and numbers for its categories that stay the same while it does."""

from collections.abc import Iterable

import numpy as np

from venue.common.errors import VenueError
from venue.taxonomy import Taxonomy, read_label_set
from venue.taxonomy.tree import Entry, split_path

NONE = -1
MAX_PATH_LENGTH = 200


class Categories:
    """A category's *code* is its place in `paths`. As an index, `NONE` gives a blank."""

    def __init__(self, tree: Taxonomy, classes: Iterable[int]) -> None:
        self.tree = tree
        self.paths = [*tree.paths, ""]
        self.class_paths = [tree.paths[node] for node in classes]
        """Those that stay predictable with no label."""
        self._take(tree)

    def _take(self, tree: Taxonomy) -> None:
        paths = list(dict.fromkeys([*self.paths[:-1], *tree.paths]))
        label_of = dict(zip(tree.paths, tree.labels))
        self.labels = np.array([*(label_of[path] for path in paths), ""], object)
        self.paths, self.tree = [*paths, ""], tree
        self._codes = {
            text: code for code, text in (*enumerate(self.labels[:-1]), *enumerate(paths))
        }

    def __len__(self) -> int:
        return len(self.paths) - 1

    def code(self, label: str) -> int:
        """That of a name or a path, or `NONE` for a blank. Refuses one that the tree lacks."""
        if not label:
            return NONE
        return self._codes[
            label if label in self._codes else self.tree.paths[self.tree.resolve(label)]
        ]

    def under(self, label: str) -> np.ndarray:
        """For each code and for `NONE`, whether it is at or under a category."""
        branch = f"{self.paths[self.code(label)]} > "
        return np.array([f"{path} > ".startswith(branch) for path in self.paths])

    def classes(self, tree: Taxonomy) -> list[int]:
        """The nodes of `class_paths` in this or an earlier state of the tree."""
        return [node for path in self.class_paths for node in tree.matches(path)[:1]]

    def check_new(self, text: str) -> str:
        """The whole path of a category that a user wants to add, as "Name" or "Parent > Name"."""
        if len(text) > MAX_PATH_LENGTH or "|" in text or not text.isprintable():
            raise VenueError(
                f"a category is one line of up to {MAX_PATH_LENGTH} characters, with no |."
            )
        *above, name = split_path(text)
        if not name[0].isalnum():
            raise VenueError("a category's name starts with a letter or a digit.")
        if self.tree.matches(name):
            raise VenueError(f'there is a category "{name}" already.')
        if above:
            return f"{self.paths[self.code(' > '.join(above))]} > {name}"
        read_label_set([name], self.tree)  # for its refusal of a slip of the hand
        return name

    def add(self, path: str, is_class: bool = True) -> int:
        """The code of a category, which the tree gains if it lacks it."""
        if path and path not in self._codes and not self.tree.matches(path):
            self._take(Taxonomy.from_entries([*self.tree.entries(), Entry(split_path(path))]))
        if path and is_class and path not in self.class_paths:
            self.class_paths.append(path)
        return self.code(path)
