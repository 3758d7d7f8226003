"""Sparse learning: models that use few of their columns, and signals made of few atoms."""

from pared.sparse._dictionary import DictionaryLearning
from pared.sparse._encode import sparse_encode
from pared.sparse._lasso import Lasso
from pared.sparse._lasso_cv import LassoCV
from pared.sparse._lasso_path import lasso_path
from pared.sparse._ridge_path import ridge_path
from pared.sparse._sensing import (
    CompressedSensing,
    IsometryConstant,
    Recovery,
    basis_pursuit,
    matching_pursuit,
    mutual_coherence,
    restricted_isometry,
)

__all__ = [
    "CompressedSensing",
    "DictionaryLearning",
    "IsometryConstant",
    "Lasso",
    "LassoCV",
    "Recovery",
    "basis_pursuit",
    "lasso_path",
    "matching_pursuit",
    "mutual_coherence",
    "restricted_isometry",
    "ridge_path",
    "sparse_encode",
]
