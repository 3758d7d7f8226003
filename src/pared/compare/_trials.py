"""One fit of one method, scored at every size with every learner: the unit of work."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import joblib
import numpy as np

from pared._numeric import Floats, Ints, map_blocks, single_threaded_blas
from pared.compare import _costs
from pared.compare._design import Design, Split
from pared.compare._learners import LEARNERS, predict_with_each
from pared.compare._method import RankedAxes, RankedColumns, Shape
from pared.compare._plan import Plan, Skip


class Trial(NamedTuple):
    plan: Plan
    split: Split


@dataclass(frozen=True)
class Outcome:
    """How a method's candidates fared. They are in the order of sizes, and then of learners."""

    tallies: dict[int, Floats]  # For each fold scored, (n_candidates, tally).
    columns_read: Ints  # (n_candidates,)
    dimensions: Ints  # Given to the learner. Fewer than the size, if the method stopped short.
    order: Ints | None  # A selector's best columns.
    picture: Floats | None  # Two coordinates of `Design.map_rows`, on the first split.
    n_landmarks: int | None
    seconds: float


Finished = Callable[[Trial, Outcome | Skip], None]
Runner = Callable[[Sequence[Trial], Finished], None]  # Reports on each trial, in any order.


def run_on_threads(design: Design, trials: Sequence[Trial], finished: Finished) -> None:
    map_blocks(lambda at, _: finished(trials[at], attempt(design, trials[at])), len(trials), 1)


def attempt(design: Design, trial: Trial) -> Outcome | Skip:
    """Run a trial on the calling thread. Whatever goes wrong is the end of its method alone."""
    try:
        # BLAS sums in another order on more threads, which could tip a close choice.
        with single_threaded_blas(), joblib.parallel_config(n_jobs=1):
            return _run(design, *trial)
    except Exception as error:
        return Skip.after(error, trial.plan.method)


def _run(design: Design, plan: Plan, split: Split) -> Outcome:
    started = time.thread_time()
    training = design.training(split)
    encoder, reduction = training.encoder, plan.fit(training)
    scored = {t.fold: design.folds.inside(t.fold) for t in design.tests if t.split == split}
    rows = np.concatenate([*scored.values()])
    fitted = reduction.coordinates(encoder, training.encoded, plan.sizes[-1])
    queries = reduction.coordinates(encoder, encoder(design.dataset.values[rows]), plan.sizes[-1])
    widths = [reduction.width(encoder, size) for size in plan.sizes]
    predicted = predict_with_each(fitted, training.y, training.n_classes, queries, widths)

    predicted, folds = predicted.reshape(-1, len(rows)), design.folds.fold_of_row[rows]
    columns_read = [len(reduction.columns(encoder, size)) for size in plan.sizes]
    picture = None
    if isinstance(reduction, RankedAxes) and widths[-1] >= 2 and split == design.splits[0]:
        everywhere = np.empty((len(design.origins), 2))
        everywhere[training.rows], everywhere[rows] = fitted[:, :2], queries[:, :2]
        picture = everywhere[design.map_rows]
    return Outcome(
        tallies={
            fold: design.scoring.tally(design.dataset.y[own], predicted[:, folds == fold])
            for fold, own in scored.items()
        },
        columns_read=np.repeat(columns_read, len(LEARNERS)),
        dimensions=np.repeat([reduction.dimensions(size) for size in plan.sizes], len(LEARNERS)),
        order=reduction.order[: plan.sizes[-1]] if isinstance(reduction, RankedColumns) else None,
        picture=picture,
        n_landmarks=reduction.n_landmarks if isinstance(reduction, RankedAxes) else None,
        seconds=time.thread_time() - started,
    )


def expected_seconds(plan: Plan, shape: Shape) -> float:
    """Estimate a trial's time on one core: the method's own cost, and then the learners'."""
    width = shape.encoded / shape.columns if plan.method.keeps_columns else 1
    learning = _costs.learners(shape, [size * width for size in plan.sizes])
    return plan.method.cost(replace(shape, rows=plan.max_rows)) + learning
