"""Isomap (Tenenbaum, de Silva and Langford, 2000), exact or with landmarks (2003)."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pared._maps import LinearMap
from pared._maps._geodesic import GeodesicGraph, GeodesicMap, require_landmark_memory
from pared._numeric import Floats, Ints, require_memory
from pared._numeric.eigen import SymmetricOperator
from pared._numeric.eigen.scaling import classical_scaling
from pared._numeric.graph import Roads, at_nodes, in_locality_order, visit_distances
from pared._numeric.triangle import PANEL_COLUMNS, Triangle
from pared.reduction._isomap_errors import measure_errors

_MOST_FLOAT64_ROWS = 4096  # Whose triangle is 64 MB.


class IsomapFit(NamedTuple):
    map: GeodesicMap
    coordinates: Floats  # Of the distinct rows.
    eigenvalues: Floats
    n_axes: int
    residual_variance: float
    reconstruction_error: float


def require_isomap_memory(
    n_rows: int, n_landmarks: int | None, dtype: type[np.floating[Any]] = np.float32
) -> None:
    """Raise unless there is room for the geodesics."""
    if n_landmarks is not None:
        require_landmark_memory(n_rows, n_landmarks, dtype)
        return
    n_bytes = Triangle.n_cells(n_rows) * np.dtype(dtype).itemsize
    require_memory(n_bytes, f"Exact Isomap on {n_rows:,} rows", "Set n_landmarks, say to 256.")


def lay_out(lengths: csr_array) -> tuple[Ints, Roads, float]:
    """Renumber a graph so that near nodes have near numbers; return those, the graph and a unit."""
    _, exponent = math.frexp(lengths.data.max(initial=0.0))
    unit = math.ldexp(1.0, exponent)  # A power of two changes no digit.
    lengths, nodes = in_locality_order(lengths)
    indptr, neighbors = lengths.indptr.astype(np.int64), lengths.indices.astype(np.int32)
    return nodes, Roads(indptr, neighbors, lengths.data / unit), unit


def spread_landmarks(n_nodes: int, n_landmarks: int | None) -> Ints | None:
    """Take the middle node of equal runs. Runs are compact, so this is a stratified sample."""
    if n_landmarks is None:
        return None
    return (2 * np.arange(n_landmarks) + 1) * n_nodes // (2 * n_landmarks)


def fit_isomap(graph: GeodesicGraph, count: int, n_jobs: int | None) -> IsomapFit:
    """Scale the geodesics between the landmarks, and place the other nodes against them."""
    if graph.landmarks is None:
        squares = _squares_between_nodes(graph, n_jobs)
        precision = float(np.finfo(squares.rows.dtype).eps)
    else:
        squares = _squares_between_landmarks(graph, n_jobs)
        precision = float(np.finfo(graph.storage).eps)
    operator = SymmetricOperator(squares.size, partial(squares.times, n_jobs=n_jobs), block_size=2)
    scaling = classical_scaling(operator, count, squared_distances=True, precision=precision)
    residual_variance, error = measure_errors(squares, scaling, n_jobs)

    unit = graph.unit
    fitted = GeodesicMap(graph, LinearMap(scaling.means, scaling.axes * unit))
    if graph.landmarks is None:
        coordinates = scaling.coordinates * unit
    else:
        coordinates = fitted.place(at_nodes(np.arange(len(graph.nodes))), n_jobs)
    with np.errstate(over="ignore"):  # A square may be too large to store where its root is not.
        eigenvalues, error = scaling.eigenvalues * unit * unit, error * unit * unit
    return IsomapFit(
        fitted, coordinates[graph.nodes], eigenvalues, scaling.n_axes, residual_variance, error
    )


def geodesics_between(graph: GeodesicGraph, nodes: Ints, n_jobs: int | None) -> Floats:
    """Return the whole matrix of geodesics between some nodes."""
    require_memory(8 * len(nodes) ** 2, f"The geodesics of {len(nodes):,} rows", "Fit fewer rows.")
    geodesics = np.empty((len(nodes), len(nodes)))

    def keep(batch: Ints, distances: Floats) -> None:
        geodesics[batch] = distances[nodes].T * graph.unit

    visit_distances(graph.roads, at_nodes(nodes), keep, n_jobs)
    return geodesics


def _empty_triangle(graph: GeodesicGraph) -> Triangle:
    size = graph.n_landmarks
    dtype = np.float64 if size <= _MOST_FLOAT64_ROWS else graph.storage
    require_isomap_memory(size, None, dtype)
    return Triangle(size, dtype)


def _squares_between_nodes(graph: GeodesicGraph, n_jobs: int | None) -> Triangle:
    squares = _empty_triangle(graph)

    def keep(batch: Ints, distances: Floats) -> None:
        first, offset = batch[0] - batch[0] % PANEL_COLUMNS, batch[0] % PANEL_COLUMNS
        columns = squares.panel(first)[:, offset : offset + len(batch)]
        np.square(distances[first:], out=columns, casting="same_kind")

    visit_distances(graph.roads, at_nodes(np.arange(squares.size)), keep, n_jobs)
    return squares


def _squares_between_landmarks(graph: GeodesicGraph, n_jobs: int | None) -> Triangle:
    assert graph.landmarks is not None
    table = graph.landmark_distances(n_jobs)
    squares = _empty_triangle(graph)
    for first in range(0, squares.size, PANEL_COLUMNS):
        distances = table[graph.landmarks[first:], first : first + PANEL_COLUMNS]
        squares.panel(first)[:] = np.square(distances, dtype=np.float64)
    return squares
