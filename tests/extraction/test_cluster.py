import os
import signal
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import venue
from tests import generated
from venue import rows
from venue.datasets.store import open_store
from venue.extraction.cluster import RayCluster, starting_privately
from venue.extraction.local import Extractor

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="needs the ray extra")


@pytest.fixture(scope="module")
def address():
    """A real cluster of two nodes on 127.0.0.1, with no dashboard and no usage reports."""
    with starting_privately():
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=100 << 20)
    assert cluster.address.startswith("127.0.0.1:")
    yield cluster.address
    ray.shutdown()
    cluster.shutdown()


def test_extraction_equals_a_local_run_though_a_worker_is_killed(
    address, tmp_path, demo, demo_store, monkeypatch
):
    class Doomed(Extractor):
        def run(self, jobs):
            import ray

            (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            if not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                Extractor.run(self, jobs[:3])
                os.kill(os.getpid(), signal.SIGKILL)
            return Extractor.run(self, jobs)

    monkeypatch.setattr("venue.sources.Extractor", Doomed)
    ours = venue.extract(demo, tmp_path / "store", recipe="classic", audio="none", ray=address)
    np.testing.assert_array_equal(
        ours.rows(["visual"]).read(), open_store(str(demo_store)).rows(["visual"]).read()
    )
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("node-*"))) == 2


def test_sums_and_predictions_equal_a_local_run(
    address, tmp_path, monkeypatch, demo_store, demo_model
):
    monkeypatch.setattr(rows, "PART_ROWS", 50)
    parts, spread = [], RayCluster.map
    monkeypatch.setattr(
        RayCluster, "map", lambda self, f, p: parts.append(len(p)) or spread(self, f, p)
    )
    path = generated.vine_file(
        tmp_path / "v.h5", *generated.problem(0, 400, 0.2), generated.thirds(400)
    )
    here, there = (
        venue.train(path, method="trumann", tune=False, ray=ray) for ray in (None, address)
    )
    np.testing.assert_allclose(there.estimator.coef_, here.estimator.coef_, atol=1e-4)
    pd.testing.assert_frame_equal(here.predict(path, ray=address), here.predict(path), atol=1e-5)
    pd.testing.assert_frame_equal(
        venue.predict(demo_store, demo_model, ray=address),
        venue.predict(demo_store, demo_model),
        atol=1e-5,
    )
    assert parts == [6, 4, 8, 3]


def test_a_local_cluster_starts_by_itself(tmp_path, clips):
    options = ["-o", tmp_path / "store", "--recipe", "classic", "--audio", "none", "--ray", "local"]
    command = [sys.executable, "-m", "venue", "extract", *clips[:2], *options]
    subprocess.run(command, check=True, timeout=120)
    assert open_store(str(tmp_path / "store")).present("visual").tolist() == [True, True]
