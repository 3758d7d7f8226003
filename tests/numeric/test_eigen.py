import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pared._numeric.eigen import (
    NotConvergedWarning,
    SymmetricOperator,
    leading_eigenpairs,
    with_standard_signs,
)

SIZE = 300
SPECTRA = {
    "falling": 1 / np.arange(1.0, SIZE + 1),
    "even": np.linspace(1, 0, SIZE),
    "negative values are the largest": np.r_[5, 4, 3, 2, 1, np.linspace(0, -100, SIZE - 5)],
    "all negative": -np.arange(1.0, SIZE + 1),
    "six copies": np.r_[9, [5] * 6, np.linspace(4, 0, SIZE - 7)],
    "nearly six copies": np.r_[9, 5 - 1e-11 * np.arange(6), np.linspace(4, 0, SIZE - 7)],
    "two values": np.r_[[2.0] * 6, np.ones(SIZE - 6)],
    "rank three": np.r_[3, 2, 1, np.zeros(SIZE - 3)],
    "identity": np.ones(SIZE),
    "zero": np.zeros(SIZE),
}


def matrix_with(values):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(len(values),) * 2)).Q
    return (rotation * values) @ rotation.T


def as_operator(matrix, block_size=4):
    return SymmetricOperator(len(matrix), lambda block: matrix @ block, block_size)


def assert_are_leading_pairs(pairs, matrix, values):
    norm = np.abs(matrix).max() * len(matrix) ** 0.5
    assert pairs.converged
    assert_allclose(pairs.values, values, rtol=0, atol=1e-11 * norm)
    assert_allclose(pairs.vectors @ pairs.vectors.T, np.eye(len(values)), atol=1e-12)
    residuals = pairs.vectors @ matrix - pairs.values[:, None] * pairs.vectors
    assert np.abs(residuals).max() <= 1e-11 * norm


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("block_size", [None, 1, 4])
@pytest.mark.parametrize("build", [matrix_with, np.diag])
def test_finds_the_highest_values(name, block_size, build):
    matrix = build(SPECTRA[name])
    pairs = leading_eigenpairs(as_operator(matrix, block_size) if block_size else matrix, 8)
    assert_are_leading_pairs(pairs, matrix, SPECTRA[name][:8])


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_large_matrix_in_any_unit(unit):
    values = unit / np.arange(1.0, 701)
    matrix = matrix_with(values)
    assert_are_leading_pairs(leading_eigenpairs(matrix, 3), matrix, values[:3])


@pytest.mark.parametrize("count", [3, SIZE - 2])
def test_excluded_directions_are_left_out(count):
    matrix = matrix_with(SPECTRA["all negative"])
    first = leading_eigenpairs(matrix, 2).vectors
    pairs = leading_eigenpairs(as_operator(matrix), count, orthogonal_to=first)
    assert_are_leading_pairs(pairs, matrix, SPECTRA["all negative"][2 : 2 + count])


def test_lanczos_repeats_itself_and_has_the_signs_of_lapack():
    matrix = matrix_with(SPECTRA["falling"])
    once, again = (leading_eigenpairs(as_operator(matrix), 5).vectors for _ in range(2))
    assert_array_equal(once, again)
    assert_allclose(once, leading_eigenpairs(matrix, 5).vectors, atol=1e-10)


def test_rounding_does_not_decide_a_sign():
    assert with_standard_signs(np.array([[0.5, -0.5 - 1e-12]]))[0, 0] > 0


@pytest.mark.parametrize(("dtype", "tolerance", "most"), [("f8", 1e-12, 8), ("f4", 1e-6, 5)])
def test_a_quickly_falling_spectrum_takes_few_passes(dtype, tolerance, most):
    diagonal = (0.8 ** np.arange(20_000)).astype(dtype)
    widths = []

    def times(block):
        widths.append(block.shape[1])
        return diagonal[:, None] * block.astype(dtype)

    pairs = leading_eigenpairs(SymmetricOperator(20_000, times, 16), 5, tolerance=tolerance)
    assert_allclose(pairs.values, diagonal[:5], rtol=tolerance)
    assert set(widths) == {16}
    assert len(widths) <= most


def test_says_when_it_did_not_converge():
    with pytest.warns(NotConvergedWarning, match="3 passes"):
        pairs = leading_eigenpairs(as_operator(matrix_with(SPECTRA["even"])), 4, max_passes=3)
    assert not pairs.converged


@pytest.mark.parametrize("size", [5, 600])
def test_refuses_nan(size):
    with pytest.raises(ValueError, match="NaN"):
        leading_eigenpairs(np.full((size, size), np.nan), 2)


def test_refuses_more_pairs_than_there_are():
    with pytest.raises(ValueError, match="4 eigenpairs in a space of 3"):
        leading_eigenpairs(np.eye(3), 4)
