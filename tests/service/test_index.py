import numpy as np
import pytest

from pared._maps import NeighborsLearner
from pared.service import _index
from pared.service._examples import NO_EXAMPLES, Examples, changed_buckets, differences
from pared.service._index import Index, Points, shown_id


def points_of(live, ids):
    rows = np.array([live[id] for id in ids]).reshape(-1, 2)
    return Points(np.array(ids, np.bytes_), rows, rows[:, 0])


@pytest.mark.parametrize("seed", range(6))
def test_neighbours_equal_a_sort_of_everything_whatever_the_history(seed, monkeypatch):
    monkeypatch.setattr(_index, "_SMALL_SEGMENT", 4)
    monkeypatch.setattr(_index, "_MAX_SEGMENT", 150)
    random = np.random.default_rng(seed)
    fitted = random.integers(5, size=(300 * (seed % 2), 2)).astype(float)  # Ties abound.
    index = Index.of(NeighborsLearner(fitted, fitted[:, 0], 0, 1)) if len(fitted) else Index()
    live, most_segments = {}, 0
    for _ in range(60):
        numbers = random.choice(600, size=random.choice([1, 3, 80]), replace=False)
        ids = [b"%d" % number + b"-" * (number % 7) for number in numbers]
        put = [id for id in ids if random.random() < 0.7]
        live = {id: row for id, row in live.items() if id not in ids}
        live |= {id: random.integers(5, size=2).astype(float) for id in put}
        index = index.changed(ids, [points_of(live, put)])
        most_segments = max(most_segments, len(index.added))

        names = [f"fitted:{row}" for row in range(len(fitted))] + sorted(map(bytes.decode, live))
        rows = np.concatenate([fitted, points_of(live, sorted(live)).coordinates])
        queries, k = random.integers(5, size=(3, 2)).astype(float), random.choice([1, 7, 40])
        for query, *found in zip(queries, *index.nearest(queries, k), strict=True):
            distances = np.linalg.norm(rows - query, axis=1)
            order = np.argsort(distances, kind="stable")[:k]
            np.testing.assert_allclose(found[0], distances[order])
            assert list(map(shown_id, found[1])) == [names[row] for row in order]
            np.testing.assert_equal(found[2], rows[order, 0])
    assert 2 < most_segments < 12


def test_neighbours_are_found_behind_a_wall_of_deleted_rows():
    live = {b"%04d" % number: (number, 0.0) for number in range(2000)}
    index = Index().changed([], [points_of(live, list(live))])
    index = index.changed(list(live)[:300], [])
    assert index.added[0].n_masked == 300
    assert index.nearest(np.zeros((1, 2)), 2).ids.tolist() == [[b"0300", b"0301"]]


def test_one_write_touches_neither_the_large_segment_nor_other_buckets():
    live = {b"%d" % number: (number, 0.0) for number in range(20_000)}
    index = Index().changed([], [points_of(live, list(live))])
    assert index.changed([b"7"], [points_of(live, [b"7"])]).added[0].search is index.added[0].search

    examples = Examples()
    for id in live:
        examples.put(id, b"old")
    before = examples.freeze()
    examples.put(b"7", b"new")
    examples.delete(b"8")
    after = examples.freeze()
    assert len(list(changed_buckets(before, after))) == 2
    assert dict(differences(before, after)) == {b"7": b"new", b"8": b""}
    assert dict(differences(NO_EXAMPLES, before)) == dict.fromkeys(live, b"old")
