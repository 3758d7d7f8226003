import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import decomposition, manifold

from pared._numeric.eigen.scaling import MissingAxesWarning
from pared.reduction import PCA, ClassicalMDS
from tests.contract import assert_keeps_contract
from tests.reduction.shapes import coil20, digits, disparity, roll, split


def precomputed(count=2):
    return ClassicalMDS(count, metric="precomputed")


@pytest.mark.filterwarnings("ignore::pared._numeric.eigen.scaling.MissingAxesWarning")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_keeps_the_contract(metric):
    assert_keeps_contract(ClassicalMDS(metric=metric))


@pytest.mark.parametrize("name", ["roll", "digits", "coil20"])
def test_agrees_with_scikit_learn(request, name):
    if name == "coil20":
        X, new = split(coil20(request.getfixturevalue("outside_data"))[::2])
        X, new = np.ascontiguousarray(X), np.ascontiguousarray(new)  # Or cdist crawls.
    else:
        X, new = split(roll(700) if name == "roll" else digits()[:700])
    for metric in ["euclidean", "cityblock"]:
        distances, new_distances = cdist(X, X, metric), cdist(new, X, metric)
        theirs = manifold.ClassicalMDS(3, metric="precomputed").fit(distances)
        # scikit-learn's MDS has no transform, but its kernel PCA of -d²/2 is the same thing.
        placer = decomposition.KernelPCA(3, kernel="precomputed", random_state=0)
        placed = placer.fit(-0.5 * distances**2).transform(-0.5 * new_distances**2)

        for ours, queries in [
            (ClassicalMDS(3, metric=metric).fit(X), new),
            (precomputed(3).fit(distances), new_distances),
        ]:
            assert disparity(ours.embedding_, theirs.embedding_) < 1e-16
            np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-11)
            np.testing.assert_allclose(ours.transform(queries), placed, atol=1e-7)


@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        ("l2", None),
        ("cosine", None),
        ("seuclidean", None),
        ("mahalanobis", None),
        ("minkowski", {"p": 3}),
        (lambda a, b, power: np.abs(a - b).max() ** power, {"power": 0.5}),
    ],
)
def test_other_metrics_agree_with_scikit_learn(metric, parameters):
    X = roll(40 if callable(metric) else 300)
    theirs = manifold.ClassicalMDS(3, metric=metric, metric_params=parameters).fit(X)

    ours = ClassicalMDS(3, metric=metric, metric_params=parameters).fit(X)

    assert disparity(ours.embedding_, theirs.embedding_) < 1e-16
    np.testing.assert_allclose(ours.dissimilarity_matrix_, theirs.dissimilarity_matrix_, atol=1e-9)
    np.testing.assert_allclose(ours.transform(X[:5]), ours.embedding_[:5], atol=1e-9)


def test_boolean_rows_take_a_boolean_metric():
    X = np.random.default_rng(0).random((50, 20)) < 0.4

    ours, theirs = ClassicalMDS(metric="jaccard"), manifold.ClassicalMDS(metric="jaccard")

    np.testing.assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-12)


def test_matches_r_on_eurodist(outside_data):
    def read(name):
        table = np.genfromtxt(outside_data / "reference" / name, delimiter=",", skip_header=1)
        return table[:, 1:]

    distances, coordinates = read("eurodist.csv"), read("eurodist_cmdscale.csv")
    embedding = precomputed().fit_transform(distances)
    with pytest.warns(MissingAxesWarning, match="Only 11 of the 21"):
        eigenvalues = precomputed(21).fit(distances).eigenvalues_

    published = read("eurodist_eigenvalues.csv")[:, 0]
    signs = np.sign(embedding[0] * coordinates[0])
    np.testing.assert_allclose(embedding * signs, coordinates, atol=1e-5, rtol=0)
    np.testing.assert_allclose(eigenvalues[:3], published[:3], rtol=1e-12)
    shares = eigenvalues[:2].sum() / [np.abs(eigenvalues).sum(), eigenvalues.clip(0).sum()]
    np.testing.assert_allclose(shares, published[3:], atol=1e-7)


def test_axes_that_do_not_exist_are_zeros_with_a_warning():
    X = np.random.default_rng(0).normal(size=(12, 3))
    centring = np.eye(12) - 1 / 12
    values = np.linalg.eigvalsh(-0.5 * centring @ cdist(X, X, "cityblock") ** 2 @ centring)[::-1]
    n_axes = np.count_nonzero(values > 1e-9)

    with pytest.warns(MissingAxesWarning, match=f"Only {n_axes} of the 10 axes"):
        mds = ClassicalMDS(10, metric="cityblock").fit(X)

    np.testing.assert_allclose(mds.eigenvalues_, values[:10], atol=1e-11)
    for coordinates in mds.embedding_, mds.transform(X + 0.1):
        assert coordinates[:, :n_axes].all()
        assert not coordinates[:, n_axes:].any()


@pytest.mark.parametrize("n_rows", [30, 400, 1500])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_not_an_axis(n_rows, dtype):
    X = roll(n_rows)

    with pytest.warns(MissingAxesWarning, match="Only 3 of the 5"):
        embedding = precomputed(5).fit_transform(cdist(X, X).astype(dtype))

    assert embedding.dtype == dtype
    np.testing.assert_allclose(cdist(embedding, embedding), cdist(X, X), atol=1e-4)


def test_euclidean_points_give_pca_even_where_their_distances_would_not_fit():
    X = roll(300_000)

    embedding = ClassicalMDS().fit_transform(X + 1e6)

    np.testing.assert_allclose(np.abs(embedding), np.abs(PCA(2).fit_transform(X)), atol=1e-7)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_offset_unit_and_order_do_not_matter(metric, unit):
    X = roll(1000).round(2)
    expected = ClassicalMDS(metric=metric).fit_transform(X)

    mds = ClassicalMDS(metric=metric).fit(np.asfortranarray(X + 1e6) * unit)

    np.testing.assert_allclose(mds.embedding_ / unit, expected, atol=1e-7)
    np.testing.assert_allclose(mds.transform((X + 1e6) * unit) / unit, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        ([(7, 290)], 99.0, r"symmetric, but X\[290, 7\] is .* and X\[7, 290\] is 99"),
        ([(3, 280), (280, 3)], -1.0, r"non-negative, but X\[3, 280\] is -1"),
        ([(4, 4)], 1.0, r"diagonal, but X\[4, 4\] is 1"),
        ([(1, 299)], np.nan, "contains NaN"),
        ([(1, 299)], np.inf, "contains infinity"),
        ([(1, 299), (299, 1)], np.inf, "contains infinity"),
    ],
)
def test_a_bad_distance_is_named(cells, value, message):
    distances = cdist(roll(300), roll(300))
    for cell in cells:
        distances[cell] = value

    with pytest.raises(ValueError, match=message):
        precomputed().fit(distances)


def test_other_bad_input_is_refused():
    distances = cdist(roll(5), roll(5))

    with pytest.raises(ValueError, match=r"square, but X has shape \(4, 5\)"):
        precomputed().fit(distances[:4])
    with pytest.raises(ValueError, match="n_components = 6 is more than the number of rows"):
        precomputed(6).fit(distances)
    with pytest.raises(ValueError, match="a distance cannot be -2"):
        precomputed().fit(distances).transform([[1, 1, 1, 1, -2]])
    with pytest.raises(ValueError, match="too large"):
        precomputed().fit(distances * 1e200)
    with pytest.raises(ValueError, match="metric"):
        ClassicalMDS(metric="crow").fit(distances)
