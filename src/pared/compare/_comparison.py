"""From a data set to a result and a model."""

import contextlib
import functools
import math
import statistics
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import joblib

from pared._errors import InputError
from pared._numeric import single_threaded_blas
from pared.compare._account import evidence_of, result_of
from pared.compare._catalogue import METHODS, methods_named
from pared.compare._conclusion import conclude
from pared.compare._design import Design
from pared.compare._evidence import Evidence
from pared.compare._method import Method
from pared.compare._plan import Effort, effort_named, plan_method
from pared.compare._race import Progress, Race
from pared.compare._refit import RefitError
from pared.compare._result import Result
from pared.compare._training import Training
from pared.compare._trials import Runner, expected_seconds, run_on_threads
from pared.model import Model
from pared.table import Dataset

# Quicker trials are mostly Python, and threads that fight over the GIL are slower than one.
_SHORTEST_SHARED_SECONDS = 0.035


class Comparison(NamedTuple):
    result: Result
    model: Model
    evidence: Evidence


def compare(
    dataset: Dataset,
    *,
    methods: Sequence[str] | None = None,
    effort: str = "normal",
    seed: int = 0,
    scheduler: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Comparison:
    """Compare methods on a data set, and fit the smallest good model on all of its rows.

    Parameters
    ----------
    dataset
        From `pared.table.understand`, with a target.
    methods
        Names in `METHODS`. By default, all.
    effort
        "quick", "normal" or "thorough".
    seed
        Decides the folds and the samples. One seed gives one result, on any number of threads.
    scheduler
        The address of a Dask scheduler, whose workers will run the cross-validation.
    progress
        Called with the number of fits done and the number in all, which falls as methods drop out.
    """
    wanted, limits = methods_named(methods), effort_named(effort)
    everything = Training.of_all_rows(dataset, seed)
    race = _line_up(wanted, everything, limits)

    with (
        _runner(race.design, scheduler) as runner,
        _threads_for(race, everything),
        single_threaded_blas(),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # A fold's trouble shows in its score.
        conclusion = None
        while conclusion is None:
            race.run(runner, progress)
            try:
                conclusion = conclude(race, everything, limits)
            except RefitError as error:
                race.disqualify(error.skip)
    result = result_of(conclusion, race, everything, effort)
    return Comparison(result, conclusion.model, evidence_of(conclusion, race, everything))


def _line_up(wanted: Sequence[Method], everything: Training, effort: Effort) -> Race:
    design = Design.of(everything, effort)
    shape, seconds = design.shape(everything), effort.method_seconds / len(design.splits)
    # The baseline runs whatever it costs.
    budgets = dict.fromkeys([METHODS["none"], *wanted], seconds) | {METHODS["none"]: math.inf}
    decisions = [
        plan_method(method, shape, budget, effort.size_step) for method, budget in budgets.items()
    ]
    return Race(design, decisions, {method.name for method in wanted})


@contextlib.contextmanager
def _threads_for(race: Race, everything: Training) -> Iterator[None]:
    shape = race.design.shape(everything)
    seconds = statistics.fmean(expected_seconds(plan, shape) for plan in race.plans.values())
    # A sample's trials say nothing of the fits on all rows that follow them.
    light = seconds < _SHORTEST_SHARED_SECONDS and len(race.design.origins) == len(everything.rows)
    with joblib.parallel_config(n_jobs=1) if light else contextlib.nullcontext():
        yield


def _runner(design: Design, scheduler: str | None) -> contextlib.AbstractContextManager[Runner]:
    if scheduler is None:
        return contextlib.nullcontext(functools.partial(run_on_threads, design))
    try:
        from pared.compare._cluster import cluster_runner
    except ModuleNotFoundError as error:
        raise InputError(
            "--scheduler needs Dask, which is not installed. Run: pip install 'pared[dask]'"
        ) from error
    return cluster_runner(scheduler, design)
