"""Matrices with a value for every pair of rows, which are made a tile at a time."""

from pared._numeric.pairwise._differences import rbf_fill, squared_manhattan_fill
from pared._numeric.pairwise._product import BAND
from pared._numeric.pairwise._scaling import TiledMatrix, scale_tiles
from pared._numeric.pairwise._tiles import TILE, Between, Fill, fill_from, project, squares_fill
from pared._numeric.pairwise._triangle import Triangle

__all__ = [
    "BAND",
    "TILE",
    "Between",
    "Fill",
    "TiledMatrix",
    "Triangle",
    "fill_from",
    "project",
    "rbf_fill",
    "scale_tiles",
    "squared_manhattan_fill",
    "squares_fill",
]
