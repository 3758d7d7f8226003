"""What must not change Relief-F's weights, and the inputs that strain its shortcuts."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csc_matrix, csr_array, random_array

from pared.selection import ReliefF
from tests.selection.relief_reference import relieff, rrelieff


def weights(X, y, **options):
    return ReliefF(**options).fit(X, y).feature_importances_


def peak_bytes(X, y, **options):
    weights(X[:100], np.arange(100) % 2)  # Compiling allocates too.
    tracemalloc.start()
    try:
        weights(X, y, n_jobs=1, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(params=["classes", "numbers"])
def tied(request):
    """2000×5 integers from 0 to 2, where nearly every k-th neighbour is tied."""
    generator = np.random.default_rng(0)
    X = generator.integers(3, size=(2000, 5))
    signal = X[:, 0] * X[:, 1] + generator.normal(size=2000)
    return X, signal > 1 if request.param == "classes" else signal


@pytest.mark.parametrize("options", [{}, {"n_samples": 100, "random_state": 0}])
def test_row_order_changes_no_bit(tied, options):
    X, y = tied
    order = np.random.default_rng(1).permutation(len(X))

    assert_array_equal(weights(X[order], y[order], **options), weights(X, y, **options))


def test_ties_hold_when_columns_are_summed_in_another_order():
    generator = np.random.default_rng(0)
    X, y = generator.integers(8, size=(400, 20)) / 7, generator.integers(3, size=400)
    order = generator.permutation(20)

    assert_allclose(weights(X[:, order], y), weights(X, y)[order], rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("change", "rounding"),
    [
        (lambda X: X * [0.1, 0.3, -7.7, 1e-200, 1e200], 1e-14),
        (lambda X: X * 0.1 + 1000, 1e-11),
        (lambda X: X * 0.1 + 1e8, 1e-6),
        (lambda X: (X * 0.1 + 1).astype(np.float32), 1e-6),
        (lambda X: (X + 1e6).astype(np.float32), 1e-14),
        (lambda X: (X * 127).astype(np.uint8), 1e-14),
        (lambda X: (X + 60000).astype(np.uint16), 1e-14),
        (lambda X: ((X - 1) * 127).astype(np.int8), 1e-14),
        (lambda X: np.asfortranarray(X, np.float64), 0),
        (lambda X: X.tolist(), 0),
        (csr_array, 1e-14),
        (csc_matrix, 1e-14),
        (lambda X: csr_array(X + 1e8), 1e-14),
    ],
)
def test_offset_unit_type_and_layout_do_not_matter(tied, change, rounding):
    X, y = tied

    assert_allclose(weights(change(X), y), weights(X, y), rtol=0, atol=rounding)


def test_repeated_sparse_cells_add_up_and_the_input_is_left_alone():
    generator = np.random.default_rng(0)
    cells = coo_array((np.ones(300), generator.integers([[40], [6]], size=(2, 300))))
    order = np.argsort(cells.row, kind="stable")
    starts = np.searchsorted(cells.row[order], np.arange(41))
    X, y = csr_array((cells.data, cells.col[order], starts)), np.arange(40) % 2

    assert_allclose(weights(X, y), weights(cells.toarray(), y), rtol=0, atol=1e-14)
    assert X.nnz == 300


def test_thread_count_changes_no_bit():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(1500, 20)), generator.integers(3, size=1500)

    assert_array_equal(weights(X, y, n_jobs=1), weights(X, y, n_jobs=3))


@pytest.mark.parametrize("store", [np.asarray, csr_array])
@pytest.mark.parametrize("n_columns", [3, 40])
def test_neighbours_too_close_for_float32_are_told_apart(store, n_columns):
    generator = np.random.default_rng(0)
    X = generator.integers(2, size=(4, n_columns))[generator.integers(4, size=120)]
    X, y = X + 1e-7 * generator.normal(size=X.shape), generator.integers(2, size=120)
    X[:2] = [[0], [1]]

    expected = relieff(X, y, [False] * n_columns, k=3)
    assert_allclose(weights(store(X), y, n_neighbors=3), expected, rtol=0, atol=1e-14)


@pytest.mark.parametrize("diff", ["absolute", "squared"])
def test_many_columns_of_both_kinds_follow_the_formula(diff):
    generator = np.random.default_rng(0)
    categorical, power = np.arange(37) % 3 == 0, 1 + (diff == "squared")
    X = generator.normal(size=(100, 37))
    X[:, categorical] = generator.choice([-1e12, 0, 1e-9, 2**24, 2**24 + 1], (100, 13))
    y, options = generator.normal(size=100), {"diff": diff, "categorical_features": categorical}

    assert_allclose(weights(X, y, **options), rrelieff(X, y, categorical, power=power), atol=1e-14)
    expected = relieff(X, y > 0, categorical, power=power)
    assert_allclose(weights(X, y > 0, **options), expected, atol=1e-14)


def test_samples_average_to_the_weights_of_all_rows():
    generator = np.random.default_rng(0)
    X = generator.integers(3, size=(90, 3))
    y = (X[:, 0] + (generator.random(90) < 0.2)) % 3

    samples = np.array([weights(X, y, n_samples=30, random_state=seed) for seed in range(300)])

    assert samples.std(axis=0).min() > 0
    assert (abs(samples.mean(axis=0) - weights(X, y)) < 4 * samples.std(axis=0) / 300**0.5).all()


def test_a_seed_draws_the_same_rows_whatever_the_unit_or_storage(tied):
    X, y = tied
    options = {"n_samples": 50, "random_state": 3}

    assert_allclose(weights(csr_array(X * 0.3), y, **options), weights(X + 9, y, **options))
    assert_array_equal(weights(X, y, n_samples=10**6), weights(X, y))


def test_copies_of_a_few_rows_are_merged():
    X = np.random.default_rng(0).integers(2, size=(300_000, 3)).astype(float)

    assert_allclose(weights(X, X[:, 1]), [0, 1, 0], rtol=0, atol=1e-12)


def test_memory_does_not_grow_with_the_classes_or_the_ties():
    X, fixed_block_bytes = np.arange(2000.0)[:, None], 8e6

    assert peak_bytes(X, np.arange(2000) // 2) < fixed_block_bytes
    assert peak_bytes(X, np.arange(2000) % 2, categorical_features="all") < fixed_block_bytes


def test_sparse_input_stays_sparse():
    X = random_array((1000, 200_000), density=1e-4, format="csr", rng=0)

    assert peak_bytes(X, np.arange(1000) % 2) < 100e6  # A sixteenth of the dense table.
    assert ReliefF(5).fit_transform(X, np.arange(1000) % 2).format == "csr"
