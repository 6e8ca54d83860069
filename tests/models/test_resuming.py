"""Training that is interrupted at any step goes on from there, to the same result."""

from contextlib import suppress
from itertools import count

import numpy as np
import pytest

from tests.generated import CPU, VIEWS, problem
from venue.common.rows import Rows
from venue.models import Deep, checkpoints
from venue.models.deep import batches, training
from venue.models.deep.training import Trainer
from venue.models.problem import Problem, Validation
from venue.models.tuning import tune, tune_by_folds
from venue.models.views import Views
from venue.training.checkpoints import FileCheckpoint

X, Y = problem(0, 200, 0.2)
SMALL = {"views": VIEWS, "n_components": 8, "n_hidden": 4}


class Steps:
    """Counts training steps, each of which takes a second, and interrupts one of them."""

    def __init__(self, monkeypatch):
        self.done, self.limit = 0, None
        real_step = Trainer.step

        def step(trainer, batch):
            if self.done == self.limit:
                raise KeyboardInterrupt
            real_step(trainer, batch)
            self.done += 1

        monkeypatch.setattr(Trainer, "step", step)
        monkeypatch.setattr(checkpoints, "monotonic", lambda: self.done)


@pytest.fixture
def steps(monkeypatch):
    monkeypatch.setattr(training, "MAX_EPOCHS", 3)
    return Steps(monkeypatch)


def posed(checkpoint, valid=None):
    views = Views.parse(VIEWS, 18)
    return Problem(Rows.of(X), Y, np.arange(6), views, CPU, valid, checkpoint=checkpoint)


def with_valid(checkpoint, grid=None):
    valid = Validation(*problem(9, 50))
    return tune(Deep(epochs=3, completion=True, **SMALL), posed(checkpoint, valid), grid or {})


def with_grid(checkpoint):
    return with_valid(checkpoint, {"learning_rate": [1e-4, 0.04]})


def without_valid(checkpoint):
    return tune(Deep(epochs=3, **SMALL), posed(checkpoint), {})


def by_folds(checkpoint):
    return tune_by_folds(
        Deep(learning_rate=0.5, **SMALL), posed(checkpoint), np.arange(200) % 3, {}
    )


def stream_rows(monkeypatch):
    monkeypatch.setattr(batches, "MAX_HELD_BYTES", 0)
    monkeypatch.setattr(batches, "BLOCK_BYTES", 4 * 18 * 128)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("fit", [with_valid, with_grid, without_valid, by_folds])
def test_a_run_broken_again_and_again_ends_the_same(fit, streamed, steps, tmp_path, monkeypatch):
    if streamed:
        stream_rows(monkeypatch)
    unbroken, n_steps = fit(None), steps.done
    steps.done, checkpoint = 0, FileCheckpoint(tmp_path, "run")
    stint = 7 if streamed else 17  # each run saves a multiple of five steps, and loses two
    for n_breaks in count():
        assert n_breaks < n_steps, "the runs make no headway"
        steps.limit = steps.done + stint
        with suppress(KeyboardInterrupt):
            resumed = fit(checkpoint)
            break
    assert n_breaks > 0
    assert steps.done == n_steps + 2 * n_breaks
    assert resumed.history_ == unbroken.history_
    np.testing.assert_array_equal(resumed.predict_proba(X), unbroken.predict_proba(X))


def test_a_short_run_writes_nothing(steps, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 10_000)
    by_folds(FileCheckpoint(tmp_path, "run"))
    assert not list(tmp_path.iterdir())


def test_less_memory_starts_the_epoch_again_aloud(steps, tmp_path, monkeypatch, caplog):
    steps.limit, checkpoint = 22, FileCheckpoint(tmp_path, "run")
    with pytest.raises(KeyboardInterrupt):
        with_valid(checkpoint)
    assert FileCheckpoint(tmp_path, "another run").load() is None
    steps.limit = None
    stream_rows(monkeypatch)
    assert len(with_valid(checkpoint).history_) == 3
    assert "epoch 2 starts again" in caplog.text
