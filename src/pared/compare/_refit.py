"""Fitting a chosen candidate on many rows, as a model that can be saved."""

from dataclasses import replace

import numpy as np

from pared._errors import InputError
from pared.compare._learners import fit_learner
from pared.compare._method import Reduction, Shape
from pared.compare._plan import Effort, Plan, affordable_rows
from pared.compare._training import Training
from pared.compare._trials import FIT_ERRORS, Candidate, fit_reduction
from pared.model import Model


def shape_of(training: Training) -> Shape:
    n_rows, encoder = len(training.rows), training.encoder
    return Shape(n_rows, n_rows, encoder.n_inputs, encoder.n_outputs, training.n_classes)


def refit_plan(plan: Plan, training: Training, effort: Effort) -> Plan:
    """Give a method the rows that one fit can afford, which are more than each fold had."""
    rows = affordable_rows(plan.method, shape_of(training), effort.method_seconds / 2)
    return replace(plan, max_rows=rows)


def refit_reduction(plan: Plan, training: Training, effort: Effort) -> Reduction:
    try:
        return fit_reduction(refit_plan(plan, training, effort), training)
    except FIT_ERRORS as error:
        raise InputError(
            f"{plan.method.name} ran on every fold, but failed on {len(training.rows):,} rows: "
            f"{error} Name the other methods in --methods."
        ) from error


def build_model(candidate: Candidate, reduction: Reduction, training: Training) -> Model:
    """Put the learner behind the reduction. The model reads no column that it does not need."""
    dataset = training.dataset
    columns = reduction.columns(training.encoder, candidate.size)
    encoder = training.encoder.subset(columns)
    fitted_map = reduction.map(training.encoder, candidate.size)
    coordinates = fitted_map(encoder(dataset.values[np.ix_(training.rows, columns)]))
    return Model(
        method=candidate.plan.method.name,
        columns=tuple(dataset.columns[column] for column in columns),
        encoder=encoder,
        map=fitted_map,
        target=dataset.target,
        learner=fit_learner(candidate.n_neighbors, coordinates, training.y, training.n_classes),
    )
