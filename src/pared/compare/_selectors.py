"""The catalogue's entries for methods that keep some of the user's columns."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge, RidgeClassifier

from pared._numeric import Ints
from pared.compare._method import Method, RankedColumns, Shape
from pared.compare._training import Training
from pared.neighbors import KNeighborsClassifier, KNeighborsRegressor
from pared.selection import LVW, LassoSelector, ReliefF, SubsetSearch

_JUDGE_NEIGHBORS = 5
_LVW_TRIALS = 200


def _at_most(limit: int, shape: Shape) -> int:
    return min(shape.columns - 1, limit)


def _relieff(training: Training, size: int) -> RankedColumns:
    relief = ReliefF(categorical_features=training.dataset.categorical, task=training.task)
    weights = relief.fit(training.values, training.y).feature_importances_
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
    return _user_columns(training, _search(search, training).order_)


def _backward(training: Training, size: int) -> RankedColumns:
    search = SubsetSearch(_linear_judge(training), "backward", 1)
    return _user_columns(training, _search(search, training).order_)


def _lvw(training: Training, size: int) -> RankedColumns:
    search = LVW(
        _neighbors_judge(training),
        random_state=training.seed,
        max_trials=_LVW_TRIALS,
        max_features=size,
    )
    return _user_columns(training, _search(search, training).get_support(indices=True))


def _lasso(training: Training, size: int) -> RankedColumns:
    lasso = LassoSelector(n_features_to_select=size, task=training.task)
    return _user_columns(training, lasso.fit(training.encoded, training.y).ranking_)


def _neighbors_judge(training: Training) -> Any:
    kind = KNeighborsClassifier if training.n_classes else KNeighborsRegressor
    return kind(n_neighbors=max(1, min(_JUDGE_NEIGHBORS, len(training.rows) // 4)))


def _linear_judge(training: Training) -> Any:
    return RidgeClassifier() if training.n_classes else Ridge()


def _search(search: Any, training: Training) -> Any:
    search.set_params(
        cv=training.inner_splits(),
        scoring="balanced_accuracy" if training.n_classes else "neg_mean_squared_error",
        feature_groups=training.encoder.sources,
    )
    return search.fit(training.encoded, training.y)


def _user_columns(training: Training, encoded_order: Ints) -> RankedColumns:
    """Rank each of the user's columns where the first of its encoded columns stands."""
    sources = training.encoder.sources[encoded_order]
    return RankedColumns(sources[np.sort(np.unique(sources, return_index=True)[1])])


_selector = partial(Method, ranks_columns=True)

SELECTORS = [
    _selector(
        "relieff",
        _relieff,
        partial(_at_most, 128),
        cost=lambda s: s.rows**2 * (s.columns + 20) * 4e-11,
    ),
    _selector("gain", _gain, partial(_at_most, 9), cost=lambda s: s.rows * s.columns * 3e-7),
    _selector(
        "forward",
        _forward,
        partial(_at_most, 14),
        cost=lambda s: s.rows**2 * s.encoded * 14 * 3e-10,
    ),
    _selector(
        "backward",
        _backward,
        partial(_at_most, 128),
        cost=lambda s: s.rows * s.encoded**2 * 1e-8,
    ),
    Method(
        "lvw",
        _lvw,
        partial(_at_most, 32),
        cost=lambda s: s.rows**2 * _LVW_TRIALS * 3e-9,
        nested=False,
    ),
    _selector("lasso", _lasso, partial(_at_most, 128), cost=lambda s: s.rows * s.encoded * 3e-7),
]
