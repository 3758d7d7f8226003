"""Print how often basis pursuit recovers a sparse signal, around Donoho and Tanner's threshold."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from pared.sparse import basis_pursuit

N_ATOMS = 500
N_TRIALS = 100
SHARES = (0.7, 0.85, 1.0, 1.15, 1.3)


def threshold(rows_per_atom):
    """The most nonzeros per row that a large normal matrix recovers.

    The formula is that of Donoho, Maleki and Montanari (2009).
    """

    def nonzeros_per_row(z):
        risk = 2 * ((1 + z**2) * norm.cdf(-z) - z * norm.pdf(z))
        return (1 - risk / rows_per_atom) / (1 + z**2 - risk)

    return -minimize_scalar(lambda z: -nonzeros_per_row(z), bounds=(0.01, 5)).fun


def success_rate(n_rows, n_atoms, n_nonzero, n_trials):
    rng = np.random.default_rng([n_rows, n_nonzero])
    n_recovered = 0
    for _ in range(n_trials):
        A, signal = rng.standard_normal((n_rows, n_atoms)), np.zeros(n_atoms)
        signal[rng.choice(n_atoms, n_nonzero, replace=False)] = rng.standard_normal(n_nonzero)
        n_recovered += np.allclose(basis_pursuit(A, A @ signal).coef, signal)
    return n_recovered / n_trials


if __name__ == "__main__":
    print("| Measurements | Threshold k* |", *(f"{share:g} k* |" for share in SHARES))
    print("|--:" * (2 + len(SHARES)) + "|")
    for n_rows in (50, 125, 250, 375):
        critical = n_rows * threshold(n_rows / N_ATOMS)
        rates = [success_rate(n_rows, N_ATOMS, round(s * critical), N_TRIALS) for s in SHARES]
        print(f"| {n_rows} | {critical:.1f} |", *(f"{rate:.0%} |" for rate in rates))
