"""What is known of a category before any label: how it looks, what people write, how common it is.

That of the built-in categories is in `looks/`. A user's is in the category's description.
"""

import math
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from venue.common.errors import VenueError
from venue.taxonomy.builtin import foursquare
from venue.taxonomy.tree import Taxonomy

NO_PLACE_FILE, SENSITIVE_FILE = "no-place.toml", "sensitive.toml"
SHARE_OUT_OF = 100_000
MAX_PHRASES = 200


class Profile(NamedTuple):
    """One category. `share` is how many of 100,000 short videos are shot there, if known."""

    looks: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    share: float | None = None
    sensitive: bool = False
    description: str = ""
    """What the user wrote outside these fields."""


def parse_profile(text: str) -> Profile:
    """Read "a description | looks: a; b | words: c; d | share: 50 | sensitive", or any part."""
    profile, plain = Profile(), []
    for part in map(str.strip, text.split("|")):
        name, colon, value = part.partition(":")
        match name.strip().lower(), bool(colon):
            case "looks", True:
                profile = profile._replace(looks=profile.looks + _phrases(value))
            case "words", True:
                profile = profile._replace(words=profile.words + _phrases(value))
            case "share", True:
                profile = profile._replace(share=_share(value.strip()))
            case "sensitive", False:
                profile = profile._replace(sensitive=True)
            case "sensitive", True:
                raise VenueError('write "sensitive" alone, or leave it out.')
            case _ if part:
                plain.append(part)
    if max(len(profile.looks), len(profile.words)) > MAX_PHRASES:
        raise VenueError(f"a category can have up to {MAX_PHRASES} looks, and as many words.")
    return profile._replace(description=" | ".join(plain))


def check_profile(text: str, where: str) -> None:
    """Refuse a description whose fields cannot be read. `where` opens the error."""
    try:
        parse_profile(text)
    except VenueError as error:
        raise VenueError(f"{where}: {error}") from None


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(";"))))


def _share(text: str) -> float:
    try:
        share = float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= SHARE_OUT_OF:
        raise VenueError(
            f'the share is "{text}". Give how many of {SHARE_OUT_OF:,} videos are shot there, as '
            "a plain number above 0, such as 250."
        )
    return share


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("looks", name).read_text(encoding="utf-8"))


@cache
def _built_in() -> dict[str, Profile]:
    names = {file.name for file in files(__package__).joinpath("looks").iterdir()}
    branches = [name for name in names - {NO_PLACE_FILE, SENSITIVE_FILE} if name.endswith(".toml")]
    return {
        category: Profile(tuple(table["looks"]), tuple(table["words"]), table["share"])
        for branch in branches
        for category, table in _read(branch).items()
    }


def _built_in_names(taxonomy: Taxonomy) -> list[str]:
    """For each node, the name of the built-in category that it is, or "".

    An id settles it. A name does only in a tree that is mostly of such names: in a tree of music,
    "Track" is no running track.
    """
    tree = foursquare()
    by_id = dict(zip(tree.ids, tree.names))
    by_name = {name.casefold(): name for name in tree.names}
    named = [by_name.get(name.casefold(), "") for name in taxonomy.names]
    leaves = set(taxonomy.places) - set(taxonomy.parents)
    is_about_places = 2 * sum(bool(named[leaf]) for leaf in leaves) >= len(leaves)
    return [
        by_id.get(identifier) or (name if is_about_places else "")
        for identifier, name in zip(taxonomy.ids, named)
    ]


def profiles_of(taxonomy: Taxonomy, nodes: Sequence[int]) -> list[Profile]:
    """Each node's built-in profile, if it has one, with what the user's description adds."""
    names, profiles = _built_in_names(taxonomy), []
    for node in nodes:
        known = _built_in().get(names[node], Profile())
        own = parse_profile(taxonomy.descriptions[node])
        profiles.append(
            own._replace(
                looks=known.looks + own.looks,
                words=known.words + own.words,
                share=own.share or known.share,
                sensitive=own.sensitive or names[node] in _sensitive_names(),
            )
        )
    return profiles


@cache
def _sensitive_names() -> frozenset[str]:
    return frozenset(_read(SENSITIVE_FILE)["categories"])


def sensitive_nodes(taxonomy: Taxonomy) -> list[int]:
    """The nodes whose label could hurt a person. Reads no looks, so it is quick."""
    return [
        node
        for node, (name, text) in enumerate(zip(_built_in_names(taxonomy), taxonomy.descriptions))
        if name in _sensitive_names() or parse_profile(text).sensitive
    ]


class NoPlacePrompts(NamedTuple):
    """Prompts for pictures that were shot nowhere, and for real ones that show no clear place."""

    placeless: list[str]
    real: list[str]


@cache
def no_place_prompts() -> NoPlacePrompts:
    """What `No place` looks like, and what it must not be taken for."""
    return NoPlacePrompts(**_read(NO_PLACE_FILE))
