"""Estimates of a trial's seconds on one core: a method's fit and map, and then the learners.

The terms follow each algorithm, and the factors were fitted to the clock on tables from 17 to
20,000 rows and from 7 to 20,000 columns. They are constants, so that results repeat anywhere.
"""

from collections.abc import Sequence

from pared.compare._method import Shape


def no_method(s: Shape) -> float:
    return 0.001 + 1e-8 * s.mapped_cells


def relieff(s: Shape) -> float:
    return 0.005 + s.rows**2 * (5e-10 + 3e-11 * s.encoded) + 2.7e-8 * s.mapped_cells


def gain(s: Shape) -> float:
    return 0.006 + s.columns * (1.5e-6 + 2.4e-7 * s.rows)


def forward(s: Shape, n_rounds: int) -> float:
    scoring = s.columns * (1e-5 + s.rows * (2.4e-7 + 2.6e-8 * s.classes))
    return 0.017 + min(n_rounds, s.columns) * (scoring + 7.4e-11 * s.rows * s.cells)


def backward(s: Shape) -> float:
    scoring = s.rows * s.columns**2 * (5e-9 + 2.4e-10 * s.classes)
    return 0.02 + scoring + 5e-9 * s.encoded**3 * (1 + 2 * s.classes)


def lvw(s: Shape, n_trials: int) -> float:
    each_row = 3.3e-7 + 4e-8 * s.classes + 7.5e-12 * s.rows * min(s.encoded, 128)
    return 0.058 + n_trials * (7.5e-5 + s.rows * each_row)


def lasso(s: Shape) -> float:
    each_class = s.rows * (1.1e-5 + 3e-9 * s.encoded)
    return 0.006 + s.encoded * (5.5e-6 + 1.3e-8 * s.rows) + s.classes * each_class


def dictionary(s: Shape) -> float:
    return 0.045 + min(s.rows, 256) * (2.2e-4 + 1.4e-6 * s.encoded) + 1.2e-7 * s.mapped_cells


def pca(s: Shape) -> float:
    return 0.002 + s.rank * (3e-11 * s.cells + 4e-10 * s.rank**2) + 1.5e-8 * s.mapped_cells


def kernel_method(s: Shape) -> float:
    return 0.003 + 4e-8 * s.rows**2 + 1e-10 * s.pairs * s.encoded


def isomap(s: Shape) -> float:
    searching = s.pairs * (2e-10 + 3e-11 * s.encoded) + 5e-8 * s.mapped_cells
    return 0.016 + 3e-5 * s.rows + 5e-6 * s.mapped_rows + searching


def lle(s: Shape) -> float:
    mapping = 1.7e-5 * s.mapped_rows + 1e-7 * s.mapped_cells + 1.3e-11 * s.pairs * s.encoded
    return 0.007 + 8e-8 * s.rows**2 + mapping


def nca(s: Shape) -> float:
    return 0.01 + s.rows * (4.6e-5 + 4.3e-8 * s.rows) + s.cells * (1.9e-7 + 7.4e-10 * s.rank)


def lmnn(s: Shape) -> float:
    return 0.01 + s.rows * (1.5e-5 + 4.3e-8 * s.rows) + s.cells * (4e-8 + 6.7e-10 * s.rank)


def itml(s: Shape) -> float:
    return 0.004 + 2.3e-5 * s.rows + 1.5e-7 * s.cells + 3e-6 * s.rank**2


def mmc(s: Shape) -> float:
    return 0.005 + 1.1e-5 * s.rows + 1.5e-7 * s.cells + s.rank**2 * (1.7e-6 + 1.2e-8 * s.rank)


def learners(s: Shape, widths: Sequence[float]) -> float:
    n_scored = s.mapped_rows - s.rows
    seconds = 8e-11 * s.rows * n_scored * widths[-1]
    for width in widths:
        neighbors = n_scored * (1.4e-6 + 5e-10 * s.rows)
        linear = 2.4e-10 * width * min(width, s.rows) + s.classes * (1.4e-7 + 1.1e-8 * width)
        seconds += 4.7e-4 + neighbors + s.rows * linear
    return seconds
