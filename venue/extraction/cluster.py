"""Running parts of a job on Ray."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from venue.errors import VenueError

T = TypeVar("T")
RETRIES = 5


def _call(function: Callable[[Any], T], part: Any) -> T:
    return function(part)


class RayCluster:
    """A Ray cluster, cut into slots: one for each GPU if it has any, or else for each core."""

    def __init__(self, address: str, device: str = "auto") -> None:
        try:
            import ray
        except ImportError:
            raise VenueError('--ray needs the "ray" extra: pip install ".[ray]"') from None
        if not ray.is_initialized():
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            options = {"include_dashboard": False} if address == "local" else {}
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
            except (ConnectionError, ValueError) as error:
                raise VenueError(f'no Ray cluster answers at "{address}": {error}') from None
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        with_gpus = [node for node in nodes if node.get("GPU") and device != "cpu"]
        self.cores_per_slot = min(
            (max(1, int(node.get("CPU", 1) // node["GPU"])) for node in with_gpus), default=1
        )
        slots = (node.get("GPU" if with_gpus else "CPU", 0) for node in nodes)
        self.n_slots = max(1, int(sum(slots)))
        self._task = ray.remote(
            num_cpus=self.cores_per_slot,
            num_gpus=int(bool(with_gpus)),
            max_retries=RETRIES,
            max_calls=0,  # by default a GPU worker exits after each task, and loses its networks
            scheduling_strategy="SPREAD",
        )(_call)

    def map(self, function: Callable[[Any], T], parts: Sequence[Any]) -> Iterator[T]:
        """Yield each part's result in order. A part whose worker dies is run again."""
        import ray

        shared = ray.put(function)
        running: deque[Any] = deque()
        try:
            for part in parts:
                running.append(self._task.remote(shared, part))
                if len(running) >= 2 * self.n_slots:
                    yield ray.get(running.popleft())
            while running:
                yield ray.get(running.popleft())
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        finally:
            for task in running:
                ray.cancel(task)

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        # Rows that are sent to a worker arrive with no cluster: there they are simply read.
        return type(None), ()  # type: ignore[return-value]
