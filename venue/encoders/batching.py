"""Running a network so that no row's output depends on the rows beside it.

Kernels add in an order that depends on the batch's size and on the number of threads. Rounding to
8 bits and merging tokens would turn that into visible differences, so both are kept fixed.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from venue.common.cores import one_to_a_core
from venue.common.hardware import GPU_BATCH_ROWS


def independently(
    forward: Callable[[Tensor], Tensor], device: torch.device
) -> Callable[[Tensor], Tensor]:
    """`forward`, for any number of rows: one to a core on a CPU, and in padded batches on a GPU."""
    size = 1 if device.type == "cpu" else GPU_BATCH_ROWS
    each: Callable[..., Iterator[Tensor]] = one_to_a_core if device.type == "cpu" else map

    @torch.inference_mode()
    def padded(rows: Tensor) -> Tensor:
        padding = rows[:1].expand(size - len(rows), *rows.shape[1:])
        return forward(torch.cat([rows, padding]))[: len(rows)]

    return lambda rows: torch.cat(list(each(padded, rows.split(size))))
