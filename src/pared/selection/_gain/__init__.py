"""Information gain: the plain figure, and the evidence on which a search selects."""

from pared.selection._gain._evidence import Evidence
from pared.selection._gain._partition import Grouping
from pared.selection._gain._plain import information_gain
from pared.selection._gain._table import read_table

__all__ = ["Evidence", "Grouping", "information_gain", "read_table"]
