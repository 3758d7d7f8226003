"""Fitting one reduction to all rows, as a model that can place more."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from pared._errors import InputError
from pared._numeric import Floats
from pared.model import Model
from pared.reduction import PCA, ClassicalMDS, Isomap, KernelPCA, LocallyLinearEmbedding
from pared.table import Column, Dataset, Distances, Encoder

_USUAL_NEIGHBORS = 10


class Embedding(NamedTuple):
    coordinates: Floats  # (n_rows, n_dimensions)
    model: Model
    quality: str  # The method's own measure of fit, in words.
    notes: list[str]
    settings: dict[str, Any]  # The arguments that make it again.


class _Reducer(NamedTuple):
    estimator: Callable[..., Any]
    quality: Callable[[Any], str]
    uses_neighbors: bool = False


def _eigenvalues(fitted: Any) -> str:
    return f"The eigenvalues are {', '.join(f'{value:.4g}' for value in fitted.eigenvalues_)}."


_REDUCERS = {
    "pca": _Reducer(
        PCA, lambda pca: f"They keep {pca.explained_variance_ratio_.sum():.1%} of the variance."
    ),
    "mds": _Reducer(ClassicalMDS, _eigenvalues),
    "kernel-pca": _Reducer(lambda **size: KernelPCA(kernel="rbf", **size), _eigenvalues),
    "isomap": _Reducer(
        Isomap,
        lambda isomap: f"The residual variance is {isomap.residual_variance_:.3g}.",
        uses_neighbors=True,
    ),
    "lle": _Reducer(
        LocallyLinearEmbedding,
        lambda lle: f"The reconstruction error is {lle.reconstruction_error_:.3g}.",
        uses_neighbors=True,
    ),
}


def embed_table(
    dataset: Dataset, method: str = "pca", dimensions: int = 2, n_neighbors: int | None = None
) -> Embedding:
    """Encode a data set's columns and reduce them. Isomap and LLE take 10 neighbours by default."""
    if method not in _REDUCERS:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(_REDUCERS)}.")
    reducer = _REDUCERS[method]
    estimator = reducer.estimator(n_components=dimensions)
    settings = {"method": method, "dimensions": dimensions}
    if reducer.uses_neighbors:
        n_neighbors = n_neighbors or min(_USUAL_NEIGHBORS, len(dataset.values) - 1)
        settings["n_neighbors"] = estimator.n_neighbors = n_neighbors
    elif n_neighbors:
        raise InputError(f"{method} uses no neighbours. Leave out --neighbors.")
    encoder = Encoder.fit(dataset.values, dataset.categorical)
    return _fit(method, estimator, dataset.columns, encoder, dataset.values, settings)


def embed_distances(distances: Distances, dimensions: int = 2) -> Embedding:
    """Apply classical MDS. The model places a new thing by its distance to each of these."""
    estimator = ClassicalMDS(n_components=dimensions, metric="precomputed")
    encoder, settings = Encoder.identity(len(distances.columns)), {"dimensions": dimensions}
    return _fit("mds", estimator, distances.columns, encoder, distances.matrix, settings)


def _fit(
    method: str,
    estimator: Any,
    columns: tuple[Column, ...],
    encoder: Encoder,
    values: Floats,
    settings: dict[str, Any],
) -> Embedding:
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", UserWarning)
        try:
            coordinates = estimator.fit_transform(encoder(values))
        except ValueError as error:
            raise InputError(
                f"{method} cannot reduce these {len(values):,} rows to {estimator.n_components:,} "
                f"dimensions: {error} (n_components is --dimensions, and n_neighbors --neighbors.)"
            ) from error
    model = Model(method, columns, encoder, estimator.map_)
    notes = [str(warning.message) for warning in raised]
    return Embedding(coordinates, model, _REDUCERS[method].quality(estimator), notes, settings)
