"""Prompts for categories, and their cached vectors."""

import re
from collections.abc import Sequence

import numpy as np

from venue import progress
from venue.datasets.cache import Lease, features_folder
from venue.datasets.cached_shards import CachedShards
from venue.datasets.shard_files import Record
from venue.encoders.base import Encoder
from venue.files import fingerprint
from venue.hardware import find_device
from venue.rows import slices
from venue.taxonomy import Taxonomy

TEMPLATES = {
    "siglip": (
        "a picture taken at {a_name}.",
        "a photo taken at the {name}.",
        "a blurry photo taken at {a_name}.",
    ),
    "minilm": ("{name}", "at the {name}", "things people do at {a_name}"),
}
# A cosine times this is a calibrated logit. The first is SigLIP's own temperature.
LOGIT_SCALES = {"siglip": 105.0, "minilm": 12.0}


def spoken_name(taxonomy: Taxonomy, node: int) -> str:
    """A category's name as it would stand in a sentence."""
    name = taxonomy.names[node].lower().replace("&", "and")
    name = re.sub(r"^(\w+) \((\w+)\)$", r"\2 \1", name)  # "home (private)"
    name = re.sub(r"\s*/\s*", " or ", name)
    parent = taxonomy.parents[node]
    # A name that several nodes share means little without its parent's.
    if parent >= 0 and taxonomy.labels[node] != taxonomy.names[node]:
        return f"{name} ({taxonomy.names[parent].lower()})"
    return name


def prompts(taxonomy: Taxonomy, node: int, encoder_name: str) -> list[str]:
    """The prompts of a category. A description counts as much as all the others together."""
    name = spoken_name(taxonomy, node)
    a_name = f"{'an' if name[0] in 'aeiou' else 'a'} {name}"
    texts = [template.format(name=name, a_name=a_name) for template in TEMPLATES[encoder_name]]
    return texts + [taxonomy.descriptions[node]] * (len(texts) * bool(taxonomy.descriptions[node]))


def encode_texts(encoder: Encoder, texts: Sequence[str], device: str) -> np.ndarray:
    """Unit vectors (n_texts, width) in the encoder's space. Only new texts load its text side."""
    space = [encoder.name, encoder.revision]
    if encoder.sampling is None and encoder.preprocessing():  # a sentence model's pooling
        space.append(fingerprint(encoder.preprocessing()))
    folder = f"{features_folder()}/prompts-{fingerprint(space)[:16]}"
    cached = CachedShards(folder, sum(encoder.views.values()), Lease())
    keys = [fingerprint(text) for text in texts]
    done = cached.done(keys)
    new = list({key: text for key, text, known in zip(keys, texts, done) if not known}.items())
    if new:
        network = encoder.loaded(encoder.load_text, find_device(device))
        with progress.task("Encoding prompts", len(new)) as advance:
            for shard in slices(len(new), 512):
                records = []
                for batch in (new[shard][part] for part in slices(len(new[shard]), 64)):
                    vectors = network([text for _, text in batch])
                    records += [Record(key, vector) for (key, _), vector in zip(batch, vectors)]
                    advance(len(batch))
                cached.write(records)
    return cached.vectors(cached.locate(keys), np.arange(len(keys)))


def mean_vectors(encoder: Encoder, groups: Sequence[Sequence[str]], device: str) -> np.ndarray:
    """One unit vector for each group of texts."""
    vectors = encode_texts(encoder, [text for group in groups for text in group], device)
    sums = np.add.reduceat(vectors, np.cumsum([0, *map(len, groups)])[:-1])
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def name_vectors(
    encoder: Encoder, taxonomy: Taxonomy, nodes: Sequence[int], device: str
) -> np.ndarray:
    """Vectors (n_nodes, width) whose product with an item's unit vector is a logit."""
    groups = [prompts(taxonomy, node, encoder.name) for node in nodes]
    return LOGIT_SCALES[encoder.name] * mean_vectors(encoder, groups, device)
