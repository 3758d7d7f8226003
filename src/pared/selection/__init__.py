"""Feature selection: estimators that keep the columns that matter."""

from pared.selection._gain import information_gain
from pared.selection._lasso import LassoSelector
from pared.selection._relief import Relief, ReliefF
from pared.selection._search import LVW, SubsetSearch

__all__ = ["LVW", "LassoSelector", "Relief", "ReliefF", "SubsetSearch", "information_gain"]
