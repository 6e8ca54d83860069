"""The feature store: an item table, and a folder of shards for each modality."""

import io
import json
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import fsspec
import numpy as np
import pandas as pd

from venue.datasets.dataset import MODALITIES, Dataset, Frames, Identity, essence, mismatch
from venue.datasets.items import read_manifest
from venue.datasets.shards import Places, ShardSet, put
from venue.errors import VenueError
from venue.files import fingerprint, read_versioned
from venue.rows import Cluster, Rows
from venue.taxonomy import Taxonomy
from venue.taxonomy.tree import Entry

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
HEADER, ITEMS = "store.json", "items.parquet"
KEY_COLUMNS = {"visual": "_media_key", "audio": "_media_key", "text": "_text_key"}
MAX_CAPTION_LENGTH = 10_000


def file_key(path: str) -> str:
    """A key that changes whenever the file does, found without reading it."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib is too slow for millions of rows)
    except (OSError, ValueError):
        return fingerprint([path])
    times = [status.st_mtime_ns, status.st_ctime_ns]
    return fingerprint([os.path.realpath(path), status.st_size, *times])


def _mark(row: int, item_id: str, path: str, caption: str) -> str:
    """Two datasets can share a row number, or a path such as `Beach/1.mp4`, and no item."""
    if item_id != str(row) and not (path.endswith(item_id) and "." in item_id):
        return item_id
    size = Path(path).stat().st_size if os.path.isfile(path) else 0  # noqa: PTH113
    return fingerprint([Path(path).name, size] if path else caption)


def add_keys(items: pd.DataFrame) -> pd.DataFrame:
    """Add the keys under which the items' features are stored. No input has a blank key."""
    return items.assign(
        _media_key=[path and file_key(path) for path in items["path"]],
        _mark=list(map(_mark, items.index, items["id"], items["path"], items["caption"])),
        _text_key=[
            fingerprint(caption) if 0 < len(caption) <= MAX_CAPTION_LENGTH else ""
            for caption in items["caption"]
        ],
    )


def shard_sets(root: str, encoders: dict[str, Identity]) -> dict[str, ShardSet]:
    """Where each encoder that writes columns keeps them. Two encoders never share a folder."""
    return {
        modality: ShardSet(f"{root}/{modality}-{fingerprint(essence(identity))[:16]}", width)
        for modality, identity in encoders.items()
        if (width := sum(identity["views"].values()))
    }


class StoredDataset(Dataset):
    """Items whose features lie in shards under `root`: a store, or the cache."""

    def __init__(
        self,
        root: str,
        items: pd.DataFrame,
        taxonomy: Taxonomy,
        encoders: dict[str, Identity],
        cluster: Cluster | None = None,
    ) -> None:
        super().__init__(items, taxonomy, encoders)
        self.cluster = cluster
        self.sets = shard_sets(root, encoders)
        self.places: dict[str, Places] = {
            modality: shards.locate(items[KEY_COLUMNS[modality]].tolist())
            for modality, shards in self.sets.items()
        }
        self.pending = np.zeros(len(items), bool)
        """Which items are still to be extracted."""
        decoded = np.zeros(len(items), bool)
        for modality, places in self.places.items():
            self.pending |= (places.shard < 0) & (items[KEY_COLUMNS[modality]] != "").to_numpy()
            decoded |= places.present & (modality != "text")
            self._add_errors(places.error)
        self.failed = (self.errors != "") & ~decoded
        if "text" in encoders:
            too_long = (items["caption"].str.len() > MAX_CAPTION_LENGTH).to_numpy()
            reason = f"the caption is over the limit of {MAX_CAPTION_LENGTH:,} characters"
            self._add_errors(np.where(too_long, reason, "").astype(object))
            self.failed |= too_long

    def _add_errors(self, errors: np.ndarray) -> None:
        new = (errors != "") & (errors != self.errors)
        joint = np.where(self.errors[new] == "", "", "; ").astype(object)
        self.errors[new] += joint + errors[new]

    def present(self, modality: str) -> np.ndarray:
        if modality in self.places:
            return self.places[modality].present
        return (self.items[KEY_COLUMNS[modality]] != "").to_numpy()

    def rows(self, modalities: Sequence[str]) -> Rows:
        def block(shards: ShardSet, places: Places) -> Rows:
            index = np.arange(len(self.items))
            return Rows(
                lambda rows: shards.vectors(places, rows), index, shards.width, self.cluster
            )

        return Rows.side_by_side([block(self.sets[name], self.places[name]) for name in modalities])

    def frames(self, positions: np.ndarray) -> Iterator[Frames]:
        if "visual" not in self.sets:
            raise VenueError(f"{self.name} has no visual features.")
        return self.sets["visual"].frames(self.places["visual"], positions)


