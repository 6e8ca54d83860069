"""A store's item table: saving it, and keeping it in step with the manifest that it came from."""

import io
import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from venue.datasets import content, storage
from venue.datasets.cache import features_folder
from venue.datasets.items import read_manifest
from venue.datasets.paths import name_key
from venue.datasets.stored import caption_keys, key_log
from venue.errors import VenueError
from venue.taxonomy import Taxonomy
from venue.taxonomy.tree import Entry

log = logging.getLogger(__name__)

ITEMS = "items.parquet"


class DamagedItemsError(VenueError):
    """A store's item table cannot be read."""


@dataclass(frozen=True)
class StoreItems:
    """The items with their keys, their tree, and the manifest whose changes they follow."""

    items: pd.DataFrame
    taxonomy: Taxonomy
    manifest: str = ""
    manifest_stamp: str = ""
    own_captions: bool = False
    """Whether the captions came from elsewhere than the manifest."""

    def write(self, url: str) -> None:
        """Replace the table of the store at `url`. All is in one file, so it changes at once."""
        table = self.items.assign(path=list(map(os.fsencode, self.items["path"])))
        beside = self.manifest and storage.is_local(url)
        table.attrs = {
            "source": self.items.attrs["source"],
            "manifest": self.manifest,
            "manifest_from_store": os.path.relpath(self.manifest, url) if beside else "",
            "manifest_key": self.manifest_stamp,
            "own_captions": self.own_captions,
            "taxonomy": self.taxonomy.entries(),
        }
        storage.write(f"{url}/{ITEMS}", table.to_parquet(write_page_checksum=True))

    @classmethod
    def read(cls, url: str) -> "StoreItems":
        """The table as it was written. Raises `FileNotFoundError` if there is none."""
        data = io.BytesIO(storage.read(f"{url}/{ITEMS}"))
        try:
            items = pd.read_parquet(data, page_checksum_verification=True)
            items["path"] = pd.Series(map(os.fsdecode, items["path"]), items.index, object)
            notes, items.attrs = items.attrs, {"source": items.attrs["source"]}
            taxonomy = Taxonomy.from_entries(Entry(*entry) for entry in notes["taxonomy"])
            manifest = _find_manifest(url, notes["manifest"], notes.get("manifest_from_store"))
            stored = cls(items, taxonomy, manifest, notes["manifest_key"], notes["own_captions"])
            stamps = items["_media_key"].tolist()
        except (OSError, ValueError, KeyError, TypeError, NotImplementedError):
            raise DamagedItemsError(
                f"{url}/{ITEMS} is damaged. Run the same `venue extract` again: it writes this "
                "table anew, and keeps the features."
            ) from None
        # A run of one --shard leaves stamps in the place of the other shards' keys.
        keys = key_log(url).look_up(stamps)
        items["_media_key"] = [keys.get(stamp, stamp) for stamp in stamps]
        return stored

    def recall_keys(self, items: pd.DataFrame, by_name: bool) -> list[str]:
        """The key that each item's path had here, or "".

        With `by_name`, an item that has the id and the file name of one here is that one, moved.
        """
        stored = self.items
        at_path = dict(zip(map(name_key, stored["path"]), stored["_media_key"]))
        keys = [at_path.get(name_key(path), "") for path in items["path"]]
        if by_name and not all(keys):
            named = dict(zip(_names(stored), stored["_media_key"]))
            keys = [key or named.get(name, "") for key, name in zip(keys, _names(items))]
        return keys

    def following_manifest(self, keys_are_content: bool) -> "StoreItems":
        """The manifest's rows as they are now, as far as the store has their features."""
        unchanged = content.file_stamp(self.manifest) == self.manifest_stamp
        if unchanged or not Path(self.manifest).is_file():
            return self
        fresh = read_manifest(self.manifest, self.taxonomy)
        fresh["_media_key"] = self._keys_now(fresh, keys_are_content)
        captions = self._stored_captions(fresh)
        has_file = (fresh["path"] != "").to_numpy()
        kept = np.where(has_file, fresh["_media_key"] != "", fresh["caption"] == captions)
        if not kept.any():
            raise VenueError(
                f"{self.manifest} has none of the items that were extracted from it. "
                "Run `venue extract` again, or move that file away to use the store as it is."
            )
        n_changed = 0 if self.own_captions else (fresh["caption"] != captions)[kept].sum()
        if n_changed or not kept.all():
            log.warning(
                "%s has %d new items and %d new captions, which are not used. "
                "Run `venue extract` again to bring them in.",
                *(self.manifest, (~kept).sum(), n_changed),
            )
        log.info("Items, labels, groups and splits were read again from %s.", self.manifest)
        items = fresh.assign(caption=captions, _text_key=caption_keys(captions))
        return replace(self, items=items[kept])

    def _keys_now(self, fresh: pd.DataFrame, keys_are_content: bool) -> np.ndarray:
        """The stored key of each row's file, wherever that lies now; "" for a new file."""
        keys = np.array(self.recall_keys(fresh, by_name=True), object)
        if keys_are_content and not self.items["path"].isin(fresh["path"]).all():
            elsewhere = ~fresh["path"].isin(self.items["path"]) & fresh["path"].map(os.path.isfile)
            paths = fresh["path"][elsewhere].tolist()
            stamps = list(map(content.file_stamp, paths))
            found = pd.Series(content.find_keys(paths, stamps, key_log(features_folder())))
            keys[elsewhere.to_numpy()] = found.where(found.isin(self.items["_media_key"]), "")
        return keys

    def _stored_captions(self, fresh: pd.DataFrame) -> pd.Series:
        """Each row's caption if the store has it, and else the one that its item had."""
        stored = self.items
        of_id = dict(zip(zip(stored["id"], stored["_media_key"]), stored["caption"]))
        of_file = dict(zip(stored["_media_key"], stored["caption"])) | {"": ""}
        earlier = [
            of_id.get((item_id, key), of_file[key])
            for item_id, key in zip(fresh["id"], fresh["_media_key"])
        ]
        if self.own_captions:
            return pd.Series(earlier, fresh.index, object)
        is_stored = fresh["caption"].isin(stored["caption"]) | (fresh["caption"] == "")
        return fresh["caption"].astype(object).where(is_stored, earlier)


def _names(items: pd.DataFrame) -> list[tuple[str, str]]:
    file_names = (name_key(path.rpartition("/")[2]) for path in items["path"])
    return list(zip(items["id"], file_names))


def _find_manifest(url: str, recorded: str, from_store: str | None) -> str:
    """A store that was moved or copied with its manifest follows the one that came along."""
    if from_store and storage.is_local(url):
        beside = os.path.normpath(f"{url}/{from_store}")
        return beside if Path(beside).is_file() else recorded
    return recorded
