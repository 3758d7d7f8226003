"""Dimensionality reduction."""

from pared.reduction._batches import Batches
from pared.reduction._isomap import Isomap
from pared.reduction._kernel_pca import KernelPCA
from pared.reduction._lle import LocallyLinearEmbedding
from pared.reduction._mds import ClassicalMDS
from pared.reduction._pca import PCA

__all__ = ["PCA", "Batches", "ClassicalMDS", "Isomap", "KernelPCA", "LocallyLinearEmbedding"]
