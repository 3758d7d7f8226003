"""`pared embed`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pared.cli._apply import answer_frame
from pared.cli._garbage import seldom_collecting
from pared.cli._notes import print_notes, tell
from pared.cli._outputs import check_outputs, folder_option, force_option, write_outputs
from pared.cli._table_options import column_options, read_options

if TYPE_CHECKING:
    from pared.report import Embedded
    from pared.table import ColumnOptions, ReadOptions, Table

_OUTPUTS = ("coordinates.csv", "picture.svg", "report.html", "model.pared")


@click.command(short_help="Reduce a table that has no target, or a distance matrix.")
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "--method",
    type=click.Choice(["pca", "mds", "kernel-pca", "isomap", "lle"], case_sensitive=False),
    help="[default: pca, or mds with --distances]",
)
@click.option("--dimensions", type=click.IntRange(1), metavar="N", default=2, help="[default: 2]")
@click.option(
    "--neighbors", type=click.IntRange(1), metavar="N", help="For isomap and lle.  [default: 10]"
)
@click.option("--distances", is_flag=True, help="TABLE is a labelled, square matrix of distances.")
@click.option(
    "--colour", "--color", metavar="COL", help="Colour by this column, and do not use it."
)
@folder_option("pared-out", "the coordinates, the model, the picture and the report")
@force_option
@column_options
@read_options
@seldom_collecting()
def embed(
    table: Path,
    method: str | None,
    dimensions: int,
    neighbors: int | None,
    distances: bool,
    colour: str | None,
    out: Path,
    force: bool,
    choosing: ColumnOptions,
    reading: ReadOptions,
) -> None:
    """Give each row of TABLE a few coordinates, and draw the first two.

    `pared apply` places new rows with the model that this writes.
    """
    paths = [out / name for name in _OUTPUTS]
    check_outputs(paths, [table], force)

    from pared.table import ColumnOptions, read_table

    about_columns = colour or choosing != ColumnOptions()
    if distances and (method not in (None, "mds") or neighbors or about_columns):
        raise click.UsageError("--distances goes with mds alone, and with no option about columns.")
    cells = read_table(table, reading)
    if distances:
        embedded = _of_distances(cells, dimensions)
    else:
        embedded = _of_table(cells, choosing, colour, method or "pca", dimensions, neighbors)

    coordinates, model, quality, notes, _ = embedded.embedding
    _write(embedded, *paths)
    print_notes(notes)
    click.echo(f"{model.method} gave {len(coordinates):,} rows {dimensions} dimensions. {quality}")
    click.echo(f"Wrote {', '.join(map(str, paths))}.", err=True)


def _of_table(
    table: Table,
    choosing: ColumnOptions,
    colour: str | None,
    method: str,
    dimensions: int,
    neighbors: int | None,
) -> Embedded:
    from pared.cli._table_summary import print_table_summary
    from pared.embed import embed_table
    from pared.report import Colouring, Embedded
    from pared.table import row_labels, split_column, understand

    colouring = None
    if colour:
        choosing, shade = split_column(table, choosing, colour, "--colour")
    dataset = understand(table, choosing)
    print_table_summary(table, dataset)
    if colour:
        [column] = shade.columns
        values = shade.values[dataset.kept_rows, 0]
        colouring = Colouring(column.name, values, column.levels, column.kind == "date")
    embedding = embed_table(dataset, method, dimensions, neighbors)
    labels = row_labels(table, dataset)
    return Embedded(embedding, dataset, table.source, table.reading, choosing, labels, colouring)


def _of_distances(table: Table, dimensions: int) -> Embedded:
    from pared.embed import embed_distances
    from pared.report import Embedded
    from pared.table import describe_reading, read_distances

    tell(describe_reading(table, len(table.names)))
    distances = read_distances(table)
    labels = [column.name for column in distances.columns]
    embedding = embed_distances(distances, dimensions)
    return Embedded(embedding, distances, table.source, table.reading, labels=labels)


def _write(
    embedded: Embedded, csv_path: Path, svg_path: Path, html_path: Path, model_path: Path
) -> None:
    import polars as pl

    from pared.report import embed_picture, embed_report
    from pared.table import csv_text

    coordinates, model, *_ = embedded.embedding
    frame = answer_frame(model, coordinates, with_coordinates=True)
    if embedded.labels:
        frame.insert_column(0, pl.Series("label", embedded.labels))
    texts = {
        csv_path: csv_text(frame),
        svg_path: embed_picture(embedded),
        html_path: embed_report(embedded),
    }
    write_outputs(model, model_path, {path: text.encode() for path, text in texts.items()})
