"""Every form of Relief against the slow reference, on tables made to be awkward."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from pared.selection import Relief, ReliefF
from tests.selection.relief_reference import relieff, rrelieff

STORAGES = pytest.mark.parametrize("store", [np.asarray, csr_array], ids=["dense", "sparse"])


def awkward_table(generator):
    """Mix smooth, coarse, mostly zero and constant columns, with gaps and repeated rows."""
    n_rows, n_columns = generator.choice([5, 20, 70, 150]), generator.integers(1, 9)
    makers = [
        lambda: generator.normal(size=n_rows),
        lambda: generator.integers(3, size=n_rows),
        lambda: generator.integers(-2, 5, size=n_rows) / 10,
        lambda: generator.exponential(size=n_rows) * (generator.random(n_rows) < 0.3),
        lambda: generator.integers(2, size=n_rows) + 1000,
        lambda: np.full(n_rows, 7),
    ]
    kinds = generator.integers(generator.integers(2), len(makers), size=n_columns)
    X = np.column_stack([makers[kind]() for kind in kinds]).astype(float)
    X[generator.random(X.shape) < generator.choice([0, 0, 0.1, 0.5])] = np.nan
    if generator.random() < 0.3:
        X = X[generator.integers(n_rows // 2, size=n_rows)]
    return X, generator.random(n_columns) < generator.choice([0, 0.5, 1])


def uneven_classes(generator, n_rows, n_classes):
    y = generator.choice(n_classes, n_rows, p=generator.dirichlet(np.ones(n_classes)))
    y[:2] = 0, 1
    return y


@STORAGES
@pytest.mark.parametrize("seed", range(60))
def test_relieff_follows_its_formula(seed, store):
    generator = np.random.default_rng(seed)
    X, categorical = awkward_table(generator)
    y = uneven_classes(generator, len(X), generator.choice([2, 3, 7]))
    k, squared, by_share = generator.choice([1, 3, 10, 25]), *generator.integers(2, size=2)

    fitted = ReliefF(
        n_neighbors=k,
        diff="squared" if squared else "absolute",
        miss_weights="share" if by_share else "normalized",
        categorical_features=categorical,
        task="classification",
    ).fit(store(X), y)

    expected = relieff(X, y, categorical, k, 1 + squared, by_share)
    assert_allclose(fitted.feature_importances_, expected, rtol=0, atol=1e-12)


@STORAGES
@pytest.mark.parametrize("seed", range(100, 140))
def test_rrelieff_follows_its_formula(seed, store):
    generator = np.random.default_rng(seed)
    X, categorical = awkward_table(generator)
    y = generator.normal(size=len(X))
    k, squared = generator.choice([1, 3, 10, 25]), generator.integers(2)

    fitted = ReliefF(
        n_neighbors=k, diff="squared" if squared else "absolute", categorical_features=categorical
    ).fit(store(X), y)

    expected = rrelieff(X, y, categorical, k, 1 + squared)
    assert_allclose(fitted.feature_importances_, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(200, 215))
def test_relief_follows_its_formula(seed):
    generator = np.random.default_rng(seed)
    X, categorical = awkward_table(generator)
    y = uneven_classes(generator, len(X), 2)

    fitted = Relief(categorical_features=categorical).fit(X, y)

    expected = relieff(X, y, categorical, k=1, power=2)
    assert_allclose(fitted.feature_importances_, expected, rtol=0, atol=1e-12)
