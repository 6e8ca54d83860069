"""A user's own file of weights."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from venue.errors import VenueError
from venue.files import file_digest

if TYPE_CHECKING:
    import torch


def digest_weights(path: str) -> str:
    """The revision of a file of weights, which is a digest of its contents."""
    if not Path(path).is_file():
        raise VenueError(f"{path}: there is no such file of weights. Give it with --weights FILE.")
    return file_digest(path)


def load_weights(model: torch.nn.Module, path: str | Path, name: str) -> None:
    """Give a model all its weights from a safetensors or torch file, running nothing."""
    import torch
    from safetensors.torch import load_file

    try:
        if Path(path).suffix == ".safetensors":
            state = load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
        model.load_state_dict(state, assign=True)
    except Exception as error:  # a damaged file can raise anything
        reason = " ".join(str(error).split())[:200]
        raise VenueError(f"{path}: not a state dict of {name}: {reason}") from None
