"""PCA as a Gaussian model (Tipping and Bishop, 1999), and the number of axes that suits it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from pared._numeric import Floats


class GaussianModel(NamedTuple):
    """A normal distribution with its own variance on some axes, and `noise` in other directions."""

    axes: Floats
    variances: Floats
    noise: float

    def covariance(self) -> Floats:
        isotropic = self.noise * np.eye(self.axes.shape[1])
        return (self.axes.T * (self.variances - self.noise)) @ self.axes + isotropic

    def inverse(self) -> "GaussianModel":
        """Return the model whose covariance is this one's precision."""
        has_noise = self.axes.shape[1] > len(self.axes)
        if not self.variances.all() or (has_noise and self.noise == 0):
            raise ValueError(
                "The rows have no variance in some direction, so the model has no density. "
                "Fit fewer components than the rank of the rows."
            )
        return GaussianModel(self.axes, 1 / self.variances, 1 / self.noise if has_noise else 0.0)

    def log_density(self, deviations: Floats) -> Floats:
        """Return the log-likelihood of rows, given their deviations from the mean."""
        precision = self.inverse()
        n_axes, n_columns = self.axes.shape
        along = deviations @ self.axes.T
        energy: Floats = along**2 @ precision.variances + np.log(self.variances).sum()
        if n_columns > n_axes:
            energy += np.square(deviations - along @ self.axes).sum(axis=1) * precision.noise
            energy += (n_columns - n_axes) * math.log(self.noise)
        energy += n_columns * math.log(2 * math.pi)
        return -energy / 2


def most_likely_count(variances: Floats, n_rows: int) -> int:
    """Return the number of axes with the highest evidence (Minka, 2000, equation 30).

    `variances` has one value for each column, highest first, in any unit.
    """
    rank = int(np.count_nonzero(variances))
    if rank < len(variances) or rank == 1:
        return max(rank, 1)  # With no noise left, the likelihood is infinite.
    counts = np.arange(1, rank)
    n_others = rank - counts
    noise = np.cumsum(variances[::-1])[::-1][1:] / n_others
    n_angles = rank * counts - counts * (counts + 1) / 2
    halves = (n_others + 1) / 2
    log_prior = np.cumsum(gammaln(halves) - halves * math.log(math.pi) - math.log(2))
    log_likelihood = -n_rows / 2 * (np.cumsum(np.log(variances[:-1])) + n_others * np.log(noise))
    log_volume = (n_angles + counts) / 2 * math.log(2 * math.pi / n_rows)
    evidence = log_prior + log_likelihood + log_volume - _log_curvature(variances, noise) / 2
    return int(counts[evidence.argmax()])


def _log_curvature(variances: Floats, noise: Floats) -> Floats:
    """Return the log-determinant of the Hessian per row, for each count from 1."""

    def sum_of_logs(gaps: Floats, scales: Floats) -> float:
        # Equal variances would make the evidence infinite, so no gap counts as less than rounding.
        return float(np.log(np.maximum(gaps, np.finfo(np.float64).eps * scales)).sum())

    curvature = np.empty(len(noise))
    precisions = 1 / variances
    among_kept = 0.0
    for last in range(len(noise)):
        among_kept += sum_of_logs(variances[last] - variances[last + 1 :], variances[last])
        among_kept += sum_of_logs(precisions[last] - precisions[:last], precisions[last])
        with_noise = sum_of_logs(1 / noise[last] - precisions[: last + 1], 1 / noise[last])
        curvature[last] = among_kept + (len(noise) - last) * with_noise
    return curvature
