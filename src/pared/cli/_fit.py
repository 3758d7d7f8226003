"""`pared fit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pared.cli._outputs import check_outputs, folder_option, force_option
from pared.cli._table_options import column_options_with_target, read_options

if TYPE_CHECKING:
    from pared.table import ColumnOptions, ReadOptions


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
@folder_option("pared-out", "model.pared and result.json")
@force_option
@read_options
def fit(
    table: Path,
    choosing: ColumnOptions,
    reading: ReadOptions,
    methods: list[str] | None,
    effort: str,
    seed: int,
    jobs: int | None,
    out: Path,
    force: bool,
) -> None:
    """Rank the columns of TABLE, and fit the smallest model that predicts the target well.

    TABLE is CSV or TSV (also gzipped), xlsx, Parquet or ARFF.
    """
    model_path, result_path = out / "model.pared", out / "result.json"
    check_outputs([model_path, result_path], [table], force)

    from pared._atomic import replacing
    from pared._numeric import thread_limit
    from pared.cli._result_summary import print_result, showing_progress
    from pared.cli._table_summary import print_table_summary
    from pared.table import read_table, understand

    cells = read_table(table, reading)
    dataset = understand(cells, choosing)
    print_table_summary(cells, dataset)
    del cells

    from pared.compare import compare

    with thread_limit(jobs), showing_progress("Comparing methods") as progress:
        result, model, _ = compare(
            dataset, methods=methods, effort=effort, seed=seed, progress=progress
        )
    out.mkdir(parents=True, exist_ok=True)
    # Nested, so that a failure to write either leaves the old pair as it was.
    with replacing(result_path) as file:
        file.write(result.to_json())
        file.flush()
        model.save(model_path)
    print_result(result, already_noted=dataset.notes)
    click.echo(f"Wrote {model_path} and {result_path}.", err=True)
