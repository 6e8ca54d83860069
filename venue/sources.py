"""From whatever a user names as data to a `Dataset`, extracting media on the way."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from venue.datasets import cache, store, tables, vine
from venue.datasets import items as item_table
from venue.datasets.dataset import MODALITIES, Dataset, Identity, mismatch
from venue.encoders import registry
from venue.encoders.base import Encoder
from venue.errors import VenueError, unknown_choice
from venue.extraction.cluster import RayCluster
from venue.extraction.local import Extractor
from venue.extraction.planning import extract_pending
from venue.files import PathLike
from venue.taxonomy import Taxonomy, read_taxonomy

log = logging.getLogger(__name__)

Data: TypeAlias = PathLike | Sequence[PathLike] | pd.DataFrame | Dataset | None
Select = Callable[[pd.DataFrame, Taxonomy], np.ndarray]


@dataclass(frozen=True)
class Settings:
    """The options that commands share. Functions that take `**options` take these.

    `captions` is a file of id, tab, text, or a caption for each item in order.
    """

    recipe: str | None = None
    visual: str | None = None
    audio: str | None = None
    text: str | None = None
    weights: PathLike | None = None
    captions: PathLike | Sequence[str | None] | None = None
    taxonomy: PathLike | Taxonomy | None = None
    label_base: int | None = None
    device: str = "auto"
    workers: int | None = None
    seed: int = 0
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.recipe not in (None, *registry.RECIPES):
            raise unknown_choice("recipe", str(self.recipe), registry.RECIPES)
        if self.device != "auto" and self.device != "cpu" and not self.ray:
            from venue.hardware import find_devices

            find_devices(self.device)

    def asked_for(self, modality: str) -> str | None:
        """The encoder that the user named for a modality, alone or through a recipe."""
        named: str | None = getattr(self, modality)
        return named or (registry.RECIPES[self.recipe][modality] if self.recipe else None)

    @cached_property
    def tree(self) -> Taxonomy | None:
        """The user's own tree, if there is one."""
        return None if self.taxonomy is None else read_taxonomy(self.taxonomy)

    @cached_property
    def cluster(self) -> RayCluster | None:
        """The Ray cluster, if one was asked for."""
        return RayCluster(self.ray, self.device) if self.ray else None

    def encoder(self, modality: str, recorded: Identity | None = None) -> Encoder:
        """The encoder that a model or a store records, or else the one asked for."""
        weights = os.fspath(self.weights) if self.weights and modality == "visual" else None
        if recorded is None:
            choice = self.asked_for(modality) or registry.RECIPES[registry.DEFAULT_RECIPE][modality]
            return registry.make_encoder(modality, choice, weights)
        self.check_choice(modality, recorded, "the model or store")
        source = registry.parse(modality, self.asked_for(modality) or "")[1]
        return registry.remake_encoder(modality, recorded, source, weights)

    def check_choice(self, modality: str, recorded: Identity, owner: str) -> None:
        """Refuse an encoder option that contradicts features which already exist."""
        asked = registry.parse(modality, self.asked_for(modality) or recorded["name"])[0]
        if recorded["name"] not in (asked, "vine"):
            raise VenueError(
                f'{owner} has the {modality} encoder "{recorded["name"]}", not "{asked}". '
                "Leave that option out, or start again from the media."
            )


def _names(data: Data) -> list[str]:
    if data is None or isinstance(data, pd.DataFrame | Dataset):
        return []
    paths = [data] if isinstance(data, str | os.PathLike) else data
    return [os.fspath(path) for path in paths]


def _is_store(name: str) -> bool:
    # Object storage is asked; a web address never is.
    if "://" not in name or name.lower().startswith(("http://", "https://")):
        return Path(name, store.HEADER).is_file()
    try:
        return store.is_store(name)
    except (ImportError, ValueError) as error:
        raise VenueError(f"{name}: {error}") from None


def holds_features(data: Data) -> bool:
    """Whether the data needs no extraction."""
    names = _names(data)
    if len(names) == 1:
        return Path(names[0]).suffix.lower() in vine.ENDINGS or _is_store(names[0])
    return isinstance(data, Dataset)


