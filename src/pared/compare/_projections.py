"""The catalogue's entries for methods that make new coordinates out of all columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pared.compare._method import Method, RankedAxes, Shape
from pared.compare._training import Training
from pared.metric import ITML, LMNN, MMC, NCA
from pared.reduction import PCA, ClassicalMDS, Isomap, KernelPCA, LocallyLinearEmbedding
from pared.sparse import DictionaryLearning

_GRAPH_NEIGHBORS = 12


def _at_most(limit: int, shape: Shape) -> int:
    # Halving the rows leaves room for the folds that are smaller than the one planned for.
    return min(shape.encoded - 1, shape.rows // 2 - 1, limit)


def _axes_of(estimator: Any, training: Training, size: int) -> RankedAxes:
    estimator.set_params(n_components=min(size, *training.encoded.shape))
    return RankedAxes(estimator.fit(training.encoded, training.y).map_)


def _pca(training: Training, size: int) -> RankedAxes:
    return _axes_of(PCA(), training, size)


def _dictionary(training: Training, size: int) -> RankedAxes:
    learner = DictionaryLearning(
        alpha=0.25, transform_algorithm="lasso", random_state=training.seed
    )
    return _axes_of(learner, training, size)


def _mds(training: Training, size: int) -> RankedAxes:
    # With Euclidean distances this would be PCA again.
    return _axes_of(ClassicalMDS(metric="cityblock"), training, size)


def _kernel_pca(training: Training, size: int) -> RankedAxes:
    # The kernel falls to 1/e at the mean squared distance between two rows.
    gamma = 1 / (2 * training.encoded.var(axis=0).sum() or 1)
    return _axes_of(KernelPCA(kernel="rbf", gamma=gamma), training, size)


def _kernel_cost(shape: Shape) -> float:
    return shape.rows * (shape.rows + shape.mapped_rows) * (2e-8 + shape.encoded * 2e-10)


def _on_a_graph(kind: Any, training: Training, size: int) -> RankedAxes:
    n_neighbors = max(1, min(_GRAPH_NEIGHBORS, len(training.rows) // 2))
    return _axes_of(kind(n_neighbors=n_neighbors), training, size)


def _learned_metric(name: str, kind: Any, cost: Callable[[Shape], float], low_rank: bool) -> Method:
    """A metric is worth learning even if it keeps every dimension."""

    def fit(training: Training, size: int) -> RankedAxes:
        learner = kind(random_state=training.seed)
        if low_rank:
            return _axes_of(learner, training, size)
        return RankedAxes(learner.fit(training.encoded, training.y).map_)

    def largest_size(shape: Shape) -> int:
        return min(shape.encoded, shape.rows // 2 - 1, 14 if low_rank else 32)

    return Method(name, fit, largest_size, cost, needs_classes=True)


PROJECTIONS = [
    Method(
        "dictionary",
        _dictionary,
        partial(_at_most, 16),
        cost=lambda s: 0.05 + min(s.rows, 256) * s.encoded * 2e-6,
        nested=False,
    ),
    Method(
        "pca",
        _pca,
        partial(_at_most, 128),
        cost=lambda s: (s.rows * s.encoded * 3e-11 + 6e-5) * min(s.rows, s.encoded),
    ),
    Method("mds", _mds, partial(_at_most, 21), _kernel_cost),
    Method("kernel-pca", _kernel_pca, partial(_at_most, 21), _kernel_cost),
    Method(
        "isomap",
        partial(_on_a_graph, Isomap),
        partial(_at_most, 9),
        cost=lambda s: s.rows * (s.rows + s.mapped_rows) * (4e-8 + s.encoded * 8e-11),
    ),
    Method(
        "lle",
        partial(_on_a_graph, LocallyLinearEmbedding),
        partial(_at_most, 9),
        cost=lambda s: s.rows**3 * 1e-10 + s.rows * s.mapped_rows * s.encoded * 1.5e-10,
    ),
    _learned_metric("nca", NCA, lambda s: s.rows * (s.rows * 1e-7 + s.encoded * 2e-7), True),
    _learned_metric("lmnn", LMNN, lambda s: s.rows * (s.rows * 1e-7 + s.encoded * 3e-7), True),
    _learned_metric("itml", ITML, lambda s: 0.05 + min(s.rows, s.encoded) ** 2 * 4e-6, False),
    _learned_metric("mmc", MMC, lambda s: 0.05 + min(s.rows, s.encoded) ** 3 * 1e-8, False),
]
