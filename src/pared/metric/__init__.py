"""Distances learned from labels or from pairs: dist²(a, b) = (a − b)ᵀ M (a − b)."""

from pared.metric._itml import ITML
from pared.metric._lmnn import LMNN
from pared.metric._mmc import MMC
from pared.metric._nca import NCA

__all__ = ["ITML", "LMNN", "MMC", "NCA"]
