import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import decomposition
from threadpoolctl import threadpool_limits

from pared.reduction import PCA
from tests.contract import assert_keeps_contract

ATTRIBUTES = [
    "n_components_",
    "n_samples_",
    "mean_",
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "noise_variance_",
]
# Tall and wide, each through every axis, through its square, and through products alone.
SHAPES = [(300, 12), (12, 40), (400, 150), (150, 400), (930, 900), (900, 930)]
FORMS = [np.asarray, sparse.csr_array]


def sample(n_rows, n_columns, rank=12, noise=0.1):
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_rows, rank)) * 0.7 ** np.arange(rank)
    rows = factors @ random.normal(size=(rank, n_columns))
    return rows + noise * random.normal(size=rows.shape) + random.normal(size=n_columns)


def assert_same_fit(ours, theirs, tolerance=1e-9):
    for name in ATTRIBUTES:
        assert_allclose(
            getattr(ours, name), getattr(theirs, name), rtol=tolerance, atol=tolerance, err_msg=name
        )


def test_keeps_the_contract():
    assert_keeps_contract(PCA())


def test_matches_r_on_usarrests(outside_data):
    table = pd.read_csv(outside_data / "reference/USArrests.csv", index_col=0)
    answer = pd.read_csv(outside_data / "reference/USArrests_prcomp.csv", index_col=0)
    scaled = (table - table.mean()) / table.std()
    pca = PCA().fit(scaled)
    loadings = answer.loc[table.columns].to_numpy()
    signs = np.sign(loadings[0] * pca.components_[:, 0])
    assert_allclose(pca.components_.T * signs, loadings, atol=1e-7)
    assert_allclose(np.sqrt(pca.explained_variance_), answer.loc["sdev"], atol=1e-7)
    scores = answer.loc[["score_Alabama", "score_Alaska"]]
    assert_allclose(pca.transform(scaled[:2]) * signs, scores, atol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_matches_a_full_svd_in_every_form(shape):
    X = sample(*shape)
    X[X < 0.5] = 0
    theirs = decomposition.PCA(3, whiten=True, svd_solver="full").fit(X)
    for form in (np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix):
        ours = PCA(3, whiten=True).fit(form(X))
        assert_same_fit(ours, theirs)
        coordinates = ours.transform(form(X))
        assert_allclose(coordinates, theirs.transform(X), atol=1e-9)
    restored = theirs.inverse_transform(coordinates)
    assert_allclose(ours.inverse_transform(coordinates), restored, atol=1e-9)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(1200, 880), (880, 1200), (600, 300)])
def test_axes_that_barely_stand_out(shape, order):
    X = np.asarray(sample(*shape, noise=100) + 1e3, order=order)
    assert_same_fit(PCA(3).fit(X), decomposition.PCA(3, svd_solver="full").fit(X), 1e-8)


@pytest.mark.parametrize("wanted", [None, 0.5, 0.99, "mle"])
@pytest.mark.parametrize("shape", [(40, 15), (300, 30), (100, 8)])
def test_chooses_the_count_that_scikit_learn_does(wanted, shape):
    X = sample(*shape)
    assert_same_fit(PCA(wanted).fit(X), decomposition.PCA(wanted, svd_solver="full").fit(X))


def test_a_share_of_a_matrix_too_large_to_make_dense():
    X = sparse.random_array((60_000, 50_000), density=1e-4, rng=0, format="csr")
    X = X @ sparse.diags_array(np.maximum(0.93 ** np.arange(50_000), 1e-4))
    shares = PCA(0.97).fit(X).explained_variance_ratio_
    assert len(shares) > 16
    assert shares[:-1].sum() <= 0.97 < shares.sum()


def test_repeated_sparse_cells_are_summed():
    X = sparse.csr_array(([1.0, 2, 5, 4], [0, 0, 1, 0], [0, 2, 3, 4]), shape=(3, 2))
    assert_same_fit(PCA().fit(X), PCA().fit([[3, 0], [0, 5], [4, 0]]))


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1000), (np.float64, 1e12)])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(5000, 10), *SHAPES[3:5]])
def test_an_offset_changes_nothing(dtype, offset, form, shape):
    moved = (sample(*shape) + offset).astype(dtype)
    X = moved.astype(np.float64) - offset
    ours, exact = PCA(3).fit(form(moved)), PCA(3).fit(X)
    coordinates = ours.transform(form(moved))
    assert coordinates.dtype == ours.components_.dtype == dtype
    assert_allclose(ours.components_, exact.components_, atol=100 * np.finfo(dtype).eps + 1e-11)
    # The mean itself is stored to the precision of float64 and no finer.
    assert np.ptp(coordinates - exact.transform(X), axis=0).max() < 1e3 * np.finfo(dtype).eps + 1e-9
    assert_allclose(coordinates, exact.transform(X), atol=1e-3)


