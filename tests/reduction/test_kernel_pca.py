import msgspec
import numpy as np
import pytest
import scipy.sparse
from sklearn import decomposition
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

from pared._maps import LinearMap
from pared._maps._kernel import DistanceMap, Kernel, KernelMap
from pared._numeric.eigen.scaling import MissingAxesWarning
from pared.reduction import ClassicalMDS, KernelPCA
from tests.contract import assert_keeps_contract
from tests.reduction.shapes import coil20, digits, disparity, roll, split

KERNELS = ["linear", "poly", "rbf", "sigmoid", "cosine"]


def assert_agrees(X, new, count, **settings):
    ours = KernelPCA(count, **settings)
    theirs = decomposition.KernelPCA(count, random_state=0, **settings)

    assert disparity(ours.fit_transform(X), theirs.fit_transform(X)) < 1e-14
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-9)
    np.testing.assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=1e-8)
    assert disparity(ours.transform(new), theirs.transform(new)) < 1e-14


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
def test_keeps_the_contract(kernel):
    assert_keeps_contract(KernelPCA(kernel=kernel))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", ["small roll", "roll", "digits", "coil20"])
def test_agrees_with_scikit_learn(request, name, kernel):
    if name == "coil20":
        X = coil20(request.getfixturevalue("outside_data"))
    else:
        X = digits() / 16 if name == "digits" else roll(2000 if name == "roll" else 200) / 10

    assert_agrees(*split(X), 3, kernel=kernel)


def test_a_narrow_kernel_with_crowded_eigenvalues_agrees():
    assert_agrees(*split(roll(2000)), 8, kernel="rbf")


def test_parameters_callables_and_matrices_agree():
    X, new = split(roll(60) / 10)

    assert_agrees(X, new, 4, kernel="poly", degree=2, gamma=0.3, coef0=2)
    assert_agrees(X, new, 4, kernel=lambda a, b, c: (a @ b + c) ** 2, kernel_params={"c": 3})
    X, new = split(roll(1200) / 10)
    assert_agrees(rbf_kernel(X), rbf_kernel(new, X), 4, kernel="precomputed")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n_columns", [30, 600])
def test_sparse_rows_give_what_dense_rows_do(kernel, n_columns):
    X = scipy.sparse.random_array((300, n_columns), density=0.05, rng=0).toarray()
    X[:, 0] = np.linspace(1, 2, 300) + (1e8 if kernel == "rbf" else 0)
    expected = KernelPCA(3, kernel=kernel).fit_transform(X)

    fitted = KernelPCA(3, kernel=kernel).fit(scipy.sparse.csr_array(X))

    for rows in X, scipy.sparse.csr_array(X):
        np.testing.assert_allclose(fitted.transform(rows), expected, atol=1e-8)


@pytest.mark.parametrize("n_rows", [200, 1200])
def test_offsets_and_far_clusters_cost_rbf_no_digits(n_rows):
    X = (roll(n_rows) * 16).round() / 64  # Exact beside 1e12.
    is_far = np.arange(n_rows)[:, None] % 3 == 0
    expected = KernelPCA(4, kernel="rbf").fit_transform(X + 1000 * is_far)

    moved = np.asfortranarray(X + 1e12 * is_far - 1e9)
    fitted = KernelPCA(4, kernel="rbf", n_jobs=1)

    np.testing.assert_array_equal(fitted.fit_transform(moved), expected)
    np.testing.assert_allclose(fitted.transform(moved), expected, atol=1e-9)


def test_float32_rows_are_fitted_in_float64():
    X = (roll(1000) + 1000).astype(np.float32)

    coordinates = KernelPCA(2, kernel="rbf").fit_transform(X)

    expected = KernelPCA(2, kernel="rbf").fit_transform(X.astype(np.float64))
    np.testing.assert_array_equal(coordinates, expected.astype(np.float32), strict=True)


