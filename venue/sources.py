"""From whatever a user names as data to a `Dataset`, extracting media on the way."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from venue.datasets import cache, content, storage, store, stored, tables, vine
from venue.datasets import items as item_table
from venue.datasets.cells import as_text
from venue.datasets.dataset import MODALITIES, Dataset, Identity, misfit
from venue.datasets.store_items import ITEMS, DamagedItemsError, StoreItems
from venue.encoders import registry
from venue.encoders.base import Encoder
from venue.errors import VenueError, unknown_choice
from venue.extraction.cluster import RayCluster
from venue.extraction.local import Extractor
from venue.extraction.planning import add_keys, extract_pending, in_shard
from venue.files import PathLike
from venue.hardware import driver_device, find_devices
from venue.outputs import check_writable
from venue.taxonomy import Taxonomy, read_label_set, read_taxonomy
from venue.taxonomy.readers import LabelSet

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
    worker_device: str | None = None
    """What Ray's workers are asked for: `device` as given, which this machine may then lack."""

    def __post_init__(self) -> None:
        if self.recipe not in (None, *registry.RECIPES):
            raise unknown_choice("recipe", str(self.recipe), registry.RECIPES)
        if self.ray and self.worker_device is None:
            object.__setattr__(self, "worker_device", self.device)
            object.__setattr__(self, "device", driver_device(self.device))
        if self.device != "auto" and self.device != "cpu":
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
        return RayCluster(self.ray, self.worker_device or self.device) if self.ray else None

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
    return store.is_store(name)


def input_files(data: Data, settings: Settings, *others: object) -> list[PathLike]:
    """The files that a command was given, with a store's manifest. No output may be one of them."""
    names: list[object] = [*_names(data), *others]
    names += [settings.captions, settings.taxonomy, settings.weights]
    for name in filter(_is_store, _names(data)):
        with suppress(FileNotFoundError):
            names.append(StoreItems.read(storage.normalised(name)).manifest)
    if isinstance(data, Dataset):
        names += [data.name, data.manifest]
    return [name for name in names if isinstance(name, str | os.PathLike)]


def declared_labels(items: pd.DataFrame) -> LabelSet | None:
    """The label set that the review page writes into its manifest."""
    cells = list(dict.fromkeys(cell for cell in items.get("label_set", []) if cell))
    if cells in (["venue188"], ["all"]):
        return str(cells[0])
    return [name for cell in cells for name in cell.split("|")] or None


def _with_declared(taxonomy: Taxonomy, items: pd.DataFrame) -> Taxonomy:
    """The tree, with any categories of the user's own that a review manifest declares."""
    declared = declared_labels(items)
    return read_label_set(declared, taxonomy)[0] if declared else taxonomy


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
        items = item_table.from_table(
            data.set_axis(range(1, len(data) + 1)), "the table", Path(), taxonomy
        )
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
        return items.assign(caption=list(map(as_text, captions)))
    return items


def _read_one(name: str, taxonomy: Taxonomy) -> pd.DataFrame:
    path, ending = Path(name), Path(name).suffix.lower()
    if ending in vine.ENDINGS or (path.is_dir() and (path / store.HEADER).exists()):
        raise VenueError(f"{name} already holds features. Give it alone, and not to `extract`.")
    if path.is_dir():
        return item_table.read_folder(path, taxonomy)
    if ending in (".xls", ".ods", ".json"):
        raise VenueError(f"{name}: save this manifest as one of {', '.join(tables.READ_ENDINGS)}.")
    if ending not in tables.READ_ENDINGS:
        return item_table.from_files([name], [name], name)
    key = content.file_stamp(name)
    items = item_table.read_manifest(path, taxonomy)
    items.attrs.update(manifest=os.path.normpath(path.absolute()), manifest_key=key)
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
        taxonomy = taxonomy if model_encoders else _with_declared(taxonomy, items)
        chosen = select(items, taxonomy) if select else np.arange(len(items))
        possible = [name for name in wanted if name in item_table.possible_modalities(items)]
        encoders = {
            name: settings.encoder(name, model_encoders and model_encoders[name])
            for name in _used(possible, model_encoders)
        }
        dataset = _extract_to_cache(items, chosen, taxonomy, encoders, settings)
        _check_fit(dataset, model_encoders)
        return dataset

    if settings.captions is not None:
        raise VenueError(f"{dataset.name} already holds features. Give captions when you extract.")
    held = [name for name in wanted if name in dataset.encoders]
    dataset = dataset.restricted(_used(held, model_encoders))
    for name, identity in dataset.encoders.items():
        settings.check_choice(name, identity, dataset.name)
    _check_fit(dataset, model_encoders)
    if model_encoders is None:
        dataset.taxonomy = _with_declared(dataset.taxonomy, dataset.items)
    if select:
        select(dataset.items, dataset.taxonomy)
    return dataset