@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e-70, 1e70, 1e160, 1e300])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [*SHAPES[:4], (150, 900)])
def test_the_unit_changes_nothing(unit, form, shape):
    X = sample(*shape)
    ours, plain = PCA(3, whiten=True).fit(form(X * unit)), PCA(3, whiten=True).fit(X)
    assert_allclose(ours.singular_values_, plain.singular_values_ * unit)
    assert_allclose(ours.explained_variance_ratio_, plain.explained_variance_ratio_)
    assert_allclose(ours.transform(form(X * unit)), plain.transform(X), atol=1e-9)


def test_unsigned_rows_do_not_wrap_around():
    X = np.random.default_rng(0).integers(256, size=(50, 6), dtype=np.uint8)
    ours = PCA().fit(X)
    assert_same_fit(ours, PCA().fit(X.astype(float)))
    assert_allclose(ours.map_(X), ours.transform(X.astype(float)))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", SHAPES)
def test_small_axes_survive_a_column_of_another_scale(form, shape):
    X = sample(*shape)
    X[:, 5] *= 1e8
    exact = decomposition.PCA(3, svd_solver="full").fit(X)
    ours = PCA(3).fit(form(X))
    assert_allclose(ours.components_, exact.components_, atol=1e-6)
    assert_allclose(ours.explained_variance_, exact.explained_variance_, rtol=1e-7)
    assert_allclose(ours.noise_variance_, exact.noise_variance_, rtol=1e-7)


@pytest.mark.parametrize("shape", [(200, 23), (23, 200)])
def test_singular_values_over_eleven_decades(shape):
    random = np.random.default_rng(0)
    left = np.linalg.qr(np.c_[np.ones(shape[0]), random.normal(size=(shape[0], 22))]).Q[:, 1:]
    right = np.linalg.qr(random.normal(size=(shape[1], 22))).Q
    values = np.logspace(0, -11, 22)
    pca = PCA(22).fit((left * values) @ right.T)
    assert_allclose(pca.singular_values_, values, rtol=1e-9, atol=1e-15)
    assert_allclose(np.abs(pca.components_ @ right), np.eye(22), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", SHAPES[:5])
def test_whitening_leaves_empty_axes_at_zero(dtype, offset, form, shape):
    X = form((sample(*shape, rank=2, noise=0) + offset).astype(dtype))
    pca = PCA(3, whiten=True).fit(X)
    coordinates = pca.transform(X)
    assert_allclose(coordinates[:, :2].std(axis=0, ddof=1), 1, rtol=1e-4)
    assert not coordinates[:, 2].any()
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(3), atol=1e-6)


def test_whitening_keeps_a_small_float32_column():
    X = (np.random.default_rng(0).normal(size=(500, 3)) * [1e8, 1, 1e-2]).astype(np.float32)
    assert_allclose(np.cov(PCA(whiten=True).fit_transform(X).T), np.eye(3), atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 4), (5, 1), (7, 3), (3, 200), (150, 900)])
@pytest.mark.parametrize("wanted", [None, 0.9, 1])
@pytest.mark.parametrize("form", FORMS)
def test_equal_rows_have_no_variance(shape, wanted, form):
    X = form(np.full(shape, 0.1))
    pca = PCA(wanted, whiten=True).fit(X)
    assert not pca.explained_variance_ratio_.any()
    assert not pca.transform(X).any()


@pytest.mark.parametrize("shape", SHAPES[:4])
def test_all_axes_give_the_rows_back(shape):
    X = sample(*shape)
    pca = PCA(whiten=True).fit(X)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-9)


@pytest.mark.parametrize("shape", [(40_000, 60), (300, 8000), (930, 900), (3000, 340)])
def test_the_thread_count_changes_nothing(shape):
    X = sample(*shape)
    with threadpool_limits(1):
        alone = PCA(2).fit_transform(X)
    assert_array_equal(alone, PCA(2).fit_transform(X))


