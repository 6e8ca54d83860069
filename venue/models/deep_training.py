"""The deep model's training loop: streamed batches, averaged weights, early stopping, resuming."""

import copy
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from venue import progress
from venue.hardware import fastest_dtype
from venue.models.deep_network import Network, Regularisation
from venue.models.linalg import stream, to_tensor
from venue.models.problem import Checkpoint, Problem
from venue.rows import slices

MAX_EPOCHS, PATIENCE, LEAST_GAIN = 60, 3, 1e-3
MIN_STEPS, CHECKPOINT_SECONDS = 16, 5.0
# Rows are held on the device up to this size, and otherwise read again in blocks for each epoch.
MAX_HELD_BYTES, BLOCK_BYTES, RUN_ROWS = 3e9, 256e6, 64
Batch = tuple[Tensor, ...]


class Schedule(NamedTuple):
    learning_rate: float
    epochs: int | None
    seed: int


class Batches:
    """A problem's rows, as `prepare` makes them, with their classes, in shuffled batches."""

    def __init__(self, problem: Problem, prepare: Callable[[Tensor], Batch]) -> None:
        self.problem, self.prepare, self.device = problem, prepare, problem.device
        n_items = len(problem.y)
        self.size = int(np.clip(n_items // 32, 64, 2048))
        self.steps = max(MIN_STEPS, -(-n_items // self.size))
        room = (
            torch.cuda.mem_get_info(self.device)[0] / 3
            if self.device.type == "cuda"
            else MAX_HELD_BYTES
        )
        fits = 4 * n_items * problem.rows.width <= room
        self.held = self._read(np.arange(n_items)) if fits else None
        self.valid = None
        if problem.valid is not None:
            x, y = (to_tensor(array, self.device) for array in problem.valid)
            self.valid = (*prepare(x.float()), y)

    def _read(self, rows: np.ndarray) -> Batch:
        block: list[Tensor] = []
        for part, x in stream(self.problem.rows[rows], self.device):
            prepared = self.prepare(x.float())
            block = block or [new.new_empty(len(rows), *new.shape[1:]) for new in prepared]
            for whole, new in zip(block, prepared):
                whole[part] = new
        return (*block, to_tensor(self.problem.y[rows], self.device))

    def _blocks(self) -> Iterator[Batch]:
        if self.held is not None:  # a small set is passed over several times in an epoch
            yield from [self.held] * (self.steps // -(-len(self.problem.y) // self.size))
            return
        # Short runs from all over the store mix its classes, and still read quickly.
        n_items = len(self.problem.y)
        runs = torch.randperm(-(-n_items // RUN_ROWS)).numpy()
        for part in slices(
            len(runs), max(1, int(BLOCK_BYTES / (4 * RUN_ROWS * self.problem.rows.width)))
        ):
            rows = (np.sort(runs[part])[:, None] * RUN_ROWS + np.arange(RUN_ROWS)).ravel()
            yield self._read(rows[rows < n_items])

    def __iter__(self) -> Iterator[Batch]:
        for block in self._blocks():
            order = torch.randperm(len(block[0])).to(self.device)
            for rows in order.tensor_split(-(-len(order) // self.size)):
                yield tuple(part[rows] for part in block)


@torch.no_grad()
def _held_out_loss(network: Network, valid: Batch) -> float:
    """The least log loss over a few scales of the learned part, which calibration will set."""
    x, present, fixed, y = valid
    scores = network.scores(network.codes(x, present))
    losses = []
    for scale in (0.25, 0.5, 0.7, 1.0):
        logs = (fixed.transpose(0, 1) + scale * scores).log_softmax(2)
        losses.append(-(logs[:, torch.arange(len(y)), y] * present.T).sum(1))
    return float(torch.stack(losses).amin(0).sum() / len(y))


def _stalled(history: list[float]) -> bool:
    earlier = history[:-PATIENCE]
    return bool(earlier) and min(history[-PATIENCE:]) > min(earlier) * (1 - LEAST_GAIN)


def train_network(
    build: Callable[[], Network],
    batches: Batches,
    terms: Regularisation,
    schedule: Schedule,
    checkpoint: Checkpoint | None,
) -> tuple[dict[str, np.ndarray], list[float], int]:
    """Train with Adam, keeping a moving average of the weights.

    Returns the average at its best epoch, each epoch's loss (on held-out rows, if there are
    any), and the number of that epoch.
    """
    device, valid = batches.device, batches.valid
    n_epochs = schedule.epochs or MAX_EPOCHS
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus), progress.task("Training", n_epochs) as advance:
        torch.default_generator.manual_seed(schedule.seed)
        network = build().to(device)
        average, best = copy.deepcopy(network).eval(), copy.deepcopy(network)
        optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
        networks = torch.nn.ModuleDict({"live": network, "average": average, "best": best})
        history = _restore(checkpoint.load(), networks, optimiser) if checkpoint else []
        saved = time.monotonic()
        advance(len(history))

        def best_epoch() -> int:
            return int(np.argmin(history)) + 1 if schedule.epochs is None else len(history)

        while len(history) < n_epochs and (schedule.epochs or not _stalled(history)):
            # Seeded by its number, an epoch is the same after resuming.
            for generator in [
                torch.default_generator,
                *(torch.cuda.default_generators[g.index] for g in gpus),
            ]:
                generator.manual_seed(schedule.seed * 1009 + len(history) + 1)
            loss = _run_epoch(network, average, optimiser, batches, terms)
            history.append(_held_out_loss(average, valid) if valid else loss)
            if best_epoch() == len(history):
                best.load_state_dict(average.state_dict())
            if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                checkpoint.save(_snapshot(networks, optimiser, history))
                saved = time.monotonic()
            advance(1)
    return _arrays(best.state_dict()), history, best_epoch()


def _run_epoch(
    network: Network,
    average: Network,
    optimiser: torch.optim.Optimizer,
    batches: Batches,
    terms: Regularisation,
) -> float:
    dtype = fastest_dtype(batches.device)
    live: list[Tensor] = list(network.parameters())
    averaged: list[Tensor] = list(average.parameters())
    losses = []
    for x, present, fixed, y in batches:
        with torch.autocast(batches.device.type, dtype, enabled=dtype != torch.float32):
            loss = network.loss(x, present, fixed, y, terms)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(averaged, live, 1 / (2 * batches.steps))
        losses.append(loss.detach())
    return float(torch.stack(losses).mean())


def _arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def _snapshot(
    networks: torch.nn.Module, optimiser: torch.optim.Optimizer, history: list[float]
) -> dict[str, np.ndarray]:
    moments = optimiser.state_dict()["state"]
    flat = {
        f"adam/{number}/{name}": value
        for number in moments
        for name, value in moments[number].items()
    }
    return _arrays(networks.state_dict() | flat) | {"history": np.array(history)}


def _restore(
    snapshot: dict[str, np.ndarray] | None,
    networks: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
) -> list[float]:
    if snapshot is None:
        return []
    networks.load_state_dict({name: torch.tensor(snapshot[name]) for name in networks.state_dict()})
    state = optimiser.state_dict()
    for key in (key for key in snapshot if key.startswith("adam/")):
        _, number, name = key.split("/")
        state["state"].setdefault(int(number), {})[name] = torch.tensor(snapshot[key])
    optimiser.load_state_dict(state)
    return snapshot["history"].tolist()
