"""The map of locally linear embedding."""

import math
from functools import cached_property
from typing import Self

import numpy as np

from pared._maps._record import Record
from pared._numeric import Floats, Ints
from pared._numeric.barycenters import ABSENT, barycentric_weights
from pared._numeric.search import NeighborIndex


class BarycentricMap(Record, frozen=True, tag="barycentric"):
    """Writes a row as a weighted mean of its neighbours, and takes that mean of their coordinates.

    A row that equals a fitted one gets that row's coordinates.
    """

    rows: Floats  # (n_rows, n_inputs), distinct.
    coordinates: Floats  # (n_rows, n_outputs)
    pieces: Ints  # (n_rows,). Each piece of the graph has coordinates of its own.
    n_neighbors: int
    reg: float

    def __post_init__(self) -> None:
        self.check_array("rows", np.float64, None, None)
        self.check_array("coordinates", np.float64, len(self.rows), None)
        self.check_array("pieces", np.int64, len(self.rows))
        if not 1 <= self.n_neighbors <= len(self.rows):
            raise ValueError(f"BarycentricMap.n_neighbors is not within 1 to {len(self.rows)}")
        if not 0 <= self.reg < math.inf:
            raise ValueError("BarycentricMap.reg is not a finite number of at least 0")

    @property
    def n_inputs(self) -> int:
        return int(self.rows.shape[1])

    @property
    def n_outputs(self) -> int:
        return int(self.coordinates.shape[1])

    def __call__(self, rows: Floats) -> Floats:
        distances, neighbors = self._index.nearest(rows, self.n_neighbors)
        others = neighbors[:, 1:]
        elsewhere = self.pieces[others] != self.pieces[neighbors[:, :1]]
        others[elsewhere | (distances[:, :1] == 0)] = ABSENT
        weights = barycentric_weights(self.rows, rows, neighbors, distances[:, -1], self.reg)
        coordinates: Floats = np.einsum("qk,qkc->qc", weights, self.coordinates[neighbors])
        return coordinates

    def leading(self, n_outputs: int) -> Self:
        coordinates = self.coordinates[:, :n_outputs].copy()
        return type(self)(self.rows, coordinates, self.pieces, self.n_neighbors, self.reg)

    @cached_property
    def _index(self) -> NeighborIndex:
        return NeighborIndex(self.rows)
