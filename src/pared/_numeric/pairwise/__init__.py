"""Matrices with a value for every pair of rows, which are made a tile at a time."""

from pared._numeric.pairwise._differences import rbf_fill, squared_manhattan_fill
from pared._numeric.pairwise._scaling import scale_tiles
from pared._numeric.pairwise._symmetric import TiledMatrix
from pared._numeric.pairwise._tiles import TILE, Between, Fill, fill_from, project, squares_fill

__all__ = [
    "TILE",
    "Between",
    "Fill",
    "TiledMatrix",
    "fill_from",
    "project",
    "rbf_fill",
    "scale_tiles",
    "squared_manhattan_fill",
    "squares_fill",
]
