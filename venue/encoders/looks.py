"""What is known of some classes before any label, as vectors in an encoder's space."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from venue.encoders.base import Encoder
from venue.encoders.prompts import encode_texts, mean_vectors, name_vectors, prompts, unit
from venue.taxonomy import Taxonomy, venue188
from venue.taxonomy.profiles import Profile, profiles_of

# A phrase alone strays from its category, so its vector is moved this far towards the name's.
NAME_PULL = 0.45
# Each of a category's n looks weighs n to the minus this: more looks cover more, but overlap.
CROWDING = 0.5
# The shares are estimates, and a rare place must still win on a clear picture. So a category's
# weight is its share to this power.
SHARE_POWER = 0.7
# The share of a user's category that states none: that of a fairly common one.
USUAL_SHARE = 250.0
# The crawl behind the 188 Vine labels found few videos of the other categories. That counts only
# among all of them: a user who picks a category expects to meet it.
UNCRAWLED_ODDS = 1 / 3
LOOK_TEMPLATE, SETTING_TEMPLATE = "a photo of {}.", "a picture taken at {a_name}."


class Looks(NamedTuple):
    """A class's logit for a unit vector x is log Σ weight·exp(vector·x), over its rows."""

    vectors: np.ndarray
    """(n_looks, width)"""
    classes: np.ndarray
    """The class of each, as a position among the nodes that were asked for."""
    weights: np.ndarray


def phrases_for(encoder: Encoder, profile: Profile) -> list[str]:
    """The prompts of what one sees there for pictures, or of what people write for captions."""
    if "visual" in encoder.views:
        return [LOOK_TEMPLATE.format(look) for look in profile.looks]
    return list(profile.words) if "text" in encoder.views else []


def node_looks(encoder: Encoder, taxonomy: Taxonomy, nodes: Sequence[int], device: str) -> Looks:
    """For each node: its name, and then its own phrases."""
    names = unit(name_vectors(encoder, taxonomy, nodes, device))
    phrases = [phrases_for(encoder, profile) for profile in profiles_of(taxonomy, nodes)]
    owners = np.repeat(np.arange(len(nodes)), list(map(len, phrases)))
    alone = encode_texts(encoder, [text for some in phrases for text in some], device)
    pulled = unit((1 - NAME_PULL) * alone + NAME_PULL * names[owners])
    classes = np.concatenate([np.arange(len(nodes)), owners])
    weights = np.bincount(classes)[classes] ** -CROWDING
    return Looks(encoder.logit_scale * np.vstack([names, pulled]), classes, weights)


def class_looks(encoder: Encoder, taxonomy: Taxonomy, nodes: Sequence[int], device: str) -> Looks:
    """The looks of each class. One with no class under it has those of its descendants too."""
    members = _members(taxonomy, nodes)
    everyone = [node for some in members for node in some]
    class_of = np.repeat(np.arange(len(nodes)), list(map(len, members)))
    commonness = _commonness(taxonomy, everyone)
    part_of_class = commonness / np.bincount(class_of, commonness)[class_of]
    looks = node_looks(encoder, taxonomy, everyone, device)
    return Looks(
        looks.vectors, class_of[looks.classes], looks.weights * part_of_class[looks.classes]
    )


def place_vectors(
    encoder: Encoder, taxonomy: Taxonomy, nodes: Sequence[int], device: str
) -> np.ndarray:
    """One vector for each node (n_nodes, width), for search: the middle of its looks.

    A picture may show none of them and still be taken there, so a prompt that says so counts as
    much as they all do.
    """
    looks = node_looks(encoder, taxonomy, nodes, device)
    sums = np.zeros((len(nodes), encoder.width), np.float32)
    np.add.at(sums, looks.classes, looks.vectors)
    vectors = unit(sums)
    if "visual" in encoder.views:
        settings = [prompts(taxonomy, node, [SETTING_TEMPLATE]) for node in nodes]
        vectors = unit(vectors + mean_vectors(encoder, settings, device))
    return encoder.logit_scale * vectors


def class_prior(taxonomy: Taxonomy, nodes: Sequence[int]) -> np.ndarray:
    """How likely each class is before anything is seen, as weights whose mean is 1."""
    members = _members(taxonomy, nodes)
    commonness = _commonness(taxonomy, [node for some in members for node in some])
    prior = np.bincount(np.repeat(np.arange(len(nodes)), list(map(len, members))), commonness)
    crawled = [node for name in venue188() for node in taxonomy.matches(name)]
    if len(crawled) >= len(venue188()) and set(nodes) >= set(taxonomy.places):
        prior = np.where(np.isin(nodes, crawled), prior, prior * UNCRAWLED_ODDS)
    return prior / prior.mean()


def _members(taxonomy: Taxonomy, nodes: Sequence[int]) -> list[list[int]]:
    """The nodes that each class stands for."""
    subtrees = defaultdict(list)
    for node, lineage in enumerate(taxonomy.lineages):
        for ancestor in lineage:
            subtrees[ancestor].append(node)
    above_a_class = {ancestor for node in nodes for ancestor in taxonomy.lineages[node][:-1]}
    return [[node] if node in above_a_class else subtrees[node] for node in nodes]


def _commonness(taxonomy: Taxonomy, nodes: Sequence[int]) -> np.ndarray:
    shares = [profile.share or USUAL_SHARE for profile in profiles_of(taxonomy, nodes)]
    return np.array(shares) ** SHARE_POWER