def read_items(data: Data, settings: Settings, taxonomy: Taxonomy) -> pd.DataFrame:
    """The item table of a manifest, a data frame, folders, media files or bare captions."""
    names, captions = _names(data), settings.captions
    if isinstance(data, pd.DataFrame):
        items = item_table.from_table(data.set_axis(range(1, len(data) + 1)), "the table", Path())
    elif len(names) == 1:
        if not Path(names[0]).exists():
            hint = " A URL is not followed." if "://" in names[0] else ""
            raise VenueError(f"{names[0]}: there is no such file or folder.{hint}")
        items = _read_one(names[0], taxonomy)
    elif names:
        items = _join([(name, _read_one(name, taxonomy)) for name in names])
    elif captions and not isinstance(captions, str | os.PathLike):
        numbers = [str(number + 1) for number in range(len(captions))]
        items = item_table.from_files([""] * len(numbers), numbers, "captions")
    else:
        raise VenueError("there is no data. Give a manifest, a folder or media files.")
    if isinstance(captions, str | os.PathLike):
        return item_table.add_captions(items, captions)
    if captions is not None:
        if len(captions) != len(items):
            raise VenueError(f"there are {len(captions)} captions for {len(items)} items.")
        return items.assign(
            caption=["" if pd.isna(text) else str(text).strip() for text in captions]
        )
    return items


def _read_one(name: str, taxonomy: Taxonomy) -> pd.DataFrame:
    path, ending = Path(name), Path(name).suffix.lower()
    if ending in vine.ENDINGS or (path.is_dir() and (path / store.HEADER).exists()):
        raise VenueError(f"{name} already holds features. Give it alone, and not to `extract`.")
    if path.is_dir():
        return item_table.read_folder(path, taxonomy)
    if ending in (".xlsx", ".xls", ".ods", ".json"):
        raise VenueError(f"{name}: save this manifest as one of {', '.join(tables.ENDINGS)}.")
    if ending not in (*tables.ENDINGS, ".txt"):
        return item_table.from_files([name], [name], name)
    key = store.file_key(name)
    items = item_table.read_manifest(path)
    items.attrs.update(manifest=str(path.absolute()), manifest_key=key)
    return items


