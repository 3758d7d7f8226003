"""Searches through subsets of columns, under any judge."""

from pared.selection._search._lvw import LVW
from pared.selection._search._subset_search import SubsetSearch

__all__ = ["LVW", "SubsetSearch"]
