"""A second opinion on a view: how near a row lies to each class's centre.

This is linear discriminant analysis. It learns a rare class from few rows, where a network
is slow to.
"""

import torch
from torch import Tensor

# Each centre is drawn towards the middle of all rows, as if this many of its rows lay there.
PRIOR_ROWS = 1.0


def fit_centres(x: Tensor, y: Tensor, n_classes: int) -> Tensor:
    """Weights (width + 1, n_classes), the last row a bias, for centred rows (n_items, width).

    The covariance within the classes gets its mean variance added to its diagonal. If a class
    has no rows, the others would take its items, so the weights are then all zero.
    """
    if len(y.unique()) < n_classes:
        return x.new_zeros(x.shape[1] + 1, n_classes)
    members = torch.nn.functional.one_hot(y, n_classes).to(x.dtype)
    centres = members.T @ x / (members.sum(0)[:, None] + PRIOR_ROWS)
    residuals = x - centres[y]
    covariance = residuals.T @ residuals / len(x)
    covariance.diagonal().add_(covariance.diagonal().mean().clamp_min(torch.finfo().eps))
    weights = torch.linalg.solve(covariance, centres.T)
    return torch.cat([weights, -(centres.T * weights).sum(0, keepdim=True) / 2])


def score_centres(x: Tensor, weights: Tensor) -> Tensor:
    """Centred log likelihoods (n_items, n_classes)."""
    scores = x @ weights[:-1] + weights[-1]
    return scores - scores.mean(1, keepdim=True)
