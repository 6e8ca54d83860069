"""A model's folder: a JSON header, the weights that it names, and checkpoints of training.

Weights and checkpoints are named by digests, which is how they are told from a user's files.
"""

import hashlib
import json
import re
import uuid
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from venue.common.errors import VenueError
from venue.common.files import PathLike, read_versioned, write_bytes
from venue.common.outputs import check_writable
from venue.common.version import VERSION

FORMAT_VERSION = 2
HEADER = "model.json"
_WEIGHTS = re.compile(r"weights-[0-9a-f]{16}\.safetensors")
_CHECKPOINT = re.compile(r"checkpoint-[0-9a-f]{32}\.safetensors")
Arrays = dict[str, np.ndarray]


def _weights_name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _named_weights(folder: Path) -> str:
    """The weights that the folder's header names, or "" if it has no header that venue wrote."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
        header = json.loads((folder / HEADER).read_bytes())
        if "venue" in header and _WEIGHTS.fullmatch(header["weights"]):
            return str(header["weights"])
    return ""


def check_model_folder(folder: PathLike) -> Path:
    """Refuse a place that cannot be written, or where a model would mix with other files."""
    folder = Path(folder)
    if folder.is_file():
        raise VenueError(f"{folder} exists and is not a model. Choose a new folder.")
    check_writable(folder)
    if folder.exists() and not _named_weights(folder):
        for name in sorted(path.name for path in folder.iterdir()):
            if not (name[0] == "." or _WEIGHTS.fullmatch(name) or _CHECKPOINT.fullmatch(name)):
                raise VenueError(
                    f"{folder} exists and is not a model: it holds {name}, which venue did not "
                    "write, or which is damaged. Choose a new folder."
                )
    return folder


def write_model(folder: PathLike, content: dict[str, Any], arrays: Arrays) -> None:
    """Save a model. One that is there stays whole until this one is, whoever else is saving."""
    folder = check_model_folder(folder)
    weights = safetensors.numpy.save(arrays)
    name = _weights_name(weights)
    header = {"format_version": FORMAT_VERSION, "venue": VERSION, "weights": name} | content
    write_bytes(folder / name, weights)
    write_bytes(folder / HEADER, json.dumps(header | {"crc": _header_checksum(header)}).encode())
    if not (folder / name).exists():  # another save took them for leftovers
        write_bytes(folder / name, weights)
    for path in folder.iterdir():
        if _CHECKPOINT.fullmatch(path.name):
            path.unlink(missing_ok=True)
        elif _WEIGHTS.fullmatch(path.name):
            _remove_unless_named(path)


def _remove_unless_named(path: Path) -> None:
    """Delete weights that venue wrote, unless the header names them, now or a moment from now."""
    with suppress(FileNotFoundError):
        if path.name == _named_weights(path.parent) or not _is_whole(path):
            return
        # Set aside first: a save whose header comes after the second look writes them again.
        aside = path.rename(path.with_name(f".{uuid.uuid4().hex}.partial"))
        if _named_weights(path.parent) == path.name:
            aside.replace(path)
        else:
            aside.unlink()


def _is_whole(weights: Path) -> bool:
    return _weights_name(weights.read_bytes()) == weights.name


def _header_checksum(header: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(header).encode())


def damaged(folder: PathLike, reason: str) -> VenueError:
    """The error for a model that is not as it was saved."""
    return VenueError(
        f"{folder}: this model is damaged or incomplete: {reason}. Restore it, or train it again."
    )


def read_model(folder: PathLike) -> tuple[dict[str, Any], Arrays]:
    """A model's header and arrays, once they are seen to be those that were saved."""
    folder = Path(folder)
    if not (folder / HEADER).is_file():
        raise VenueError(
            f"{folder}: there is no model here. `venue train DATA -o MODEL` makes one."
        )
    header = read_versioned((folder / HEADER).read_bytes(), folder, "model", FORMAT_VERSION)
    checksum, name = header.pop("crc", None), str(header.get("weights"))
    if header["format_version"] != 1 and checksum != _header_checksum(header):
        raise damaged(folder, f"{HEADER} has been changed")
    try:
        weights = (folder / name).read_bytes() if _WEIGHTS.fullmatch(name) else b""
    except FileNotFoundError:
        if _named_weights(folder) not in (name, ""):  # it was saved again just now
            return read_model(folder)
        raise damaged(folder, f"{name} is missing") from None
    if _weights_name(weights) != name:
        raise damaged(folder, f"{name} has been changed")
    return header, safetensors.numpy.load(weights)
