"""Sparse codes of many rows on one dictionary, from its Gram matrix."""

from pared._numeric.coding._coder import ALGORITHMS, Coder, Rule
from pared._numeric.coding._gram import squared_lengths

__all__ = ["ALGORITHMS", "Coder", "Rule", "squared_lengths"]
