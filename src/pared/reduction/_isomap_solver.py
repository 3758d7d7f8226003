"""Isomap (Tenenbaum, de Silva and Langford, 2000), exact or with landmarks (2003)."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pared._maps import LinearMap
from pared._maps._geodesic import GeodesicGraph, GeodesicMap, require_landmark_memory
from pared._numeric import Floats, Ints, require_memory
from pared._numeric.eigen.scaling import classical_scaling
from pared._numeric.graph import Roads, at_nodes, in_locality_order, visit_distances
from pared._numeric.pairwise import BAND, Triangle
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
    n_bytes = Triangle.n_bytes(n_rows, dtype)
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
    squares = _squared_geodesics(graph, n_jobs)
    precision = float(
        np.finfo(squares.tiles.dtype if graph.landmarks is None else graph.storage).eps
    )
    scaling = classical_scaling(
        squares.narrow_operator(), count, squared_distances=True, precision=precision
    )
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


def _squared_geodesics(graph: GeodesicGraph, n_jobs: int | None) -> Triangle:
    """Return those between the landmarks, or between all nodes if there are none."""
    size = graph.n_landmarks
    table = None if graph.landmarks is None else graph.landmark_distances(n_jobs)
    dtype = np.float64 if size <= _MOST_FLOAT64_ROWS else graph.storage
    require_isomap_memory(size, None, dtype)
    squares = Triangle(size, dtype, n_jobs)

    def keep(batch: Ints, distances: Floats) -> None:
        squares.set_columns(batch[0], np.square(distances, out=distances))

    if table is None:
        visit_distances(graph.roads, at_nodes(np.arange(size)), keep, n_jobs)
    else:
        for first in range(0, size, BAND):
            distances = table[graph.landmarks, first : first + BAND]
            squares.set_columns(first, np.square(distances, dtype=np.float64))
    return squares
