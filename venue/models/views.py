"""The blocks of columns of a feature matrix, and which of them a row has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import torch
from torch import Tensor

from venue.errors import VenueError

ViewSpec = Mapping[str, int] | Sequence[int] | None
MAX_MODALITIES = 8


@dataclass(frozen=True)
class Views:
    """Views named `visual.colour` and `visual.lbp` are of one modality, and go missing together.

    A pattern is an integer whose bit m says that modality m is present.
    """

    names: tuple[str, ...]
    widths: tuple[int, ...]

    @classmethod
    def parse(cls, spec: ViewSpec, n_features: int) -> Views:
        """From widths by name, a list of widths, or None for one view of all the columns."""
        spec = [n_features] if spec is None else spec
        named = spec if isinstance(spec, Mapping) else {f"view{n}": w for n, w in enumerate(spec)}
        views = cls(tuple(named), tuple(map(int, named.values())))
        if sum(views.widths) != n_features or min(views.widths) < 1:
            raise VenueError(f"the views' widths {views.widths} do not add up to X's {n_features}.")
        if len(views.modalities) > MAX_MODALITIES:
            raise VenueError(
                f"there are over {MAX_MODALITIES} modalities. Name the views that go missing "
                'together alike: "visual.colour", "visual.edges".'
            )
        return views

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def slices(self) -> list[slice]:
        """Each view's columns."""
        return [slice(end - width, end) for end, width in zip(accumulate(self.widths), self.widths)]

    @cached_property
    def modalities(self) -> list[str]:
        """The modalities, in order."""
        return list(dict.fromkeys(name.partition(".")[0] for name in self.names))

    @cached_property
    def bits(self) -> list[int]:
        """For each view, its modality's bit."""
        return [1 << self.modalities.index(name.partition(".")[0]) for name in self.names]

    @property
    def complete(self) -> int:
        """The pattern of a row that has everything."""
        return (1 << len(self.modalities)) - 1

    def patterns(self, x: Tensor) -> Tensor:
        """Each row's pattern. A NaN anywhere in a modality makes it missing."""
        patterns = torch.full((len(x),), self.complete, device=x.device)
        totals = torch.stack([x[:, columns].sum(1) for columns in self.slices])
        if totals.isinf().any():
            raise VenueError("the features hold an infinite value. Mark a missing view with NaN.")
        for missing, bit in zip(totals.isnan(), self.bits):
            patterns &= ~(missing * bit)
        return patterns

    def presence(self, patterns: Tensor) -> Tensor:
        """Which views each row has, as booleans (n_items, n_views)."""
        return (patterns[:, None] & patterns.new_tensor(self.bits)) > 0

    def columns(self, pattern: int, device: torch.device) -> Tensor:
        """Which columns a pattern has, as booleans (n_features,)."""
        present = torch.tensor([bool(pattern & bit) for bit in self.bits])
        return present.repeat_interleave(torch.tensor(self.widths)).to(device)
