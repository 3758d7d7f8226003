"""Exact neighbour search. `tiles` and `heaps` are its parts that other kernels can use too."""

from pared._numeric.search._distance import METRICS, unit_rows
from pared._numeric.search._index import NeighborIndex
from pared._numeric.search._neighborhoods import Neighborhoods

__all__ = ["METRICS", "NeighborIndex", "Neighborhoods", "unit_rows"]
