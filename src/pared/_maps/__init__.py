"""What fitting leaves behind: frozen records of arrays, and how to apply them to rows."""

from typing import TypeAlias

from pared._maps._barycentric import BarycentricMap
from pared._maps._columns import ColumnSubset
from pared._maps._geodesic import GeodesicMap
from pared._maps._kernel import DistanceMap, KernelMap
from pared._maps._linear import LinearMap
from pared._maps._linear_learner import LinearLearner
from pared._maps._neighbors import NeighborsLearner
from pared._maps._record import Map, OrderedMap, Record
from pared._maps._sparse_code import SparseCodeMap

# What a model file can hold.
AnyMap: TypeAlias = (
    ColumnSubset
    | LinearMap
    | KernelMap
    | DistanceMap
    | GeodesicMap
    | BarycentricMap
    | SparseCodeMap
)
AnyLearner: TypeAlias = LinearLearner | NeighborsLearner

__all__ = [
    "AnyLearner",
    "AnyMap",
    "BarycentricMap",
    "ColumnSubset",
    "DistanceMap",
    "GeodesicMap",
    "KernelMap",
    "LinearLearner",
    "LinearMap",
    "Map",
    "NeighborsLearner",
    "OrderedMap",
    "Record",
    "SparseCodeMap",
]
