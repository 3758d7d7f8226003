"""The one optimiser: L-BFGS on a factor L of the metric, so that M = LᵀL needs no projection."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import minimize

from pared._numeric import Floats, require_memory
from pared.metric._frames import apply

# Takes an array to a value, and to that value's gradient.
Term: TypeAlias = Callable[[Floats], tuple[float, Floats]]

_PATIENCE = 3  # One short step says little.
_START_LENGTH = 10.0  # The first step has length 1, and should be a modest one.
_FACTOR_COPIES = 40  # Most are L-BFGS's history.
_OUT_OF_ITERATIONS = 1  # SciPy's status.


class Objective(NamedTuple):
    """A loss on the rows' coordinates, plus a penalty on the factor."""

    rows: Floats
    loss: Term
    penalty: Term | None = None
    # Roughly the second derivative along each column of the factor. Evening it out saves steps.
    curvatures: Floats | float = 1.0

    def __call__(self, factor: Floats) -> tuple[float, Floats]:
        value, by_points = self.loss(apply(factor, self.rows))
        if factor.ndim == 1:
            gradient = np.einsum("ij,ij->j", by_points, self.rows)
        else:
            gradient = by_points.T @ self.rows
        if self.penalty is None:
            return value, gradient
        penalty, by_factor = self.penalty(factor)
        return value + penalty, gradient + by_factor


class Descent(NamedTuple):
    factor: Floats
    value: float
    n_iter: int
    converged: bool


def descend(
    objective: Objective, start: Floats, max_iter: int, tol: float, verbose: bool = False
) -> Descent:
    """Minimise until a step gains less than `tol` times (1 + the value), on average."""
    require_memory(
        _FACTOR_COPIES * start.nbytes,
        f"Learning {start.size:,} weights",
        "Pass diagonal=True, or learn fewer dimensions.",
    )
    stretch = np.sqrt(objective.curvatures)
    stretch = stretch * (_START_LENGTH / np.linalg.norm(start * stretch))
    values: list[float] = []

    def evaluate(stretched: Floats) -> tuple[float, Floats]:
        value, gradient = objective(stretched.reshape(start.shape) / stretch)
        return value, (gradient / stretch).ravel()

    def watch(intermediate_result: Any) -> None:
        values.append(value := intermediate_result.fun)
        if verbose:
            print(f"iteration {len(values)}: objective {value:.6g}", file=sys.stderr)
        if len(values) > _PATIENCE:
            gain = (values[-1 - _PATIENCE] - value) / _PATIENCE
            if gain < tol * (1 + abs(value)):
                raise StopIteration

    result = minimize(
        evaluate,
        (start * stretch).ravel(),
        jac=True,
        method="L-BFGS-B",
        callback=watch,
        options={"maxiter": max_iter, "ftol": 0, "gtol": 1e-9},
    )
    factor = result.x.reshape(start.shape) / stretch
    n_iter = max(len(values), 1)  # Finding that the start needs no step is an iteration too.
    return Descent(factor, float(result.fun), n_iter, result.status != _OUT_OF_ITERATIONS)


def trace_penalty(weight: float) -> Term:
    """Return `weight` times the trace of M."""
    return lambda factor: (weight * float(np.vdot(factor, factor)), 2 * weight * factor)


def logdet_penalty(weight: float) -> Term:
    """Return `weight` times M's divergence from the identity: tr M − log det M − d."""

    def penalty(factor: Floats) -> tuple[float, Floats]:
        inverse: Any
        if factor.ndim == 1:
            log_size, inverse = np.log(np.abs(factor)).sum(), 1 / factor
        else:
            log_size, inverse = np.linalg.slogdet(factor)[1], np.linalg.inv(factor).T
        divergence = np.vdot(factor, factor) - 2 * log_size - len(factor)
        return weight * float(divergence), 2 * weight * (factor - inverse)

    return penalty
