"""Fitting a chosen candidate on many rows, as a model that can be saved."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pared.compare._choice import Candidate
from pared.compare._learners import fit_learner
from pared.compare._method import Method, Reduction, Shape
from pared.compare._plan import Effort, Plan, Skip, affordable_rows
from pared.compare._training import Training
from pared.model import Model


class RefitError(Exception):
    """A method that ran on its folds has failed on more rows."""

    def __init__(self, skip: Skip) -> None:
        super().__init__(f"{skip.method.name} could not be fitted, as {skip.reason}")
        self.skip = skip


@contextlib.contextmanager
def blaming(method: Method) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RefitError(Skip.after(error, method)) from error


def refit_rows(plan: Plan, training: Training, effort: Effort) -> int:
    """Return the rows that one fit can afford, which are more than each trial had."""
    n_rows, encoder = len(training.rows), training.encoder
    # Mapping a huge table would use up any budget, and leave a worse fit than the trials had.
    mapped_rows = min(n_rows, effort.sample_size(encoder.n_outputs))
    shape = Shape(n_rows, mapped_rows, encoder.n_inputs, encoder.n_outputs, training.n_classes)
    # A small table is fitted again for each of its judges, and a large one for a single judge.
    share = 1 / 4 if n_rows <= effort.nested_rows else 3 / 4
    return affordable_rows(plan.method, shape, share * effort.method_seconds)


def refit_reduction(plan: Plan, training: Training, effort: Effort) -> Reduction:
    with blaming(plan.method):
        return replace(plan, max_rows=refit_rows(plan, training, effort)).fit(training)


def build_model(
    candidate: Candidate, reduction: Reduction, training: Training, effort: Effort
) -> Model:
    """Put the learner behind the reduction. The model reads no column that it does not need."""
    dataset = training.dataset
    columns = reduction.columns(training.encoder, candidate.size)
    encoder = training.encoder.subset(columns)
    training = training.sample(effort.learner_rows(encoder.n_outputs))
    with blaming(candidate.plan.method):
        fitted_map = reduction.map(training.encoder, candidate.size)
        coordinates = fitted_map(encoder(dataset.values[np.ix_(training.rows, columns)]))
        learner = fit_learner(candidate.n_neighbors, coordinates, training.y, training.n_classes)
    return Model(
        method=candidate.plan.name,
        columns=tuple(dataset.columns[column] for column in columns),
        encoder=encoder,
        map=fitted_map,
        target=dataset.target,
        learner=learner,
    )
