"""All that least squares needs of some rows."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from pared._numeric import Floats, Ints
from pared.sparse._solver import Solver, gram_solvers


class Moments(NamedTuple):
    """The target is the last column."""

    weight: float
    means: Floats  # Zeros where there is no intercept.
    covariance: Floats

    def solver(self, positive: bool) -> Solver:
        return next(gram_solvers(self.covariance, np.zeros((1, len(self.means) - 1)), positive))

    def errors(self, train_means: Floats, used: Ints, coefs: Floats) -> Floats:
        """Return these rows' mean squared error under each model, (n_models, n_used)."""
        used, coefs = np.append(used, -1), np.column_stack([coefs, -np.ones(len(coefs))])
        variances = np.vecdot(coefs @ self.covariance[np.ix_(used, used)], coefs)
        errors: Floats = np.maximum(variances, 0) + (coefs @ (self.means - train_means)[used]) ** 2
        return errors


def pooled(parts: list[Moments]) -> Moments:
    """Join the moments of disjoint rows.

    Subtracting a fold from the whole would be shorter, but one outlier in that fold would cancel
    every digit of the rest.
    """
    weights = np.array([part.weight for part in parts])
    shares = weights / weights.sum()
    shifts = np.array([part.means - parts[0].means for part in parts])
    mean_shift = shares @ shifts
    shifts -= mean_shift
    covariance = shifts.T * shares @ shifts
    for share, part in zip(shares, parts, strict=True):
        covariance = blas.daxpy(part.covariance.ravel(), covariance.ravel(), a=share)
    return Moments(
        weights.sum(), parts[0].means + mean_shift, covariance.reshape(len(mean_shift), -1)
    )
