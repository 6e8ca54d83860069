"""Generated data of VENUE-188's shape: 4,396 columns, 188 long-tailed classes, 9% without text."""

import h5py
import numpy as np

from experiments.common import WORK
from venue.taxonomy import venue188

VIEWS = {"visual": 4096, "audio": 200, "text": 100}
RELEASED = {"train": 132_370, "valid": 56_730, "test": 81_044}
LATENT = 256


def chunks(n_items, seed, views=VIEWS):
    """Yield features and label numbers. Missing views are zeros, as in the released files.

    The views are noisy images of one latent vector with a falling spectrum, as real features are.
    """
    world, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    width, shares = sum(views.values()), 1 / np.arange(2, 190)
    centres = 0.13 * world.standard_normal((188, LATENT), "f4")
    loadings = (
        world.standard_normal((LATENT, width), "f4")
        / np.arange(2, LATENT + 2, dtype="f4")[:, None] ** 0.5
    )
    for start in range(0, n_items, 8192):
        y = random.choice(188, min(8192, n_items - start), p=shares / shares.sum())
        x = (centres[y] + random.standard_normal((len(y), LATENT), "f4")) @ loadings
        x += 4 * random.random(x.shape, "f4") - 2
        x[:, : views["visual"]].clip(0, out=x[:, : views["visual"]])
        x[random.random(len(y)) < 0.09, -100:] = 0
        x[random.random(len(y)) < 0.0006, -300:-100] = 0
        yield x, y


def arrays(n_items):
    """Features with NaN for a missing view, and labels as names."""
    x, y = np.empty((n_items, sum(VIEWS.values())), "f4"), np.empty(n_items, int)
    for number, (features, labels) in enumerate(chunks(n_items, 0)):
        x[8192 * number :][:8192], y[8192 * number :][:8192] = features, labels
    for block in (x[:, -100:], x[:, -300:-100]):
        block[~block.any(axis=1)] = np.nan
    return x, np.array(venue188())[y]


def vine_file(views=VIEWS, **sizes):
    """A file in the split layout, or with `all=N` in the raw one."""
    path = WORK / ("-".join(map(str, [views["visual"], *sizes, *sizes.values()])) + ".h5")
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        with h5py.File(path.with_suffix(".partial"), "w") as file:
            file.attrs["label_base"] = 0
            for seed, (split, n_items) in enumerate(sizes.items()):
                names = ("features", "labels") if split == "all" else (f"X_{split}", f"y_{split}")
                x = file.create_dataset(names[0], (n_items, sum(views.values())), "f4")
                y = file.create_dataset(names[1], (n_items,), int)
                for number, (features, labels) in enumerate(chunks(n_items, seed, views)):
                    span = slice(8192 * number, 8192 * number + len(labels))
                    x[span], y[span] = features, labels
        path.with_suffix(".partial").rename(path)
    return path
