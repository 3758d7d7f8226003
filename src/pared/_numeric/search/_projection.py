"""The search of wide rows that vary mostly along a few axes, as pictures do.

Projecting on orthonormal axes can only shorten a distance, so a scan of the projections loses no
neighbour. It is a loose filter, though, and pays only if it knows from the start how near the
neighbours are. A quick scan of the very first axes finds rows that tell it. The rows are
scanned in a tree's order, so that whole panels of them are out of reach.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._numeric import (
    Floats,
    Ints,
    Singles,
    kernel,
    map_blocks,
    read_only,
    single_threaded_blas,
)
from pared._numeric.search._distance import EUCLIDEAN, measure
from pared._numeric.search._found import Found, admit
from pared._numeric.search._scan import Scan
from pared._numeric.search._sketch import Sketcher
from pared._numeric.search._tree import Tree
from pared._numeric.search.heaps import NO_ROW

_SAMPLE_ROWS = 1024
_BLOCK_ROWS = 256
_COLUMNS_PER_AXIS = 7
_MIN_AXES, _MAX_AXES = 24, 160
_AXES_PER_SCOUTING_AXIS = 5
_ORDERING_AXES = 8
_SCOUTED_PER_NEIGHBOR = 2
# With less of the variance on the axes, the bound passes over too few rows to be worth a trial.
_MIN_VARIANCE_SHARE = 0.6


class ProjectedScan:
    """A scan of the rows' projections, and a scout that scans their first columns."""

    def __init__(self, rows: NDArray[Any], metric: int, axes: Singles, n_jobs: int | None) -> None:
        self._rows, self._metric = rows, metric
        n_leading = axes.shape[1] // _AXES_PER_SCOUTING_AXIS
        self._scouting_sketcher = Sketcher(rows, metric, axes[:, :n_leading].copy())
        sketcher = Sketcher(rows, metric, axes)
        sketches = np.empty((len(rows), sketcher.width), np.float32)

        def project(start: int, stop: int) -> None:
            sketches[start:stop], _ = sketcher(rows[start:stop])

        map_blocks(project, len(rows), _BLOCK_ROWS, n_jobs)
        leading = read_only(sketches[:, :n_leading], rows.dtype)
        self._scout = Scan(leading, Sketcher(leading, EUCLIDEAN), n_jobs)
        order = Tree(leading[:, :_ORDERING_AXES], EUCLIDEAN).order
        self._scan = Scan(rows, sketcher, n_jobs, (order, sketches))

    def locate(self, queries: Floats) -> Floats:
        """Return a few coordinates, in which near queries are near."""
        return read_only(self._scouting_sketcher(queries)[0], np.float64)

    def fill(self, queries: Floats, found: Found) -> float:
        """Admit every row that could get in, and estimate the nanoseconds that it took."""
        if len(found.listed):
            return self._scan.fill(queries, found)
        n_queries, k = found.indices.shape
        near = Found.nearest(n_queries, _SCOUTED_PER_NEIGHBOR * k)
        scouted = Found.nearest(n_queries, k)
        work = self._scout.fill(self.locate(queries), near)
        _admit_rows(self._metric, self._rows, queries, near.indices, scouted)
        found.distances[:] = scouted.distances[:, :1]
        return work + self._scan.fill(queries, found)


def principal_axes(rows: NDArray[Any]) -> Singles | None:
    """Return orthonormal columns, best first, that hold most of the variance; or None.

    One step of subspace iteration on a sample is enough, since poor axes cost only time.
    """
    n_axes = min(max(rows.shape[1] // _COLUMNS_PER_AXIS, _MIN_AXES), _MAX_AXES)
    picked = np.random.default_rng(0).choice(len(rows), _SAMPLE_ROWS, replace=False)
    sample, _ = Sketcher(rows, EUCLIDEAN)(read_only(rows[picked]))
    if np.isnan(sample.min()):
        return None
    lengths = np.linalg.norm(sample, axis=1, keepdims=True)
    sample /= np.maximum(lengths, max(np.median(lengths), 1))  # Outliers get no extra say.
    sample -= sample.mean(axis=0)
    with single_threaded_blas():
        start = sample[: n_axes + n_axes // 4].T
        basis, _ = np.linalg.qr((sample.T @ (sample @ start)).astype(np.float64))
        coordinates = sample @ basis.astype(np.float32)
        variances, turn = np.linalg.eigh((coordinates.T @ coordinates).astype(np.float64))
        if variances[-n_axes:].sum() <= _MIN_VARIANCE_SHARE * np.vdot(sample, sample):
            return None
        return np.asarray(basis @ turn[:, ::-1][:, :n_axes], np.float32)


@kernel(uncounted=True)
def _admit_rows(metric: int, rows: NDArray[Any], queries: Floats, near: Ints, found: Found) -> None:
    for query in range(near.shape[0]):
        for place in range(near.shape[1]):
            row = near[query, place]
            if row != NO_ROW:
                distance = measure(metric, rows, row, queries, query, rows.shape[1])
                admit(found, query, distance, row)
