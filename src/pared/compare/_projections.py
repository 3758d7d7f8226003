"""The catalogue's entries for methods that make new coordinates out of all columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pared.compare import _costs
from pared.compare._method import Method, RankedAxes, Shape
from pared.compare._training import Training
from pared.metric import ITML, LMNN, MMC, NCA
from pared.reduction import PCA, ClassicalMDS, Isomap, KernelPCA, LocallyLinearEmbedding
from pared.sparse import DictionaryLearning

_GRAPH_NEIGHBORS = 12
_ISOMAP = partial(Isomap, n_landmarks=256)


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
    Method("dictionary", _dictionary, partial(_at_most, 16), _costs.dictionary, nested=False),
    Method("pca", _pca, partial(_at_most, 128), _costs.pca),
    Method("mds", _mds, partial(_at_most, 21), _costs.kernel_method),
    Method("kernel-pca", _kernel_pca, partial(_at_most, 21), _costs.kernel_method),
    Method("isomap", partial(_on_a_graph, _ISOMAP), partial(_at_most, 9), _costs.isomap),
    Method("lle", partial(_on_a_graph, LocallyLinearEmbedding), partial(_at_most, 9), _costs.lle),
    _learned_metric("nca", NCA, _costs.nca, low_rank=True),
    _learned_metric("lmnn", LMNN, _costs.lmnn, low_rank=True),
    _learned_metric("itml", ITML, _costs.itml, low_rank=False),
    _learned_metric("mmc", MMC, _costs.mmc, low_rank=False),
]
