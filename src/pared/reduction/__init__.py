"""Dimensionality reduction."""

from pared.reduction._pca import PCA

__all__ = ["PCA"]
