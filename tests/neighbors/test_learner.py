"""The fitted learner that a model file stores."""

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pared._maps._neighbors import NeighborsLearner

FIELDS = {
    "rows": np.array([[0.0], [1.0], [2.0], [6.0]]),
    "targets": np.array([1, 0, 0, 1]),
    "n_classes": 2,
    "n_neighbors": 3,
}


def predict(position, **changes):
    return NeighborsLearner(**FIELDS | changes).predict(np.array([[position]])).item()


def test_the_lowest_class_wins_a_tie():
    assert predict(0.1, n_neighbors=2) == 0


def test_weights_can_outvote_the_majority():
    assert predict(0.1) == 0
    assert predict(0.1, weights="distance") == 1
    assert predict(0.1, class_weights=np.array([1, 2.5])) == 1


def test_numbers_are_averaged():
    numbers = {"targets": np.array([3.0, 6, 12, 99]), "n_classes": 0}
    assert predict(0.5, **numbers) == 7
    assert predict(0.5, **numbers, weights="distance") == pytest.approx(39 / 7)
    assert predict(2.0, **numbers, weights="distance") == 12


def test_one_search_serves_every_k():
    rng = np.random.default_rng(0)
    rows, codes, queries = rng.random((99, 3)), rng.integers(0, 4, 99), rng.random((30, 3))
    distances, indices = NeighborsLearner(rows, codes, 4, 9).index.nearest(queries, 9)
    for k in (1, 4, 9):
        learner = NeighborsLearner(rows, codes, 4, k, "distance")
        combined = learner.combine(distances[:, :k], indices[:, :k])
        assert_array_equal(combined, learner.predict(queries))


def test_decodes_with_msgspec():
    encoded = msgspec.json.encode(NeighborsLearner(**FIELDS), enc_hook=np.ndarray.tolist)
    learner = msgspec.json.decode(
        encoded, type=NeighborsLearner, dec_hook=lambda _, value: np.array(value)
    )
    assert_array_equal(learner.predict(np.array([[9.0]])), [0])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("rows", np.zeros(4)),
        ("targets", np.array([0, 1, 2, 0])),
        ("targets", np.array([0, 1])),
        ("n_neighbors", 5),
        ("weights", "near"),
        ("metric", "hamming"),
        ("class_weights", np.ones(3)),
    ],
)
def test_damaged_fields_are_refused(field, value):
    with pytest.raises(ValueError, match=field):
        NeighborsLearner(**FIELDS | {field: value})
