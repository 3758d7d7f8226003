"""What fitting leaves behind: frozen records of arrays, and how to apply them to rows."""

from pared._maps._columns import ColumnSubset
from pared._maps._linear import LinearMap
from pared._maps._record import Map, OrderedMap, Record

__all__ = ["ColumnSubset", "LinearMap", "Map", "OrderedMap", "Record"]
