"""Choosing a fast judge, where one can give the same scores as refitting."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import type_of_target

from pared._numeric import Floats
from pared.selection._judges._judge import Judge
from pared.selection._judges._linear import linear_judge
from pared.selection._judges._neighbors import neighbors_judge
from pared.selection._judges._refit import RefitJudge
from pared.selection._judges._scoring import batch_scorer
from pared.selection._judges._shortcut import Problem

# Beyond this size, or its inverse, sums of squares may leave the range of float64.
_LARGEST_VALUE = 1e100


def judge_for(refit: RefitJudge) -> Judge:
    """Return a fast judge for the same problem, or else `refit` itself."""
    learner, standardizes = _unwrap(refit.estimator)
    for shortcut in (linear_judge, neighbors_judge):
        make = shortcut(learner)
        if make and (problem := _plain_problem(refit, standardizes)):
            _check_parameters(refit, problem)
            return make(refit, problem) or refit
    return refit


def _unwrap(estimator: Any) -> tuple[Any, bool]:
    """Return the learner, and whether it stands behind a `StandardScaler`."""
    if type(estimator) is not Pipeline:
        return estimator, False
    match [step for _, step in estimator.steps]:
        case [learner]:
            return learner, False
        case [scaler, learner] if type(scaler) is StandardScaler:
            if scaler.with_mean and scaler.with_std:
                return learner, True
    return estimator, False


def _plain_problem(refit: RefitJudge, standardizes: bool) -> Problem | None:
    scorer = batch_scorer(refit.estimator, refit.scoring)
    rows = None if scorer is None or issparse(refit.X) else _ordinary_numbers(refit.X)
    if scorer is None or rows is None or refit.y.ndim != 1:
        return None
    if not all(len(split.train) and len(split.test) for split in refit.splits):
        return None
    if not is_classifier(refit.estimator):
        numbers = _ordinary_numbers(refit.y)
        return None if numbers is None else Problem(rows, numbers, 0, standardizes, scorer)
    if type_of_target(refit.y) not in ("binary", "multiclass"):
        return None
    classes, codes = np.unique(refit.y, return_inverse=True)
    if any(np.ptp(codes[split.train]) == 0 for split in refit.splits):
        return None
    return Problem(rows, codes, len(classes), standardizes, scorer)


def _ordinary_numbers(cells: Any) -> Floats | None:
    try:
        numbers = np.require(np.asarray(cells), np.float64, ["C", "W"])
    except (TypeError, ValueError):
        return None
    sizes = np.maximum(numbers.max(axis=0), -numbers.min(axis=0))
    in_range = (sizes == 0) | ((sizes > 1 / _LARGEST_VALUE) & (sizes < _LARGEST_VALUE))
    return numbers if in_range.all() else None


def _check_parameters(refit: RefitJudge, problem: Problem) -> None:
    """One small fit lets the estimator refuse its own bad parameters."""
    train = refit.splits[0].train
    clone(refit.estimator).fit(problem.rows[train, :1], refit.y[train])
