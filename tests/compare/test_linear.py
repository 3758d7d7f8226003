import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeCV

from pared.compare._linear import _RIDGE_PENALTIES, fit_linear

shapes = st.sampled_from([(30, 1), (200, 8), (20, 100)])


def skewed_rows(rng, shape):
    """Return correlated rows with long tails, at the scale to which the learner brings any rows."""
    rows = rng.lognormal(size=shape) @ rng.normal(size=(shape[1], shape[1]))
    rows -= rows.mean(axis=0)
    return rows / np.sqrt(np.mean(rows**2))


@given(st.integers(0, 1000), shapes, st.integers(3, 6))
def test_logistic_probabilities_are_scikit_learns(seed, shape, n_classes):
    rng = np.random.default_rng(seed)
    rows = skewed_rows(rng, shape)
    y = (rows @ rng.normal(size=(shape[1], n_classes))).argmax(axis=1)
    y[:n_classes] = range(n_classes)

    learner = fit_linear(rows * 1e-4 + 3, y, n_classes)

    peer = LogisticRegression(class_weight="balanced", tol=1e-9, max_iter=10_000).fit(rows, y)
    logits = learner.scores(rows * 1e-4 + 3) + learner.intercepts
    np.testing.assert_allclose(softmax(logits, axis=1), peer.predict_proba(rows), atol=0.01)


@given(st.integers(0, 1000), shapes)
def test_ridge_and_its_penalty_are_scikit_learns(seed, shape):
    rng = np.random.default_rng(seed)
    rows = skewed_rows(rng, shape)
    y = rows[:, 0] + rng.normal(size=len(rows)) + 100
    expected = RidgeCV(_RIDGE_PENALTIES).fit(rows, y).predict(rows)
    np.testing.assert_allclose(fit_linear(rows, y, 0).predict(rows), expected, atol=1e-8)


def test_a_class_that_the_rows_lack_is_never_predicted():
    rows = np.arange(6.0)[:, None]
    far = np.array([[-1e9], [1e9]])
    assert fit_linear(rows, np.array([0, 0, 0, 2, 2, 2]), 4).predict(far).tolist() == [0, 2]
    assert fit_linear(rows, np.full(6, 1), 3).predict(far).tolist() == [1, 1]


def test_constant_rows_give_the_mean():
    learner = fit_linear(np.ones((4, 2)), np.arange(4.0), 0)
    assert learner.predict(np.array([[5.0, 7.0]])).tolist() == [1.5]
