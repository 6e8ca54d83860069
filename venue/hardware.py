"""Which devices there are, and what they are fast at."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from venue.errors import VenueError, unknown_choice

if TYPE_CHECKING:
    import torch


def count_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def find_devices(name: str) -> list[torch.device]:
    """Every device that `auto`, `cpu`, `cuda` or `cuda:N` stands for."""
    import torch

    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return [torch.device("cpu")]
    present = {f"cuda:{number}": number for number in range(torch.cuda.device_count())}
    if name.startswith("cuda") and not present:
        raise VenueError(f'device "{name}" was asked for, but torch sees no GPU. Use "cpu".')
    if name in ("auto", "cuda"):
        return [torch.device(gpu) for gpu in present]
    if name not in present:
        raise unknown_choice("device", name, ["auto", "cpu", "cuda", *present])
    return [torch.device(name)]


def find_device(name: str) -> torch.device:
    """The one device to train or score on."""
    return find_devices(name)[0]


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the processor multiplies it natively; emulated, it is slower than float32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