@pytest.mark.parametrize("cuts", [[1, 2, 3, 50], [59], range(1, 60)])
@pytest.mark.parametrize("n_columns", [9, 200])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("wanted", [4, 0.9])
def test_batches_of_any_size_equal_one_fit(cuts, n_columns, form, wanted):
    X = sample(60, n_columns) + 1e9
    pca = PCA(wanted)
    for batch in np.split(X, cuts):
        pca.partial_fit(form(batch))
    assert_same_fit(pca, PCA(wanted).fit(X))


def test_partial_fit_continues_a_fit_and_survives_a_bad_batch():
    X = sample(100, 9)
    pca = PCA(2).fit(X[:40])
    with pytest.raises(ValueError, match="NaN"):
        pca.partial_fit(X * np.nan)
    assert_same_fit(pca.partial_fit(X[40:]), PCA(2).fit(X))


def test_partial_fit_refuses_to_continue_from_forgotten_axes():
    X = sample(20, 200)
    with pytest.raises(ValueError, match="first batch too"):
        PCA(2).fit(X).partial_fit(X)


@pytest.mark.parametrize("count", [0, 3, 8])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_gaussian_model_does_not_depend_on_whitening(count, whiten):
    X = sample(100, 8)
    pca = PCA(count, whiten=whiten).fit(X)
    covariance = decomposition.PCA(count).fit(X).get_covariance()
    scores = stats.multivariate_normal(X.mean(axis=0), covariance).logpdf(X)
    assert_allclose(pca.get_covariance(), covariance, atol=1e-10)
    assert_allclose(pca.get_precision() @ covariance, np.eye(8), atol=1e-9)
    assert_allclose(pca.score_samples(sparse.csr_array(X)), scores)
    assert pca.score(X) == pytest.approx(scores.mean())


def test_a_flat_model_has_no_density():
    X = sample(50, 6, rank=2, noise=0)
    with pytest.raises(ValueError, match="no variance in some direction"):
        PCA(2).fit(X).score(X)


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", SHAPES[:5])
def test_refuses_values_that_are_not_finite(value, name, form, shape):
    X = sample(*shape)
    X[:, 3] = 0  # Its weight is zero, which must not hide the value.
    pca = PCA(1).fit(X)
    X[-1, 3] = value
    for call, rows in [(PCA(1).fit, X), (pca.transform, X), (pca.transform, X[-1:])]:
        with pytest.raises(ValueError, match=name):
            call(form(rows))


@pytest.mark.parametrize("wanted", [-1, 4, 1.0, 2.5, True, "all", np.nan])
def test_refuses_a_count_that_makes_no_sense(wanted):
    with pytest.raises(ValueError, match="n_components must be"):
        PCA(wanted).fit(sample(10, 3))


def test_a_failed_fit_does_not_let_other_columns_reach_the_old_map():
    pca = PCA(2).fit(sample(10, 3))
    with pytest.raises(ValueError, match="n_components"):
        pca.fit(sample(10, 1))
    with pytest.raises(ValueError, match="Fit again"):
        pca.transform(sample(10, 1))


def test_sparse_offsets_with_a_row_of_zeros():
    X = sample(20_000, 4) + 1e4
    X[7] = 0
    exact = decomposition.PCA(svd_solver="full").fit(X)
    ours = PCA().fit(sparse.csr_array(X))
    assert_same_fit(ours, exact)
    assert_allclose(ours.transform(sparse.csr_array(X)), exact.transform(X), atol=1e-6)


def test_the_noise_beside_a_dominant_column_of_a_large_matrix():
    small = sparse.random_array((6000, 5000), density=1e-3, rng=0, format="csr")
    X = sparse.hstack([sample(6000, 1) * 1e9, small])
    variances = (small.power(2).mean(axis=0) - small.mean(axis=0) ** 2) * 6000 / 5999
    assert_allclose(PCA(1).fit(X).noise_variance_, variances.mean(), rtol=0.01)


@pytest.mark.parametrize("form", FORMS)
def test_equal_variances_are_all_found(form):
    pca = PCA(20).fit(form(np.kron(np.diag([3.0] * 19 + [1.0] * 1400), [[1], [-1]])))
    assert_allclose(pca.singular_values_, np.sqrt([18] * 19 + [2]))
