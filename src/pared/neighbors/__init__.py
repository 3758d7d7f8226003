"""Exact nearest neighbours, and the classifiers and regressors that use them."""

from pared.neighbors._classifiers import KNeighborsClassifier, RadiusNeighborsClassifier
from pared.neighbors._regressors import KNeighborsRegressor, RadiusNeighborsRegressor
from pared.neighbors._unsupervised import NearestNeighbors

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
]
