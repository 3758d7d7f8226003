import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pared.compare._learners import LEARNERS, fit_learner, predict_with_each


def assert_as_the_saved_learners(rows, y, n_classes, queries, widths):
    predictions = predict_with_each(rows, y, n_classes, queries, widths)
    for width, of_each in zip(widths, predictions, strict=True):
        for n_neighbors, predicted in zip(LEARNERS, of_each, strict=True):
            learner = fit_learner(n_neighbors, rows[:, :width], y, n_classes)
            np.testing.assert_allclose(predicted, learner.predict(queries[:, :width]), atol=1e-9)


@given(
    st.integers(0, 1000),
    st.sampled_from([2, 44, 64, 65, 700]),
    st.sampled_from([0, 2, 7]),
    st.sampled_from([[1], [1, 2, 2, 5, 20], [3, 150], [150]]),
)
def test_one_sweep_predicts_as_each_learner_would(seed, n_rows, n_classes, widths):
    rng = np.random.default_rng(seed)
    rows, queries = np.split(rng.normal(size=(n_rows + 9, widths[-1])), [n_rows])
    y = rng.integers(n_classes, size=n_rows) if n_classes else rng.normal(size=n_rows)
    assert_as_the_saved_learners(rows, y, n_classes, queries, widths)


@given(st.integers(0, 1000), st.sampled_from([30, 1000]), st.booleans())
def test_rows_that_tie_are_taken_in_order(seed, n_rows, in_order):
    rng = np.random.default_rng(seed)
    rows, queries = rng.integers(3, size=(n_rows, 6)) * 1.0, rng.integers(4, size=(21, 6)) * 1.0
    rows = np.sort(rows, axis=0) if in_order else rows
    assert_as_the_saved_learners(rows, rng.normal(size=n_rows), 0, queries, [1, 2, 4, 6])


def test_coordinates_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="not finite"):
        predict_with_each(np.eye(3), np.arange(3.0), 0, np.full((1, 3), np.nan), [3])
