"""The tree as it grows, and numbers for its categories that stay the same while it does."""

from collections.abc import Iterable

import numpy as np

from venue.common.errors import VenueError
from venue.taxonomy import Taxonomy
from venue.taxonomy.tree import NO_PLACE, Entry, split_path

NONE = -1
MAX_PATH_LENGTH = 200


class Categories:
    """A category's *code* is its place in `paths`. As an index, `NONE` gives a blank."""

    def __init__(self, tree: Taxonomy, classes: Iterable[int]) -> None:
        self.tree, self.n_given = tree, len(tree)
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

    def classes(self, codes: np.ndarray) -> list[int]:
        """The nodes of `class_paths`, and of those of the user's own that are among `codes`."""
        own = [self.paths[code] for code in np.unique(codes) if code >= self.n_given]
        return [self.tree.resolve(path) for path in dict.fromkeys([*self.class_paths, *own])]

    def check_new(self, text: str) -> str:
        """The whole path of a category that a user wants to add, as "Name" or "Parent > Name"."""
        if len(text) > MAX_PATH_LENGTH or "|" in text or not text.isprintable():
            raise VenueError(
                f"a category is one line of up to {MAX_PATH_LENGTH} characters, with no |."
            )
        *above, name = split_path(text)
        if not all(part[0].isalnum() for part in (*above, name)):
            raise VenueError("a category's name starts with a letter or a digit.")
        if self.tree.matches(name):
            raise VenueError(f'there is a category "{name}" already.')
        if above and self.tree.matches(branch := " > ".join(above)):
            if self.paths[self.code(branch)] == NO_PLACE:
                raise VenueError(f"{NO_PLACE} has no categories under it.")
            return f"{self.paths[self.code(branch)]} > {name}"
        if len(above) > 1:
            raise VenueError(f'there is no branch "{branch}". Add one level at a time.')
        new_top = (*above, name)[0]
        if meant := self.tree.misspelt(new_top):
            raise VenueError(f'did you mean "{meant}"? If not, put "{new_top}" into a branch.')
        return " > ".join([*above, name])

    def add(self, path: str) -> int:
        """The code of a category, which the tree gains if it lacks it."""
        if path and path not in self._codes and not self.tree.matches(path):
            self._take(Taxonomy.from_entries([*self.tree.entries(), Entry(split_path(path))]))
        return self.code(path)
