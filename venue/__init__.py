"""Tell what kind of place a short video was shot in, from its picture, sound and caption."""

from importlib import import_module
from typing import Any

__version__ = "1.0.0"

# Names resolve on first use, so that `import venue` does not import torch.
_HOMES = {
    "Pipeline": "venue.pipeline",
    "Settings": "venue.sources",
    "Taxonomy": "venue.taxonomy",
    "VenueError": "venue.errors",
    "evaluate": "venue.comparison",
    "explain": "venue.explanation",
    "extract": "venue.sources",
    "load": "venue.pipeline",
    "open_index": "venue.searching",
    "predict": "venue.prediction",
    "search": "venue.searching",
    "train": "venue.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'venue' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
