"""Foursquare's 2016 categories and the 188 Vine labels."""

from functools import cache
from importlib.resources import files

from venue.taxonomy.tree import Entry, Taxonomy


@cache
def _outline() -> tuple[Taxonomy, tuple[str, ...]]:
    text = files(__package__).joinpath("outline.txt").read_text(encoding="utf-8")
    entries, vine = [], {}
    path: tuple[str, ...] = ()
    for line in text.splitlines():
        if line.startswith("#"):
            continue
        name, identifier, *position = line.strip().split(" | ")
        path = (*path[: (len(line) - len(line.lstrip())) // 2], name)
        entries.append(Entry(path, identifier))
        if position:
            vine[int(position[0])] = name
    return Taxonomy.from_entries(entries), tuple(name for _, name in sorted(vine.items()))


def foursquare() -> Taxonomy:
    """Foursquare's 763 venue categories of February 2016."""
    return _outline()[0]


def venue188() -> tuple[str, ...]:
    """The names of the 188 Vine labels, in the order of the TRUMANN authors' files."""
    return _outline()[1]
