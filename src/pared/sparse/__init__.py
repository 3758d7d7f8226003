"""Sparse learning: models that use few of their columns."""

from pared.sparse._lasso import Lasso
from pared.sparse._lasso_cv import LassoCV
from pared.sparse._lasso_path import lasso_path
from pared.sparse._ridge_path import ridge_path

__all__ = ["Lasso", "LassoCV", "lasso_path", "ridge_path"]