def _check_fit(dataset: Dataset, model_encoders: dict[str, Identity] | None) -> None:
    for name, identity in dataset.encoders.items() if model_encoders else ():
        assert model_encoders
        if difference := misfit(name, identity, model_encoders[name]):
            raise VenueError(
                f"{dataset.name} does not fit the model: {difference}. "
                "Give the model its media, or train one on these features."
            )
        if identity.get("decoding") != model_encoders[name].get("decoding"):
            log.warning(
                "The model's training media and %s were decoded by different releases, so their "
                "features differ slightly. Train it again from the media for its best accuracy.",
                dataset.name,
            )


def _used(present: list[str], model_encoders: dict[str, Identity] | None) -> list[str]:
    if model_encoders is None:
        return present
    for name in present:
        if name not in model_encoders:
            log.warning("The model was not trained on %s, so that is ignored.", name)
    return [name for name in present if name in model_encoders]


def _extract_to_cache(
    items: pd.DataFrame,
    chosen: np.ndarray,
    taxonomy: Taxonomy,
    encoders: dict[str, Encoder],
    settings: Settings,
) -> Dataset:
    root, cap, lease = cache.features_folder(), cache.cap_bytes(), cache.Lease()
    identities = {name: encoder.identity for name, encoder in encoders.items()}
    sets, key_log = stored.cached_shard_sets(identities, lease), stored.key_log(root)
    items = add_keys(items, chosen, key_log, settings.cluster)
    key_log.merge()
    extractor = Extractor(encoders, sets, settings.device, settings.workers)
    extract_pending(items.iloc[chosen], extractor, settings.cluster)
    dataset = stored.StoredDataset(sets, items, taxonomy, identities, settings.cluster)
    if dataset.pending[chosen].any():
        raise VenueError(
            f"{root} lacks what was just extracted. On Ray, every node must share VENUE_CACHE."
        )
    lease.narrow(url for places in dataset.places.values() for url in places.used)
    cache.trim(cap)
    return dataset


def _recall_absent_files(items: pd.DataFrame, url: str, manifest: str) -> pd.DataFrame:
    """Give a file that is not there the key under which the store has its features."""
    absent = np.flatnonzero(items["_stamp"] == [content.absent_stamp(p) for p in items["path"]])
    if not len(absent):
        return items
    try:
        earlier = StoreItems.read(url)
    except (FileNotFoundError, DamagedItemsError):
        return items
    same_manifest = bool(manifest) and manifest == earlier.manifest
    recalled = np.array(earlier.recall_keys(items.iloc[absent], same_manifest), object)
    keys = items["_media_key"].to_numpy(object, copy=True)
    keys[absent] = np.where(recalled != "", recalled, keys[absent])
    return items.assign(_media_key=keys)


def extract(
    data: Data,
    output: PathLike,
    frames: bool = True,
    shard: tuple[int, int] = (0, 1),
    **options: Any,
) -> stored.StoredDataset:
    """Extract frozen features into the store `output`, a folder or an fsspec URL.

    It resumes where an earlier run stopped. `shard=(i, n)` does the i-th of n parts, from 0.
    """
    settings, url = Settings(**options), os.fspath(output)
    if url.lower().endswith(vine.ENDINGS):
        raise VenueError(f"{url}: the Vine layout holds a model's views. Give one with --model.")
    if not 0 <= shard[0] < shard[1]:
        raise VenueError(f"shard {shard[0]}/{shard[1]}: write I/N with I from 0 to N − 1.")
    held = store.read_header(storage.normalised(url)).encoders if _is_store(url) else {}
    url = storage.normalised(url)
    if storage.is_local(url):
        check_writable(url)
        if Path(url, ITEMS).resolve() in (Path(name).resolve() for name in _names(data)):
            raise VenueError(f"{url}/{ITEMS} is the store's own table. Give its manifest.")
    taxonomy = read_taxonomy(settings.tree)
    items = read_items(data, settings, taxonomy)
    taxonomy = _with_declared(taxonomy, items)
    manifest, manifest_stamp = (items.attrs.get(key, "") for key in ("manifest", "manifest_key"))
    if manifest:  # a folder's names need not be meant as labels
        item_table.resolve_labels(items, taxonomy)
    needed = item_table.possible_modalities(items) | set(held)
    encoders = {
        # A rerun that names no encoder goes on with the store's.
        name: settings.encoder(
            name, None if settings.asked_for(name) or settings.weights else held.get(name)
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
    mine, key_log = in_shard(items, shard), stored.key_log(url)
    items = _recall_absent_files(add_keys(items, mine, key_log, settings.cluster), url, manifest)
    if shard[1] == 1:
        key_log.merge()
    sets = stored.shard_sets(url, identities)
    extractor = Extractor(encoders, sets, settings.device, settings.workers, frames)
    count = extract_pending(items.iloc[mine], extractor, settings.cluster)
    log.info("Extracted %d files and captions; the rest were already stored.", count)
    store.claim_store(url, identities)  # another run may have claimed it while it was empty
    items, own_captions = items.drop(columns="_stamp"), settings.captions is not None
    StoreItems(items, taxonomy, manifest, manifest_stamp, own_captions).write(url)
    dataset = stored.StoredDataset(sets, items, taxonomy, identities)
    if shard[1] == 1 and dataset.pending.any():
        raise VenueError(f"{url} lacks what was just extracted. On Ray, every node must share it.")
    return dataset
