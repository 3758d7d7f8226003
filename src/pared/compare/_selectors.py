"""The catalogue's entries for methods that keep some of the user's columns."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier

from pared._numeric import Ints
from pared.compare import _costs
from pared.compare._method import Method, RankedColumns, Shape
from pared.compare._training import Training
from pared.neighbors import KNeighborsClassifier, KNeighborsRegressor
from pared.selection import LVW, LassoSelector, SubsetSearch

_JUDGE_NEIGHBORS = 5
_FORWARD_ROUNDS = 14
_LVW_TRIALS = 200
# Of more columns, a search by cross-validation gets those that Relief-F ranks highest.
_SHORTLIST = 80
_SHORTLIST_ROWS = 2000


def _at_most(limit: int, shape: Shape) -> int:
    return min(shape.columns - 1, limit)


def _relieff(training: Training, size: int) -> RankedColumns:
    weights = training.relief_weights
    order = np.argsort(-weights, kind="stable")
    return RankedColumns(order, weights[order])


def _gain(training: Training, size: int) -> RankedColumns:
    categorical = training.dataset.categorical
    search = SubsetSearch(
        None, "forward", size, categorical_features=categorical, task=training.task
    )
    return RankedColumns(search.fit(training.values, training.y).order_)


def _forward(training: Training, size: int) -> RankedColumns:
    search = SubsetSearch(_neighbors_judge(training), "forward", size)
    columns = _run(search, training)
    return _user_columns(training, columns[search.order_])


def _backward(training: Training, size: int) -> RankedColumns:
    search = SubsetSearch(_linear_judge(training), "backward", 1)
    columns = _run(search, training, _widest_backward(training.n_classes))
    return _user_columns(training, columns[search.order_])


def _widest_backward(n_classes: int) -> int:
    """Its cost grows with the cube of the encoded columns, whatever the rows."""
    return round(400 / math.cbrt(1 + 2 * n_classes))


def _lvw(training: Training, size: int) -> RankedColumns:
    search = LVW(_neighbors_judge(training), random_state=training.seed, max_trials=_LVW_TRIALS)
    columns = _run(search.set_params(max_features=size), training)
    return _user_columns(training, columns[search.support_])


def _lasso(training: Training, size: int) -> RankedColumns:
    lasso = LassoSelector(n_features_to_select=size, task=training.task)
    return _user_columns(training, lasso.fit(training.encoded, training.y).ranking_)


def _neighbors_judge(training: Training) -> Any:
    kind = KNeighborsClassifier if training.n_classes else KNeighborsRegressor
    return kind(n_neighbors=max(1, min(_JUDGE_NEIGHBORS, len(training.rows) // 4)))


def _linear_judge(training: Training) -> Any:
    return RidgeClassifier() if training.n_classes else Ridge()


def _run(search: Any, training: Training, widest: float = math.inf) -> Ints:
    """Fit a search, and return the encoded columns that it was given."""
    sources = training.encoder.sources
    columns = np.arange(len(sources))
    if training.encoder.n_inputs > _SHORTLIST or len(columns) > widest:
        ranked = _relieff((training.whole or training).sample(_SHORTLIST_ROWS), _SHORTLIST)
        best = ranked.order[:_SHORTLIST]
        n_fitting = np.count_nonzero(np.bincount(sources)[best].cumsum() <= widest)
        columns = columns[np.isin(sources, best[: max(2, n_fitting)])]
    search.set_params(
        cv=training.inner_splits(),
        scoring="balanced_accuracy" if training.n_classes else "neg_mean_squared_error",
        feature_groups=sources[columns],
    )
    search.fit(training.encoded[:, columns], training.y)
    return columns


def _user_columns(training: Training, encoded_order: Ints) -> RankedColumns:
    """Rank each of the user's columns where the first of its encoded columns stands."""
    sources = training.encoder.sources[encoded_order]
    return RankedColumns(sources[np.sort(np.unique(sources, return_index=True)[1])])


def _shortlisted(shape: Shape, widest: float = math.inf) -> Shape:
    share = min(1, _SHORTLIST / shape.columns, widest / shape.encoded)
    return replace(
        shape, columns=round(share * shape.columns), encoded=round(share * shape.encoded)
    )


_selector = partial(Method, keeps_columns=True)

SELECTORS = [
    _selector("relieff", _relieff, partial(_at_most, 128), _costs.relieff),
    _selector("gain", _gain, partial(_at_most, 9), _costs.gain),
    _selector(
        "forward",
        _forward,
        partial(_at_most, _FORWARD_ROUNDS),
        lambda shape: _costs.forward(_shortlisted(shape), _FORWARD_ROUNDS),
    ),
    _selector(
        "backward",
        _backward,
        partial(_at_most, _SHORTLIST),
        lambda shape: _costs.backward(_shortlisted(shape, _widest_backward(shape.classes))),
    ),
    _selector(
        "lvw",
        _lvw,
        partial(_at_most, 32),
        lambda shape: _costs.lvw(_shortlisted(shape), _LVW_TRIALS),
        nested=False,
    ),
    _selector("lasso", _lasso, partial(_at_most, 128), _costs.lasso),
]
