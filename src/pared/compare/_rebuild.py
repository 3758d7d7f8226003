"""Fitting a comparison's winner again, without the comparison."""

from pared._errors import InputError
from pared._numeric import single_threaded_blas
from pared.compare._catalogue import methods_named
from pared.compare._choice import Candidate
from pared.compare._plan import Plan, effort_named
from pared.compare._refit import RefitError, build_model, refit_reduction
from pared.compare._training import Training
from pared.model import Model
from pared.table import Dataset


def rebuild_model(
    dataset: Dataset,
    *,
    method: str,
    size: int,
    largest_size: int,
    n_neighbors: int | None,
    effort: str = "normal",
    seed: int = 0,
) -> Model:
    """Fit one candidate on all rows, as `compare` fits its winner. The report writes this call.

    Parameters
    ----------
    dataset
        From `pared.table.understand`, with a target.
    method, size
        A name in `METHODS`, and the number of columns to keep or coordinates to make.
    largest_size
        The size at which the method is fitted, before it is cut down to `size`.
    n_neighbors
        Those of the learner, or None for the linear one.
    effort, seed
        As for `compare`. They decide the sample, if the method cannot afford every row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pared.table import ColumnOptions, table_from_frame, understand
    >>> flowers = table_from_frame(load_iris(as_frame=True).frame)
    >>> dataset = understand(flowers, ColumnOptions(target="target"))
    >>> model = rebuild_model(dataset, method="relieff", size=2, largest_size=3, n_neighbors=5)
    >>> [column.name for column in model.columns]
    ['petal length (cm)', 'petal width (cm)']
    """
    if not 1 <= size <= largest_size:
        raise InputError(f"size is {size}. Make it from 1 to largest_size, {largest_size}.")
    if method == "none":  # A newer table may have other columns.
        size = largest_size = len(dataset.columns)
    limits, everything = effort_named(effort), Training.of_all_rows(dataset, seed)
    plan = Plan(methods_named([method])[0], (size, largest_size), len(everything.rows))
    try:
        with single_threaded_blas():
            reduction = refit_reduction(plan, everything, limits)
            return build_model(Candidate(plan, size, n_neighbors), reduction, everything, limits)
    except RefitError as error:
        raise InputError(str(error)) from error
