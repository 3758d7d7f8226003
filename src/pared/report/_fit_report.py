"""The page for `pared fit`."""

from __future__ import annotations

from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from pared.report._code import rebuilding_code
from pared.report._colours import Colouring, key_for
from pared.report._fit_maps import best_columns_map, method_maps
from pared.report._leaks import leaking_columns, warnings_about
from pared.report._methods import leaderboard, size_curves
from pared.report._mistakes import confusion, residuals
from pared.report._paths import penalty_paths
from pared.report._render import render_page
from pared.table import (
    ColumnOptions,
    Dataset,
    ReadOptions,
    Source,
    describe_columns,
    describe_format,
)

if TYPE_CHECKING:  # `pared embed` uses this package too, and need not load every method.
    from pared.compare import Comparison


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
        best_columns=best_columns_map(dataset, result.ranking, evidence, key),
        maps=method_maps(evidence, [each.method for each in board.entries], key),
        paths=penalty_paths(dataset, rows, result.ranking),
        classes=classes,
        has_categories=dataset.categorical.any(),
        confusion=records,
        residuals=None if classes else residuals(truth, evidence.predicted),
        code=rebuilding_code(result, source, reading, choosing),
    )
