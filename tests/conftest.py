import os
import shutil
from pathlib import Path

# The tests run two at a time on two cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from typer.testing import CliRunner

import venue
from data.make_demo import make_demo
from tests import tiny_models
from venue.cli.app import app
from venue.extraction.local import Extractor


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["VENUE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if "VENUE_TEST_DATA" not in os.environ:
        pytest.skip("VENUE_TEST_DATA does not name the folder of real data")
    return Path(os.environ["VENUE_TEST_DATA"]).absolute()


@pytest.fixture(scope="session")
def ffmpeg():
    return shutil.which("ffmpeg") or pytest.skip("there is no ffmpeg program")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The manifest of 108 generated clips."""
    return make_demo(tmp_path_factory.mktemp("demo"), 108)


@pytest.fixture(scope="session")
def clips(demo):
    return sorted(demo.with_name("clips").iterdir())


@pytest.fixture(scope="session")
def demo_store(demo):
    venue.extract(demo, demo.with_name("store"), recipe="classic")
    return demo.with_name("store")


@pytest.fixture(scope="session")
def demo_model(demo, demo_store):
    venue.train(demo_store, demo.with_name("model"), "trumann", params={"n_components": 16})
    return demo.with_name("model")


@pytest.fixture(scope="session")
def modern(tmp_path_factory):
    """Options that name the modern recipe's encoders, tiny and with random weights."""
    return tiny_models.save_all(tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="session")
def modern_store(demo, modern):
    venue.extract(demo, demo.with_name("modern-store"), **modern)
    return demo.with_name("modern-store")


@pytest.fixture
def decoded(monkeypatch):
    """The names of the files that have been handed to a decoder."""
    names, run = [], Extractor.run

    def spy(self, jobs, *rest):
        names.extend(job.input.rpartition("/")[2] for job in jobs)
        return run(self, jobs, *rest)

    monkeypatch.setattr(Extractor, "run", spy)
    return names


@pytest.fixture
def cli():
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