def is_store(url: str) -> bool:
    """Whether there is a store, finished or not, at a path or an fsspec URL."""
    system, path = fsspec.url_to_fs(url)
    return bool(system.isfile(f"{path}/{HEADER}"))


def read_header(url: str) -> dict[str, Any]:
    """A store's format version and encoders."""
    system, path = fsspec.url_to_fs(url)
    header = read_versioned(system.cat_file(f"{path}/{HEADER}"), url, "store", FORMAT_VERSION)
    header["encoders"] = {m: header["encoders"][m] for m in MODALITIES if m in header["encoders"]}
    return header


def claim_store(url: str, encoders: dict[str, Identity]) -> None:
    """Start a store, or check that the one there has these encoders. It may gain a modality."""
    system, path = fsspec.url_to_fs(url)
    held = system.ls(path, detail=False) if system.exists(path) else []
    names = {Path(name).name for name in held if not Path(name).name.startswith(".")}
    if names and HEADER not in names:
        raise VenueError(f"{url} holds other files and is not a store. Choose a new folder.")
    stored = read_header(url)["encoders"] if names else {}
    for modality in stored if names != {HEADER} else []:  # else nothing was extracted yet
        if difference := mismatch(modality, stored[modality], encoders.get(modality)):
            raise VenueError(
                f"{url}: {difference}. A store never mixes encoders: extract into a new folder."
            )
    if stored != encoders:
        header = {"format_version": FORMAT_VERSION, "encoders": encoders}
        put(f"{url}/{HEADER}", json.dumps(header, indent=2).encode())


def write_items(url: str, items: pd.DataFrame, taxonomy: Taxonomy) -> None:
    """Replace a store's item table. The tree and the manifest's key go with it, in one file."""
    table = items.copy()
    table["path"] = [os.fsencode(path) for path in items["path"]]
    manifest = items.attrs.get("manifest", "")
    table.attrs = {
        "source": items.attrs["source"],
        "manifest": manifest,
        "manifest_key": items.attrs.get("manifest_key", ""),
        "own_captions": items.attrs.get("own_captions", False),
        "taxonomy": taxonomy.entries(),
    }
    put(f"{url}/{ITEMS}", table.to_parquet())


def open_store(
    url: str, taxonomy: Taxonomy | None = None, cluster: Cluster | None = None
) -> StoredDataset:
    """Open a finished store. If its manifest has changed, labels, groups and splits follow it."""
    header = read_header(url)
    system, path = fsspec.url_to_fs(url)
    unfinished = f"{url}: its extraction is not finished"
    if not system.exists(f"{path}/{ITEMS}"):
        raise VenueError(f"{unfinished}. Run the same `venue extract` again: it resumes.")
    items = pd.read_parquet(io.BytesIO(system.cat_file(f"{path}/{ITEMS}")))
    items["path"] = pd.Series(map(os.fsdecode, items["path"]), items.index, object)
    entries = items.attrs.pop("taxonomy")
    manifest = items.attrs["manifest"]
    if manifest and Path(manifest).is_file() and file_key(manifest) != items.attrs["manifest_key"]:
        _follow_manifest(items, manifest)
    taxonomy = taxonomy or Taxonomy.from_entries(Entry(*entry) for entry in entries)
    root = system.unstrip_protocol(path) if "://" in url else path
    dataset = StoredDataset(root, items, taxonomy, header["encoders"], cluster)
    if dataset.pending.any():
        raise VenueError(
            f"{unfinished}: {dataset.pending.sum()} of {len(items)} items are missing. "
            "Run `venue extract` again, for every --shard."
        )
    dataset.name = url
    return dataset


def _follow_manifest(items: pd.DataFrame, manifest: str) -> None:
    fresh = read_manifest(manifest)
    match = pd.Index(fresh["id"]).get_indexer(items["id"])
    kept = match >= 0
    inputs = ["path"] if items.attrs["own_captions"] else ["path", "caption"]
    same = [fresh[name].to_numpy()[match] == items[name].to_numpy() for name in inputs]
    kept &= same[0]
    if not (kept.all() and len(fresh) == len(items) and np.all(same)):
        log.warning(
            "%s now has other items, files or captions than the store. Run `venue extract` again "
            "to bring those in.",
            manifest,
        )
    for column in ("label", "group", "split"):
        items[column] = np.where(kept, fresh[column].to_numpy()[match], items[column].to_numpy())
    items.index = pd.Index(np.where(kept, fresh.index[match], items.index))
    log.info("Labels, groups and splits were read again from %s.", manifest)
