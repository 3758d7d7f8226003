"""scikit-learn's common scores, for many subsets at once, and the scale of any score."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyRegressor
from sklearn.metrics import check_scoring

from pared._numeric import Floats

# Takes the truth, (n,), and predictions, (n_subsets, n), which it may overwrite.
BatchScorer = Callable[[NDArray[Any], NDArray[Any]], Any]


def _accuracy(truth: NDArray[Any], predictions: NDArray[Any]) -> Any:
    return (predictions == truth).mean(axis=1)


def _balanced_accuracy(truth: NDArray[Any], predictions: NDArray[Any]) -> Any:
    counts = np.bincount(truth)
    return (predictions == truth) @ (1 / counts[truth]) / np.count_nonzero(counts)


def _macro_f1(truth: NDArray[Any], predictions: NDArray[Any]) -> Any:
    n_classes = int(max(truth.max(), predictions.max())) + 1
    n_cells = len(predictions) * n_classes
    cells = predictions.astype(np.int64) + np.arange(0, n_cells, n_classes)[:, None]
    hits = np.bincount(cells[predictions == truth], minlength=n_cells).reshape(-1, n_classes)
    mentions = np.bincount(cells.ravel(), minlength=n_cells).reshape(-1, n_classes)
    mentions += np.bincount(truth, minlength=n_classes)
    return (2 * hits / mentions.clip(1)).sum(axis=1) / np.count_nonzero(mentions, axis=1)


def _squared_error(truth: Floats, predictions: Floats) -> Any:
    predictions -= truth
    return np.vecdot(predictions, predictions) / len(truth)


def _r2(truth: Floats, predictions: Floats) -> Any:
    """Where the truth does not vary, scikit-learn's own conventions are left to decide."""
    return 1 - _squared_error(truth, predictions) / (truth.var() if np.ptp(truth) else np.nan)


_FOR_CLASSES: dict[str | None, BatchScorer] = {
    None: _accuracy,
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "f1_macro": _macro_f1,
}
_FOR_NUMBERS: dict[str | None, BatchScorer] = {
    None: _r2,
    "r2": _r2,
    "neg_mean_squared_error": lambda y, guess: -_squared_error(y, guess),
    "neg_root_mean_squared_error": lambda y, guess: -np.sqrt(_squared_error(y, guess)),
    "neg_mean_absolute_error": lambda y, guess: -np.abs(guess - y).mean(axis=1),
}


def batch_scorer(estimator: Any, scoring: Any) -> BatchScorer | None:
    """Return the scorer for `scoring`, if there is one. Classes are codes from 0 up."""
    scorers = _FOR_CLASSES if is_classifier(estimator) else _FOR_NUMBERS
    return None if callable(scoring) else scorers.get(scoring)


def score_unit(estimator: Any, scoring: Any, X: Any, y: Any) -> float:
    """Return the scale of the scores: 1, or for an error in y's unit, the error of y's mean."""
    if not is_regressor(estimator) or scoring is None:
        return 1.0
    if isinstance(scoring, str) and not scoring.startswith("neg_"):
        return 1.0
    try:
        baseline = DummyRegressor().fit(X, y)
        error = abs(float(check_scoring(baseline, scoring)(baseline, X, y)))
    except (AttributeError, TypeError, ValueError):  # The scorer needs more than predictions.
        return 1.0
    return error if 0 < error < np.inf else 1.0
