import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pared._numeric.eigen import SymmetricOperator, with_standard_signs
from pared._numeric.eigen.scaling import MissingAxesWarning, classical_scaling, warn_of_missing_axes

FORMS = {
    "matrix": lambda matrix: matrix,
    "operator": lambda matrix: SymmetricOperator(len(matrix), lambda block: matrix @ block),
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def points(n_rows, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, 3)) * [3, 2, 1] + 5


@every_form
@pytest.mark.parametrize("size", [12, 600])
def test_coordinates_are_those_of_the_doubly_centred_matrix(form, size):
    squares = cdist(points(size), points(size), "cityblock") ** 2
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-0.5 * centring @ squares @ centring)
    expected = with_standard_signs(vectors.T[::-1][:3]).T * np.sqrt(values[::-1][:3])

    scaling = classical_scaling(form(squares), 3, squared_distances=True)

    np.testing.assert_allclose(scaling.eigenvalues, values[::-1][:3])
    np.testing.assert_allclose(scaling.coordinates, expected, atol=1e-9)
    np.testing.assert_allclose((squares - scaling.means) @ scaling.axes.T, expected, atol=1e-9)


@every_form
@pytest.mark.parametrize("size", [12, 600])
def test_a_new_row_keeps_its_distances_under_the_linear_kernel(form, size):
    X, new = points(size), points(5, seed=1)
    scaling = classical_scaling(form(X @ X.T), 3)
    placed = (new @ X.T - scaling.means) @ scaling.axes.T
    np.testing.assert_allclose(cdist(placed, scaling.coordinates), cdist(new, X), atol=1e-9)


@every_form
@pytest.mark.parametrize(("size", "n_axes"), [(1, 0), (3, 2), (12, 3), (600, 3)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_makes_no_axis(form, size, n_axes, dtype):
    squares = cdist(points(size), points(size), "sqeuclidean").astype(dtype).astype(float)
    scaling = classical_scaling(
        form(squares), 5, squared_distances=True, precision=np.finfo(dtype).eps
    )
    assert scaling.n_axes == n_axes
    assert not scaling.coordinates[:, n_axes:].any()
    assert not scaling.axes[n_axes:].any()


@every_form
def test_negative_eigenvalues_give_zeros_and_a_warning(form):
    squares = cdist(points(12), points(12), "cityblock") ** 2
    scaling = classical_scaling(form(squares), 10, squared_distances=True)
    assert scaling.eigenvalues[-1] < -1e-3
    assert scaling.n_axes == np.count_nonzero(scaling.eigenvalues > 1e-9)
    assert not scaling.coordinates[:, scaling.n_axes :].any()
    with pytest.warns(MissingAxesWarning, match=f"Only {scaling.n_axes} of the 10 axes"):
        warn_of_missing_axes(scaling.n_axes, 10)