@pytest.mark.parametrize(("kernel", "n_axes"), [("linear", 3), ("cosine", 3), ("poly", 19)])
@pytest.mark.parametrize("n_rows", [50, 1000])
def test_axes_that_do_not_exist_are_zeros_or_left_out(kernel, n_axes, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))

    with pytest.warns(MissingAxesWarning, match=f"Only {n_axes} of the 25"):
        fitted = KernelPCA(25, kernel=kernel).fit(X)

    assert not fitted.eigenvalues_[n_axes:].any()
    assert not fitted.transform(X)[:, n_axes:].any()
    for shorter in KernelPCA(kernel=kernel), KernelPCA(25, kernel=kernel, remove_zero_eig=True):
        np.testing.assert_allclose(
            shorter.fit(X).transform(X), fitted.transform(X)[:, :n_axes], atol=1e-7
        )


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_inverse_transform_agrees_with_scikit_learn(kernel):
    X, new = split(roll(400) / 10)
    settings = {"kernel": kernel, "alpha": 0.1, "fit_inverse_transform": True}
    ours, theirs = KernelPCA(3, **settings).fit(X), decomposition.KernelPCA(3, **settings).fit(X)

    restored = ours.inverse_transform(ours.transform(new))

    np.testing.assert_allclose(restored, theirs.inverse_transform(theirs.transform(new)), atol=1e-7)
    with pytest.raises(NotFittedError, match="fit_inverse_transform=True"):
        KernelPCA(2).fit(X).inverse_transform(new[:, :2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"n_components": 21}, "more than the number of rows"),
        ({"gamma": -1}, "gamma must be"),
        ({"kernel": "poly", "degree": 0.5, "coef0": -1e6}, "gave NaN or infinity"),
        ({"kernel": "precomputed"}, "must be symmetric"),
        ({"kernel": "precomputed", "fit_inverse_transform": True}, "with a precomputed kernel"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        KernelPCA(**settings).fit(np.random.default_rng(0).normal(size=(20, 20)))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, "n_components"),
        ({"n_components": 100_000}, "n_components"),
        ({"n_components": 2, "fit_inverse_transform": True}, "fit_inverse_transform=False"),
    ],
)
def test_a_job_too_large_for_memory_is_refused(settings, remedy):
    with pytest.raises(MemoryError, match=f"GB of memory.*{remedy}"):
        KernelPCA(kernel="rbf", **settings).fit(np.zeros((2_000_000, 1)))


@pytest.mark.parametrize(
    ("estimator", "kind"),
    [
        (KernelPCA(3, kernel="poly", degree=2), KernelMap),
        (KernelPCA(3, kernel="rbf", gamma=np.float32(0.01)), KernelMap),
        (ClassicalMDS(3, metric="cityblock"), KernelMap),
        (ClassicalMDS(3, metric="precomputed"), DistanceMap),
        (ClassicalMDS(3), LinearMap),
    ],
)
def test_a_map_is_stored_and_shortened_without_change(estimator, kind):
    X = np.linalg.norm(roll(30)[:, None] - roll(30), axis=2)
    fitted = estimator.fit(X).map_

    stored = msgspec.json.encode(fitted.leading(2), enc_hook=np.ndarray.tolist)
    loaded = msgspec.json.decode(stored, type=kind, dec_hook=lambda _, cells: np.array(cells))

    np.testing.assert_allclose(loaded(X), estimator.transform(X)[:, :2], rtol=1e-10)


def test_a_map_that_does_not_hold_together_is_refused():
    with pytest.raises(ValueError, match=r"KernelMap\.rows"):
        KernelMap(Kernel("rbf"), np.zeros((4, 2)), LinearMap(np.zeros(5), np.zeros((1, 5))))
    with pytest.raises(ValueError, match=r"Kernel\.name"):
        Kernel("gauss")
    with pytest.raises(ValueError, match="negative or not finite"):
        Kernel("rbf", gamma=-1.0)
