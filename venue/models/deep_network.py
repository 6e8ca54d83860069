"""The deep model's network and its loss."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from venue.models.views import Views


class Regularisation(NamedTuple):
    """The parts of the loss beside the log loss. See `Deep` for their meaning."""

    tree_penalty: float
    consistency: float
    mixup: float


class ViewNetwork(nn.Module):
    """A linear map into the common space, plus a correction through one hidden layer."""

    def __init__(self, width: int, n_hidden: int, n_components: int, dropout: float) -> None:
        super().__init__()
        self.sizes, self.dropout = [n_components, n_hidden], dropout
        # Rows have about unit length, so unit weights give activations of unit variance.
        self.first = nn.Parameter(torch.randn(n_components + n_hidden, width))
        self.second = nn.Parameter(torch.randn(n_components, n_hidden))

    def forward(self, x: Tensor) -> Tensor:
        # A narrow view has few columns to spare.
        x = _drop(x, self.dropout * self.training * min(1, x.shape[1] / 384))
        direct, hidden = F.linear(x, self.first).split(self.sizes, 1)
        hidden = _drop(F.relu(hidden), self.dropout * self.training)
        return direct + F.linear(hidden, self.second) / max(1, self.sizes[1]) ** 0.5


def _drop(x: Tensor, rate: float) -> Tensor:
    """Dropout from random bytes, which on a CPU are drawn over ten times faster than coins."""
    if not (cut := min(255, round(256 * rate))):
        return x
    words = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device)
    draws = words.random_(-(2**63), None).view(torch.uint8)[: x.numel()].view(x.shape)
    return x * (draws >= cut).to(x.dtype).mul_(256 / (256 - cut))


class Network(nn.Module):
    """Views to codes in a common space, and codes to class scores by sums along the tree."""

    def __init__(
        self,
        views: Views,
        paths: Tensor,
        n_hidden: int,
        n_components: int,
        dropout: float,
        completion: bool,
    ) -> None:
        super().__init__()
        self.views = views
        self.encoders = nn.ModuleList(
            ViewNetwork(width, n_hidden, n_components, dropout) for width in views.widths
        )
        self.paths: Tensor
        self.register_buffer("paths", paths)
        # From zero, so that an untrained model is the name match alone.
        self.nodes = nn.Parameter(torch.zeros(len(paths), n_components))
        shape = (len(views) * completion, n_components, n_components)
        self.completers = nn.Parameter(torch.zeros(shape))

    def codes(self, x: Tensor, present: Tensor) -> Tensor:
        """Codes (n_views, n_items, n_components) for standardised rows, zero for a missing view."""
        codes = [encoder(x[:, block]) for encoder, block in zip(self.encoders, self.views.slices)]
        return torch.stack(codes) * present.T[:, :, None]

    def guess(self, codes: Tensor, shown: Tensor) -> Tensor:
        """Each view's code as predicted from the mean code of the views that are shown."""
        mean = (codes * shown.T[:, :, None]).sum(0) / shown.sum(1, keepdim=True).clamp_min(1)
        return mean @ self.completers / mean.shape[1] ** 0.5

    def scores(self, codes: Tensor) -> Tensor:
        """Class scores for codes. A class's weights are the sum of its ancestors' and its own."""
        return codes @ (self.nodes.T @ self.paths) / codes.shape[-1]

    def evidence(self, x: Tensor, present: Tensor) -> Tensor:
        """Each view's scores (n_views, n_items, n_classes), completed where it is missing."""
        codes = self.codes(x, present)
        if len(self.completers):
            codes = torch.where(present.T[:, :, None], codes, self.guess(codes, present))
        return self.scores(codes)

    def loss(
        self, x: Tensor, present: Tensor, fixed: Tensor, y: Tensor, terms: Regularisation
    ) -> Tensor:
        """The mean loss of a batch. Each view must tell the class alone, beside its `fixed` logits.

        `fixed` is (n_items, n_views or 1, n_classes).
        """
        y = F.one_hot(y, fixed.shape[-1]).float()
        if terms.mixup:  # each row is blended with the one before, if that has the same views
            alike = (present == present.roll(1, 0)).all(1, keepdim=True)
            share = terms.mixup * torch.rand(len(x), 1, device=x.device) * alike
            x, y = x.lerp(x.roll(1, 0), share), y.lerp(y.roll(1, 0), share)
            fixed = fixed.lerp(fixed.roll(1, 0), share[..., None])
        codes = self.codes(x, present)
        weights = present.T.float()
        logs = (fixed.transpose(0, 1) + self.scores(codes).float()).log_softmax(2)
        loss = -((logs * y).sum(2) * weights).sum() / len(x)
        if terms.consistency and len(codes) > 1:
            mean = codes.sum(0) / weights.sum(0).clamp_min(1)[:, None]
            loss = loss + terms.consistency * ((codes - mean).square().mean(2) * weights).mean()
        if len(self.completers) > 1:
            bits = torch.tensor(self.views.bits, device=x.device)
            draw = torch.randint(self.views.complete + 1, (len(x), 1), device=x.device)
            shown = present & (draw & bits > 0)
            error = self.guess(codes.detach(), shown) - codes.detach()
            loss = loss + (error.square().mean(2) * (present & ~shown).T).mean()
        return loss + terms.tree_penalty * (self.nodes.square().mean(1) + 1e-8).sqrt().sum()
