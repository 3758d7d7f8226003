import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import random_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial.distance import cdist

from pared._numeric.graph import Roads, in_locality_order, joined, neighbor_graph, visit_distances
from pared._numeric.search import Neighborhoods

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 400), st.integers(1, 80), st.integers(1, 3), st.booleans())
def test_distances_are_dijkstras_to_the_last_bit(seed, n_nodes, n_sources, n_links, tied):
    random = np.random.default_rng(seed)
    lengths = random_array((n_nodes, n_nodes), density=min(3 / n_nodes, 1), rng=random).tocsr()
    lengths.data = np.ceil(3 * lengths.data) if tied else lengths.data**4
    roads = Roads(lengths.indptr.astype(np.int64), lengths.indices.astype(np.int32), lengths.data)
    nodes = np.array([random.permutation(n_nodes)[:n_links] for _ in range(n_sources)])
    sources = Neighborhoods.of_nearest(random.random(nodes.shape), nodes)
    found = np.zeros((n_sources, n_nodes))

    def keep(batch, distances):
        found[batch] = distances.T

    visit_distances(roads, sources, keep)

    whole = np.zeros((n_nodes + n_sources,) * 2)
    whole[:n_nodes, :n_nodes] = lengths.toarray()
    whole[sources.spread(n_nodes + np.arange(n_sources)), sources.indices] = sources.distances
    expected = dijkstra(type(lengths)(whole), indices=n_nodes + np.arange(n_sources))
    np.testing.assert_array_equal(found, expected[:, :n_nodes])


@given(seeds, st.integers(2, 150), st.floats(1e-3, 0.15), st.sampled_from(["euclidean", "cosine"]))
def test_pieces_are_joined_by_a_minimum_spanning_tree(seed, n_rows, radius, metric):
    X = np.random.default_rng(seed).normal(size=(n_rows, 3)) / 5
    distances = cdist(X, X, metric) * (1 - np.eye(n_rows))
    tree = minimum_spanning_tree(distances).toarray()
    expected = np.where((tree + tree.T > 0) | (distances <= radius), distances, 0)

    lengths, n_pieces = joined(neighbor_graph(X, None, radius, metric))

    assert n_pieces == 1 + np.count_nonzero(tree > radius)
    np.testing.assert_allclose(lengths.toarray(), expected, atol=1e-14)


def test_pieces_whose_distances_all_tie_are_joined():
    lengths, n_pieces = joined(neighbor_graph(np.eye(40), None, 1.0))
    assert n_pieces == 40
    assert np.isfinite(dijkstra(lengths)).all()
    np.testing.assert_array_equal(lengths.data, np.sqrt(2))


@pytest.mark.parametrize("reach", [(2, None), (None, 1.0)])
def test_copies_share_a_node_however_many_there_are(reach):
    X = np.random.default_rng(0).integers(3, size=(500, 2)).astype(float)
    graph = neighbor_graph(X, *reach)
    assert graph.search.n_rows == 9
    np.testing.assert_array_equal(graph.search.rows[graph.node_of_row], X)
    assert graph.links.distances.min() == 1


def test_runs_in_locality_order_are_compact():
    X = np.random.default_rng(0).random((2048, 2))
    lengths, _ = joined(neighbor_graph(X, 8))
    renumbered, numbers = in_locality_order(lengths)
    order = np.argsort(numbers)
    assert (renumbered != lengths[order][:, order]).nnz == 0
    assert np.median(np.ptp(X[order].reshape(-1, 32, 2), axis=1)) < 0.2
