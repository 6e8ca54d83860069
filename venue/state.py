"""Fitted objects as JSON and plain arrays, so that loading them runs nothing."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def pack(value: Any, arrays: dict[str, np.ndarray], key: str) -> Any:
    """A form of `value` that JSON can hold. Its numeric arrays move into `arrays`."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "S":
            arrays[key] = value.view(np.uint8).reshape(len(value), value.itemsize)
            return {"$bytes": key}
        if value.dtype.kind in "OU":
            return {"$texts": value.tolist()}
        arrays[key] = np.ascontiguousarray(value)
        return {"$array": key}
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {name: pack(part, arrays, f"{key}/{name}") for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [pack(part, arrays, f"{key}/{number}") for number, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def unpack(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The inverse of `pack`, with dataclasses as dictionaries and tuples as lists."""
    if isinstance(value, list):
        return [unpack(part, arrays) for part in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return arrays[value["$array"]]
    if "$bytes" in value:
        letters = arrays[value["$bytes"]]
        return letters.view(f"S{letters.shape[1]}")[:, 0]
    if "$texts" in value:
        return np.array(value["$texts"], object)
    return {name: unpack(part, arrays) for name, part in value.items()}