def _join(parts: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """Several inputs as one table. A folder's ids take its name, to keep equal names apart."""
    tables_ = [
        part.assign(id=Path(name).as_posix() + "/" + part["id"]) if Path(name).is_dir() else part
        for name, part in parts
    ]
    items = pd.concat(tables_, ignore_index=True).fillna("")
    if (repeated := items["id"].duplicated()).any():
        raise VenueError(f'"{items["id"][repeated].iloc[0]}" is given twice.')
    items.index += 1
    items.attrs = {"source": "the inputs"}
    return items


def open_data(
    data: Data,
    settings: Settings,
    model_encoders: dict[str, Identity] | None = None,
    taxonomy: Taxonomy | None = None,
    select: Select | None = None,
    modalities: Collection[str] = MODALITIES,
    labelled: bool = True,
) -> Dataset:
    """Open features, or extract media into the cache.

    With `model_encoders`, the features must be those that a model was trained on. `select` sees
    the items before any long work, may refuse them, and picks those worth extracting.
    """
    names, taxonomy = _names(data), taxonomy or settings.tree
    wanted = [name for name in modalities if settings.asked_for(name) != "none"]
    dataset: Dataset
    if isinstance(data, Dataset):
        dataset = data
    elif len(names) == 1 and Path(names[0]).suffix.lower() in vine.ENDINGS:
        dataset = vine.VineFile(names[0], taxonomy, settings.label_base, labelled, settings.cluster)
    elif len(names) == 1 and _is_store(names[0]):
        dataset = store.open_store(names[0], taxonomy, settings.cluster)
    else:
        taxonomy = read_taxonomy(taxonomy)
        items = read_items(data, settings, taxonomy)
        chosen = select(items, taxonomy) if select else np.arange(len(items))
        possible = [name for name in wanted if name in item_table.possible_modalities(items)]
        encoders = {
            name: settings.encoder(name, model_encoders and model_encoders[name])
            for name in _used(possible, model_encoders)
        }
        return _extract_to_cache(store.add_keys(items), chosen, taxonomy, encoders, settings)

    if settings.captions is not None:
        raise VenueError(f"{dataset.name} already holds features. Give captions when you extract.")
    held = [name for name in wanted if name in dataset.encoders]
    dataset = dataset.restricted(_used(held, model_encoders))
    for name, identity in dataset.encoders.items():
        settings.check_choice(name, identity, dataset.name)
        if model_encoders and (difference := mismatch(name, identity, model_encoders[name])):
            raise VenueError(
                f"{dataset.name} does not fit the model: {difference}. "
                "Give the model its media, or train one on these features."
            )
    if select:
        select(dataset.items, dataset.taxonomy)
    return dataset


def _used(present: list[str], model_encoders: dict[str, Identity] | None) -> list[str]:
    if model_encoders is None:
        return present
    for name in present:
        if name not in model_encoders:
            log.warning("The model was not trained on %s, so that is ignored.", name)
    return [name for name in present if name in model_encoders]


def _extractor(
    root: str, encoders: dict[str, Encoder], settings: Settings, frames: bool
) -> Extractor:
    sets = store.shard_sets(root, {name: encoder.identity for name, encoder in encoders.items()})
    return Extractor(encoders, sets, settings.device, settings.workers, frames)


def _extract_to_cache(
    items: pd.DataFrame,
    chosen: np.ndarray,
    taxonomy: Taxonomy,
    encoders: dict[str, Encoder],
    settings: Settings,
) -> Dataset:
    root, cap = cache.features_folder(), cache.cap_bytes()
    extract_pending(
        items.iloc[chosen], _extractor(root, encoders, settings, True), settings.cluster
    )
    identities = {name: encoder.identity for name, encoder in encoders.items()}
    dataset = store.StoredDataset(root, items, taxonomy, identities, settings.cluster)
    if dataset.pending[chosen].any():
        raise VenueError(
            f"{root} lacks what was just extracted. On Ray, every node must share VENUE_CACHE."
        )
    used = [p.shards[n] for p in dataset.places.values() for n in np.unique(p.shard) if n >= 0]
    cache.trim(cap, used)
    return dataset


def extract(
    data: Data,
    output: PathLike,
    frames: bool = True,
    shard: tuple[int, int] = (0, 1),
    **options: Any,
) -> store.StoredDataset:
    """Extract frozen features into the store `output`, a folder or an fsspec URL.

    It resumes where an earlier run stopped. `shard=(i, n)` does the i-th of n parts, from 0.
    """
    settings, url = Settings(**options), os.fspath(output)
    if url.lower().endswith(vine.ENDINGS):
        raise VenueError(f"{url}: the Vine layout holds a model's views. Give one with --model.")
    if not 0 <= shard[0] < shard[1]:
        raise VenueError(f"shard {shard[0]}/{shard[1]}: write I/N with I from 0 to N − 1.")
    stored = store.read_header(url)["encoders"] if _is_store(url) else {}
    url = url if "://" in url else str(Path(url).absolute())
    taxonomy = read_taxonomy(settings.tree)
    items = read_items(data, settings, taxonomy)
    if "manifest" in items.attrs:  # a folder's names need not be meant as labels
        item_table.resolve_labels(items, taxonomy)
    if settings.captions is not None:
        items.attrs["own_captions"] = True
    needed = item_table.possible_modalities(items) | set(stored)
    encoders = {
        # A rerun that names no encoder goes on with the store's.
        name: settings.encoder(
            name, None if settings.asked_for(name) or settings.weights else stored.get(name)
        )
        for name in MODALITIES
        if name in needed and settings.asked_for(name) != "none"
    }
    if not encoders:
        raise VenueError(
            "there is nothing to extract: every modality of these items is switched off."
        )
    identities = {name: encoder.identity for name, encoder in encoders.items()}
    store.claim_store(url, identities)
    items = store.add_keys(items)
    count = extract_pending(
        items, _extractor(url, encoders, settings, frames), settings.cluster, shard
    )
    log.info("Extracted %d files and captions; the rest were already stored.", count)
    store.claim_store(url, identities)  # another run may have claimed it while it was empty
    store.write_items(url, items, taxonomy)
    dataset = store.StoredDataset(url, items, taxonomy, identities)
    if shard[1] == 1 and dataset.pending.any():
        raise VenueError(f"{url} lacks what was just extracted. On Ray, every node must share it.")
    return dataset
