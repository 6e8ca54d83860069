"""Everything that is trained in torch runs on a GPU and agrees with the CPU."""

import numpy as np
import pytest
import torch

import venue
from tests.generated import CPU, VIEWS, problem, thirds, vine_file
from venue.datasets.store import open_store
from venue.encoders.autoencoder import Autoencoder
from venue.encoders.registry import make_encoder
from venue.models import METHODS, Ridge

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def assert_same_features(a, b, present):
    """The rows that are `present` point the same way in both, and the others are missing."""
    assert present.any()
    assert np.isnan([a[~present], b[~present]]).all()
    assert torch.cosine_similarity(*torch.tensor(np.stack([a, b])[:, present])).min() > 0.999


def test_the_comparison_refuses_nan_zero_and_other_features():
    good, present = np.array([[1.0, 2.0], [np.nan, np.nan]]), np.array([True, False])
    assert_same_features(good, good, present)
    for bad in (good * np.nan, good * 0, good[:, ::-1], np.nan_to_num(good)):
        with pytest.raises(AssertionError):
            assert_same_features(good, bad, present)
    for claimed in (present, present & False):
        with pytest.raises(AssertionError):
            assert_same_features(good * np.nan, good * np.nan, claimed)


@needs_cuda
def test_the_autoencoder():
    random = np.random.default_rng(0)
    spectra = (random.normal(size=(128, 4)) @ random.normal(size=(4, 512))).astype("f4")
    codes = [
        Autoencoder.fit(spectra, 0, device).transform(spectra)
        for device in (CPU, torch.device("cuda"))
    ]
    np.testing.assert_allclose(*codes, atol=0.02, equal_nan=False)


@needs_cuda
def test_completion():
    x, y = problem(missing=0.3)
    rows = [
        Ridge(views=VIEWS, device=name).fit(x, y).standardise(torch.tensor(x, device=name)).cpu()
        for name in ("cpu", "cuda")
    ]
    torch.testing.assert_close(*rows, atol=1e-6, rtol=0)


@needs_cuda
@pytest.mark.parametrize("method", METHODS)
def test_a_method_agrees_and_its_model_loads_on_the_other_device(tmp_path, method):
    path = vine_file(tmp_path / "v.h5", *problem(0, 1200, 0.2), thirds(1200))
    labels = []
    for device in ("cpu", "cuda"):
        venue.train(path, tmp_path / device, method, tune=False, device=device)
        here, there = (
            venue.predict(path, tmp_path / device, device=other) for other in ("cpu", "cuda")
        )
        np.testing.assert_allclose(
            here["confidence"], there["confidence"], atol=1e-3, equal_nan=False
        )
        labels.append(here["label"])
    # The deep model draws its dropout on the device, so its two fits differ as two seeds would.
    assert (labels[0] == labels[1]).mean() > (0.9 if method == "deep" else 0.99)


@needs_cuda
def test_the_fast_encoder_agrees_and_ignores_its_batch(modern):
    frames = np.random.default_rng(0).integers(256, size=(40, 32, 32, 3), dtype="u1")
    encoder = make_encoder("visual", modern["visual"])
    on_cpu, on_gpu = encoder.load(CPU), encoder.load(torch.device("cuda"))
    [together] = on_gpu([frames])
    assert np.median((together * on_cpu([frames])[0]).sum(axis=1)) > 0.99
    np.testing.assert_array_equal(on_gpu([frames[35:36]])[0], together[35:36])


@needs_cuda
def test_extraction_and_search(tmp_path, demo, modern):
    for device in ("cpu", "cuda"):
        venue.extract(demo, tmp_path / device, exact=True, device=device, **modern)
    stores = [open_store(str(tmp_path / device)) for device in ("cpu", "cuda")]
    for modality in modern:
        a, b = (store.rows([modality]).read() for store in stores)
        assert_same_features(a, b, stores[0].present(modality))
    scores = [
        venue.search("sand", tmp_path / "cpu", device=device)["score"] for device in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(*scores, atol=1e-3, equal_nan=False)
