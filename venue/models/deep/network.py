"""The deep model's network and its loss."""

from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from venue.models.views import Views

# A view narrower than this has few columns to spare, and loses fewer of them to dropout.
FULL_DROPOUT_WIDTH = 384
BYTE_VALUES = 256
# Keeps the slope of a node's norm finite at zero, where every node starts.
NORM_EPSILON = 1e-8


class Inputs(NamedTuple):
    """Rows as the network is trained on them."""

    x: Tensor
    """Standardised, (n_items, n_features), and zero where a view is missing."""
    present: Tensor
    """Which views each row has, (n_items, n_views)."""
    fixed_logits: Tensor
    """What is known without learning, (n_items, n_views or 1, n_classes)."""


class Regularisation(NamedTuple):
    """The parts of the loss beside the log loss. See `Deep` for their meaning."""

    tree_penalty: float
    consistency: float
    mixup: float


class ViewNetwork(nn.Module):
    """A linear map into the common space, plus a correction through one hidden layer."""

    def __init__(self, width: int, n_hidden: int, n_components: int, dropout: float) -> None:
        super().__init__()
        self.n_components, self.n_hidden, self.dropout = n_components, n_hidden, dropout
        # Rows have about unit length, so unit weights give activations of unit variance.
        self.first = nn.Parameter(torch.randn(n_components + n_hidden, width))
        self.second = nn.Parameter(torch.randn(n_components, n_hidden))

    def forward(self, x: Tensor) -> Tensor:
        rate = self.dropout if self.training else 0.0
        x = _dropout(x, rate * min(1, x.shape[1] / FULL_DROPOUT_WIDTH))
        direct, hidden = F.linear(x, self.first).split([self.n_components, self.n_hidden], 1)
        hidden = _dropout(F.relu(hidden), rate)
        return direct + F.linear(hidden, self.second) / max(1, self.n_hidden) ** 0.5


def _dropout(x: Tensor, rate: float) -> Tensor:
    """Dropout from one random byte an entry, with the rate rounded to a 256th.

    It stands in for `F.dropout`, with which the whole of training takes 20 to 30% longer on a CPU
    (5,000 and 50,000 rows of `experiments/bench.py`).
    """
    threshold = min(BYTE_VALUES - 1, round(BYTE_VALUES * rate))
    if not threshold:
        return x
    words = torch.empty(ceil(x.numel() / torch.int64.itemsize), dtype=torch.int64, device=x.device)
    words.random_(torch.iinfo(torch.int64).min, None)  # all 64 bits
    draws = words.view(torch.uint8)[: x.numel()].view(x.shape)
    kept = (draws >= threshold).to(x.dtype)
    return x * kept.mul_(BYTE_VALUES / (BYTE_VALUES - threshold))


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
        n_completers = len(views) if completion else 0
        self.completers = nn.Parameter(torch.zeros(n_completers, n_components, n_components))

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

    def loss(self, inputs: Inputs, y: Tensor, terms: Regularisation) -> Tensor:
        """The mean loss of a batch. Each view must tell the class alone."""
        targets = F.one_hot(y, inputs.fixed_logits.shape[-1]).float()
        if terms.mixup:
            inputs, targets = _mix_up(inputs, targets, terms.mixup)
        codes = self.codes(inputs.x, inputs.present)
        counted = inputs.present.T.float()
        logits = inputs.fixed_logits.transpose(0, 1) + self.scores(codes).float()
        log_likelihoods = (logits.log_softmax(2) * targets).sum(2)
        loss = -(log_likelihoods * counted).sum() / len(y)
        if terms.consistency and len(codes) > 1:
            loss = loss + terms.consistency * _disagreement(codes, counted)
        if len(self.completers) > 1:
            loss = loss + self._completion_error(codes.detach(), inputs.present)
        node_norms = (self.nodes.square().mean(1) + NORM_EPSILON).sqrt()
        return loss + terms.tree_penalty * node_norms.sum()

    def _completion_error(self, codes: Tensor, present: Tensor) -> Tensor:
        """Hide some modalities of each row at random, and guess their codes from the rest."""
        n_patterns = self.views.complete + 1
        patterns = torch.randint(n_patterns, (len(present),), device=present.device)
        shown = present & self.views.presence(patterns)
        hidden = present & ~shown
        errors = (self.guess(codes, shown) - codes).square().mean(2)
        return (errors * hidden.T).mean()


def _mix_up(inputs: Inputs, targets: Tensor, largest_share: float) -> tuple[Inputs, Tensor]:
    """Blend each row with the one before, if that has the same views."""
    x, present, fixed_logits = inputs
    alike = (present == present.roll(1, 0)).all(1, keepdim=True)
    share = largest_share * torch.rand(len(x), 1, device=x.device) * alike
    x = x.lerp(x.roll(1, 0), share)
    fixed_logits = fixed_logits.lerp(fixed_logits.roll(1, 0), share[..., None])
    return Inputs(x, present, fixed_logits), targets.lerp(targets.roll(1, 0), share)


def _disagreement(codes: Tensor, counted: Tensor) -> Tensor:
    """The mean squared distance of an item's codes from their mean."""
    mean = codes.sum(0) / counted.sum(0).clamp_min(1)[:, None]
    return ((codes - mean).square().mean(2) * counted).mean()
