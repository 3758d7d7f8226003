"""`pared fit`."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pared.cli._garbage import seldom_collecting
from pared.cli._interrupts import quitting_at_once
from pared.cli._notes import print_notes
from pared.cli._outputs import check_outputs, folder_option, force_option, write_outputs
from pared.cli._table_options import column_options_with_target, read_options

if TYPE_CHECKING:
    from pared.table import ColumnOptions, ReadOptions

OUTPUTS = ("model.pared", "report.html", "result.json")


def _split_names(_: click.Context, __: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else text.lower().replace(",", " ").split()


@click.command(short_help="Rank a table's columns and fit a small model.")
@click.argument("table", type=click.Path(path_type=Path))
@column_options_with_target
@click.option(
    "--methods",
    metavar="A,B",
    callback=_split_names,
    help="Try only these methods, such as relieff,pca.  [default: all]",
)
@click.option(
    "--effort",
    type=click.Choice(["quick", "normal", "thorough"]),
    default="normal",
    show_default=True,
    help="How many rows, sizes and folds to spend.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    default=0,
    help="Decides the folds and samples.  [default: 0]",
)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Use at most N threads.")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Compare the methods on this Dask scheduler's workers."
)
@folder_option("pared-out", "model.pared, report.html and result.json")
@force_option
@read_options
@seldom_collecting()
def fit(
    table: Path,
    choosing: ColumnOptions,
    reading: ReadOptions,
    methods: list[str] | None,
    effort: str,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    out: Path,
    force: bool,
) -> None:
    """Rank the columns of TABLE, and fit the smallest model that predicts the target well.

    TABLE is CSV or TSV (also gzipped), xlsx, Parquet or ARFF.
    """
    paths = [out / name for name in OUTPUTS]
    check_outputs(paths, [table], force)

    from pared._numeric import thread_limit
    from pared.cli._table_summary import print_table_summary
    from pared.table import read_table, understand

    cells = read_table(table, reading)
    dataset, source = understand(cells, choosing), cells.source
    print_table_summary(cells, dataset)
    del cells

    from pared.cli._result_summary import print_result, showing_progress
    from pared.compare import compare
    from pared.report import fit_report, leak_warnings

    print_notes(leak_warnings(dataset), "Warning")
    with thread_limit(jobs), contextlib.ExitStack() as stack:
        progress = stack.enter_context(showing_progress("Comparing methods"))
        if scheduler is None:  # A cluster must first be told to let go of the rows.
            stack.enter_context(quitting_at_once(stack.close))
        comparison = compare(
            dataset,
            methods=methods,
            effort=effort,
            seed=seed,
            scheduler=scheduler,
            progress=progress,
        )
        report = fit_report(dataset, comparison, source, reading, choosing)
    model_path, report_path, result_path = paths
    others = {report_path: report.encode(), result_path: comparison.result.to_json()}
    write_outputs(comparison.model, model_path, others)
    print_notes(note for note in comparison.result.notes if note not in dataset.notes)
    print_result(comparison.result)
    click.echo("Wrote {}, {} and {}.".format(*paths), err=True)
