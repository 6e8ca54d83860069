"""Only the tower that is needed is fetched, from a stand-in for the hub."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.utils import filter_repo_objects

from tests.generated import CPU
from venue import VenueError
from venue.encoders import hub_parts
from venue.encoders.registry import make_encoder

FRAMES = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype="u1")


class Hub:
    """Serves a folder, counts the bytes of weights that it sends, and can fail after some."""

    def __init__(self, repository, snapshot):
        self.repository, self.snapshot, self.sent, self.limit = repository, snapshot, 0, np.inf

    def snapshot_download(self, allow_patterns, local_files_only=False, dry_run=False, **options):
        self.snapshot.mkdir(exist_ok=True)
        names = [] if local_files_only or dry_run else [p.name for p in self.repository.iterdir()]
        for name in filter_repo_objects(names, allow_patterns=allow_patterns):
            shutil.copy(self.repository / name, self.snapshot)
        return [] if dry_run else str(self.snapshot)

    def exists(self, path):
        return (self.repository / Path(path).name).exists()

    def cat_file(self, path, start, stop, **options):
        if self.sent + stop - start > self.limit:
            raise OSError("the line went dead")
        self.sent += stop - start
        return (self.repository / Path(path).name).read_bytes()[start:stop]


@pytest.fixture
def hub(tmp_path, modern, monkeypatch):
    hub = Hub(shutil.copytree(modern["visual"], tmp_path / "repository"), tmp_path / "commit")
    hub.repository = Path(hub.repository)
    monkeypatch.setattr("huggingface_hub.snapshot_download", hub.snapshot_download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names, **options: None)
    monkeypatch.setattr("huggingface_hub.HfFileSystem", lambda: hub)
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: tmp_path)
    monkeypatch.setattr(hub_parts, "MEGABYTE", 100)
    return hub


def pictures(source):
    return make_encoder("visual", source).without_shortcuts().load(CPU)([FRAMES])


def test_each_tower_is_fetched_when_it_is_first_needed(hub, modern):
    encoder, size = make_encoder("visual", "someone/siglip"), hub.repository / "model.safetensors"
    assert hub.sent == 0
    np.testing.assert_array_equal(pictures("someone/siglip"), pictures(modern["visual"]))
    for_pictures = hub.sent
    assert [path.name for path in hub.snapshot.iterdir()] == ["config.json"]
    pictures("someone/siglip")
    assert hub.sent == for_pictures < size.stat().st_size

    expected = make_encoder("visual", modern["visual"]).load_text(CPU)(["sand"])
    np.testing.assert_array_equal(encoder.load_text(CPU)(["sand"]), expected)
    assert not (hub.snapshot / "model.safetensors").exists()


def test_a_broken_download_goes_on_where_it_stopped(hub, modern):
    hub.limit = 100_000
    with pytest.raises(VenueError, match="could not be downloaded: the line went dead"):
        pictures("someone/siglip")
    hub.limit = np.inf
    np.testing.assert_array_equal(pictures("someone/siglip"), pictures(modern["visual"]))
    assert hub.sent < 1.1 * (hub.snapshot.parent / "vision_model.safetensors").stat().st_size


def test_a_damaged_tower_is_fetched_again(hub):
    expected, path = pictures("someone/siglip"), hub.snapshot.parent / "vision_model.safetensors"
    whole, sent = path.read_bytes(), hub.sent
    path.touch()
    pictures("someone/siglip")
    assert hub.sent == sent
    for damaged in (whole[:-9999] + bytes(9999), whole[:9999]):
        path.unlink()
        path.write_bytes(damaged)
        np.testing.assert_array_equal(pictures("someone/siglip"), expected)


def test_weights_that_are_cached_whole_are_used(hub):
    shutil.copytree(hub.repository, hub.snapshot)
    pictures("someone/siglip")
    assert hub.sent == 0


def test_sharded_weights_are_fetched_whole(hub, modern):
    from transformers import SiglipModel

    (hub.repository / "model.safetensors").unlink()
    model = SiglipModel.from_pretrained(modern["visual"])
    model.save_pretrained(hub.repository, max_shard_size="40kB")
    np.testing.assert_array_equal(pictures("someone/siglip"), pictures(modern["visual"]))
