"""`pared apply`."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from pared._atomic import replacing
from pared.cli._garbage import seldom_collecting
from pared.cli._notes import print_notes, tell
from pared.cli._outputs import check_outputs, force_option
from pared.cli._table_options import read_options

if TYPE_CHECKING:
    import polars as pl

    from pared._numeric import Floats
    from pared.model import Model
    from pared.table import ReadOptions


@click.command(short_help="Predict for each row of a table.")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("table", type=click.Path(path_type=Path))
@click.option("--coordinates", is_flag=True, help="Also write each row's reduced coordinates.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write here, and not to standard output.",
)
@force_option
@read_options
def apply(
    model: Path, table: Path, coordinates: bool, out: Path | None, force: bool, reading: ReadOptions
) -> None:
    """Write a CSV with MODEL's prediction for each row of TABLE, in the same order.

    TABLE needs only the columns that the model uses. It is read in batches, so it may be larger
    than memory, and it may be a folder of Parquet files.
    """
    out = None if out == Path("-") else out
    if out:
        check_outputs([out], [model, table], force)
        out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) if out else contextlib.nullcontext(sys.stdout.buffer) as file:
        _stream(model, table, reading, coordinates, file)


@seldom_collecting()
def _stream(
    model_path: Path, table: Path, reading: ReadOptions, with_coordinates: bool, file: BinaryIO
) -> None:
    from pared.model import load
    from pared.table import Remarks, csv_text, describe_reading, read_values, stream_table

    model, remarks = load(model_path), Remarks()
    for place, batch in enumerate(stream_table(table, reading, model.columns)):
        readout = read_values(batch, model.columns)
        if place == 0:
            tell(describe_reading(batch))
        remarks += readout.remarks
        answers = answer_frame(model, model.coordinates(readout.values), with_coordinates)
        file.write(csv_text(answers, header=place == 0).encode())
    file.flush()
    print_notes(remarks.notes)


def answer_frame(model: Model, coordinates: Floats, with_coordinates: bool) -> pl.DataFrame:
    """Return predictions and, if asked or if the model has no target, coordinates."""
    import polars as pl

    columns = {"prediction": model.predictions(coordinates)} if model.target else {}
    if with_coordinates or not model.target:
        columns |= {f"dim{place}": axis for place, axis in enumerate(coordinates.T, start=1)}
    return pl.DataFrame(columns)
