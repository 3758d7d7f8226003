"""What fitting leaves behind: frozen records of arrays, and how to apply them to rows."""

from typing import TypeAlias

from pared._maps._columns import ColumnSubset
from pared._maps._linear import LinearMap
from pared._maps._linear_learner import LinearLearner
from pared._maps._neighbors import NeighborsLearner
from pared._maps._record import Map, OrderedMap, Record

# What a model file can hold.
AnyMap: TypeAlias = ColumnSubset | LinearMap
AnyLearner: TypeAlias = LinearLearner | NeighborsLearner

__all__ = [
    "AnyLearner",
    "AnyMap",
    "ColumnSubset",
    "LinearLearner",
    "LinearMap",
    "Map",
    "NeighborsLearner",
    "OrderedMap",
    "Record",
]
