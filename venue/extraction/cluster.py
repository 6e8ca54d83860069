"""Running parts of a job on Ray."""

import atexit
import logging
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from venue.errors import VenueError

T = TypeVar("T")
RETRIES = 5


def _call(function: Callable[[Any], T], part: Any, environment: dict[str, str]) -> T:
    os.environ.update(environment)
    return function(part)


@contextmanager
def starting_privately() -> Iterator[None]:
    """While Ray is imported and started in here, it stays on 127.0.0.1 and reports nothing.

    Even with usage reporting off, Ray's head asks the cloud providers' metadata addresses where
    it is running, unless it finds a cluster's configuration in the home folder. So it is given a
    home folder with an empty one.
    """
    home = tempfile.mkdtemp(prefix="venue-ray-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    before = os.environ.copy()
    os.environ.update(HOME=home, USERPROFILE=home, RAY_USAGE_STATS_ENABLED="0")
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    try:
        yield
    finally:
        for name in ("HOME", "USERPROFILE"):
            del os.environ[name]
        os.environ.update(
            {name: before[name] for name in ("HOME", "USERPROFILE") if name in before}
        )


def _connect(address: str) -> Any:
    options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address == "local":
        options["include_dashboard"] = False
    with starting_privately() if address == "local" else nullcontext():
        try:
            import ray
        except ImportError:
            raise VenueError('--ray needs the "ray" extra: pip install ".[ray]"') from None
        try:
            if not ray.is_initialized():
                ray.init(address, **options)
        except (ConnectionError, ValueError) as error:
            raise VenueError(f'no Ray cluster answers at "{address}": {error}') from None
    return ray


class RayCluster:
    """A Ray cluster, cut into slots: one for each GPU if it has any, or else for each core."""

    def __init__(self, address: str, device: str = "auto") -> None:
        ray = _connect(address)
        # A private cluster's tasks need the real home again, where the weights are cached.
        self._environment = {"HOME": str(Path.home())} if address == "local" else {}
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
                running.append(self._task.remote(shared, part, self._environment))
                if len(running) >= 2 * self.n_slots:
                    yield ray.get(running.popleft())
            while running:
                yield ray.get(running.popleft())
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise VenueError(f"Ray could not run the job: {error}") from None
        finally:
            for task in running:
                ray.cancel(task)

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        # Rows that are sent to a worker arrive with no cluster: there they are simply read.
        return type(None), ()
