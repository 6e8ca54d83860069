"""Readers for a user's tree and for a user's list of classes."""

import csv
import io
import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from venue.errors import VenueError
from venue.files import PathLike, read_text
from venue.taxonomy.builtin import foursquare, venue188
from venue.taxonomy.tree import MAX_DEPTH, Entry, Taxonomy, split_path

log = logging.getLogger(__name__)

LabelSet = PathLike | Sequence[str]
# A name this like a known one is a slip of the keyboard, not a new category.
TYPO_LIKENESS = 0.88


def read_taxonomy(source: PathLike | Taxonomy | None = None) -> Taxonomy:
    """Read Foursquare's v2 JSON, the OS Places CSV or lines of "A > B > C", by the file's ending.

    Without a file, this is the built-in tree.
    """
    if source is None or isinstance(source, Taxonomy):
        return foursquare() if source is None else source
    text = read_text(source)
    reader = {".json": _v2_json, ".csv": _os_places}.get(Path(source).suffix.lower(), _lines)
    try:
        taxonomy = Taxonomy.from_entries(reader(text))
    except VenueError as error:
        raise VenueError(f"{source}: {error}") from None
    if not len(taxonomy):
        raise VenueError(f'{source}: there is no category in it. Write one a line, as "A > B".')
    return taxonomy


def _v2_json(text: str) -> list[Entry]:
    def walk(nodes: Any, above: tuple[str, ...]) -> Iterator[Entry]:
        for node in nodes:
            path = (*above, node["name"].strip())
            yield Entry(path, str(node.get("id", "")), str(node.get("description", "")))
            if len(path) <= MAX_DEPTH:
                yield from walk(node.get("categories") or [], path)

    try:
        tree = json.loads(text)
        if isinstance(tree, dict):
            tree = tree.get("response", tree)["categories"]
        return list(walk(tree, ()))
    except json.JSONDecodeError as error:
        raise VenueError(f"line {error.lineno} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise VenueError(f"the tree is more than {MAX_DEPTH} levels deep.") from None
    except (KeyError, TypeError, AttributeError):
        raise VenueError('expected a list "categories" of objects that have a "name".') from None


def _os_places(text: str) -> Iterator[Entry]:
    table = csv.DictReader(io.StringIO(text), restval="")
    table.fieldnames = [name.strip().lower() for name in table.fieldnames or []]
    if "category_label" not in table.fieldnames:
        raise VenueError(
            'the first row has no comma-separated column "category_label", as OS Places has. '
            'Lines of "A > B > C" go in a .txt file.'
        )
    for row in table:
        if row["category_label"].strip():
            yield Entry(split_path(row["category_label"]), row.get("category_id", "").strip())


def _numbered(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, the category and its description, for "category | description"."""
    for number, line in enumerate(lines, 1):
        category, _, description = line.partition("|")
        if category.strip() and not category.lstrip().startswith("#"):
            yield number, category.strip(), description.strip()


def _lines(text: str) -> Iterator[Entry]:
    for number, category, description in _numbered(text.splitlines()):
        try:
            yield Entry(split_path(category), description=description)
        except VenueError as error:
            raise VenueError(f"line {number}: {error}") from None


def read_label_set(labels: LabelSet | None, taxonomy: Taxonomy) -> tuple[Taxonomy, list[int]]:
    """The classes that `venue188`, `all`, a file of names or a list of names stands for.

    Returns the tree, grown by any new name and description, and the classes as its nodes.
    The default is `venue188` for a tree that has those labels, and otherwise `all`.
    """
    if labels is None:
        labels = "venue188" if all(map(taxonomy.matches, venue188())) else "all"
    if labels == "all":
        return taxonomy, list(range(len(taxonomy)))
    if labels == "venue188":
        return taxonomy, [taxonomy.resolve(name, "venue188") for name in venue188()]
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        source, lines = "labels", list(labels)
    elif Path(labels).exists():
        source, lines = str(labels), read_text(labels).splitlines()
    else:
        raise VenueError(f'labels "{labels}" is not "venue188", "all" or a file of names.')

    known, chosen, new = taxonomy.entries(), [], []
    for number, category, description in _numbered(lines):
        if taxonomy.matches(category) or (
            ">" not in category and taxonomy.closest(category, TYPO_LIKENESS)
        ):
            path = known[taxonomy.resolve(category, f"{source}, line {number}")].path
        else:
            path = split_path(category)
            above = taxonomy.matches(" > ".join(path[:-1]))
            path = (*known[above[0]].path, path[-1]) if len(above) == 1 else path
            new.append(category)
        chosen.append(Entry(path, description=description))
    if not chosen:
        raise VenueError(f"{source}: there is no category in it. Write one name a line.")
    if new:
        log.info("Added to the tree as your own categories: %s.", ", ".join(new))
    grown = Taxonomy.from_entries([*known, *chosen])
    return grown, list(dict.fromkeys(grown.resolve(" > ".join(entry.path)) for entry in chosen))
