"""The page for `pared fit`."""

from pathlib import PurePath

import numpy as np

from pared.compare import Comparison, Evidence
from pared.report._chart import Axis, Chart
from pared.report._code import rebuilding_code
from pared.report._colours import Colouring, Key, key_for
from pared.report._leaks import leaking_columns, warnings_about
from pared.report._methods import leaderboard, size_curves
from pared.report._mistakes import confusion, residuals
from pared.report._paths import penalty_paths
from pared.report._render import render_page
from pared.report._scatter import scatter
from pared.table import ColumnOptions, Dataset, ReadOptions, Source
from pared.table._description import describe_columns, describe_format


def fit_report(
    dataset: Dataset,
    comparison: Comparison,
    source: Source,
    reading: ReadOptions,
    choosing: ColumnOptions,
) -> str:
    """Return one HTML page on a comparison, which needs no other file and no network.

    Parameters
    ----------
    dataset, comparison
        What `pared.compare.compare` was given, and what it returned.
    source, reading, choosing
        The table's `source`, and the options with which it was read and understood.
    """
    result, evidence = comparison.result, comparison.evidence
    assert dataset.target is not None, "a comparison has a target"
    classes = [str(label) for label in dataset.target.classes]
    truth, rows = dataset.y[evidence.scored_rows], evidence.map_rows
    records = confusion(truth, evidence.predicted, len(classes)) if classes else []
    key = key_for(Colouring(result.target, dataset.y[rows].astype(np.float64), classes))
    board, leaks = leaderboard(result), leaking_columns(dataset)
    return render_page(
        "fit.html",
        result=result,
        evidence=evidence,
        file_name=PurePath(source.name).name,
        file_format=describe_format(source),
        columns=list(describe_columns(dataset)),
        notes=result.notes,
        guessing=1 / len(records) if classes else 0.0,
        leaks=leaks,
        leak_warnings=warnings_about(leaks),
        board=board,
        curves=size_curves(result, board.winner),
        key=key,
        best_columns=_best_columns_map(dataset, result.ranking, evidence, key),
        maps=_method_maps(evidence, [each.method for each in board.entries], key),
        paths=penalty_paths(dataset, rows, result.ranking),
        classes=classes,
        confusion=records,
        residuals=None if classes else residuals(truth, evidence.predicted),
        code=rebuilding_code(result, source, reading, choosing),
    )


def _best_columns_map(
    dataset: Dataset, ranking: list[str], evidence: Evidence, key: Key
) -> Chart | None:
    """Draw the rows by the two numeric columns that rank highest, in their own units."""
    numbers = {each.name: j for j, each in enumerate(dataset.columns) if each.kind == "number"}
    names = [name for name in ranking if name in numbers][:2]
    points = dataset.values[np.ix_(evidence.map_rows, [numbers[name] for name in names])]
    whole = np.flatnonzero(~np.isnan(points).any(axis=1))
    if len(names) < 2 or not len(whole):
        return None
    x, y = map(Axis.around, points[whole].T, names)
    return scatter(
        Chart(f"The rows by {x.title} and {y.title}", x, y, []), points[whole], whole, key
    )


def _method_maps(evidence: Evidence, best_first: list[str], key: Key) -> dict[str, Chart]:
    charts = {}
    for method in dict.fromkeys(best_first):
        if (points := evidence.maps.get(method)) is not None:
            x, y = (Axis.around(each, n_ticks=0) for each in points.T)
            chart = Chart(f"The rows by the first two coordinates of {method}", x, y, [])
            charts[method] = scatter(chart, points, np.arange(len(points)), key)
    return charts
