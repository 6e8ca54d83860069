"""The alternating direction method of multipliers, for a quadratic plus a non-smooth penalty."""

from collections.abc import Callable

import torch
from torch import Tensor

from venue.models.linalg import warn_unconverged

Step = Callable[[Tensor, float], Tensor]
CHECK_EVERY, RELAXATION = 5, 1.7


def solve_admm(
    smooth_step: Step,
    proximal_step: Step,
    objective: Callable[[Tensor], Tensor],
    start: Tensor,
    max_iter: int,
    tol: float,
) -> tuple[Tensor, list[float]]:
    """Minimise f + g. Each step maps (V, ρ) to the minimiser of its function + ρ/2·‖· − V‖².

    It stops when the primal and dual residuals, which vanish only at the optimum, are both under
    `tol` in relative terms. Also returns the objective at every fifth iteration.
    """
    solution, dual, rho = start, torch.zeros_like(start), 1.0
    history = []
    for iteration in range(1, max_iter + 1):
        smooth, previous = smooth_step(solution - dual, rho), solution
        relaxed = torch.lerp(solution, smooth, RELAXATION)
        solution = proximal_step(relaxed + dual, rho)
        dual += relaxed - solution
        if iteration % CHECK_EVERY and iteration < max_iter:
            continue
        history.append(float(objective(solution)))
        size, force = float(solution.norm()), float(dual.norm())
        infeasible = float((smooth - solution).norm()) / max(size, 1e-3 * force, 1e-30)
        moving = float((solution - previous).norm()) / max(force, 1e-3 * size, 1e-30)
        if max(infeasible, moving) <= tol:
            return solution, history
        # Keep the two residuals alike. Freezing ρ in the end guarantees convergence.
        change = min(max(((infeasible + 1e-30) / (moving + 1e-30)) ** 0.5, 0.2), 5)
        if iteration <= 200 and not 0.7 < change < 1.4:
            rho, dual = rho * change, dual / change
    warn_unconverged("ADMM", max_iter)
    return solution, history
