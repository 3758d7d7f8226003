"""Tables whose cells have types already: frames and dicts."""

import datetime
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from pared.table._names import name_columns
from pared.table._options import ReadOptions
from pared.table._table import Source, Table, TableError

_DTYPES: dict[type, type[pl.DataType]] = {str: pl.String, float: pl.Float64, bool: pl.Boolean}


def table_from_frame(frame: Any, reading: ReadOptions | None = None) -> Table:
    """Return the table of a Polars or pandas frame, a dict of columns or a list of dicts.

    >>> table_from_frame([{"size": 1.5}, {"size": "2", "colour": "red"}]).names
    ['size', 'colour']
    """
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        frame = frame.to_dict()
    if isinstance(frame, Sequence) and all(isinstance(row, Mapping) for row in frame):
        keys = dict.fromkeys(key for row in frame for key in row)
        if frame and not keys:
            raise TableError("The rows have no columns. Give each as a dict of names and cells.")
        frame = {key: [row.get(key) for row in frame] for key in keys}
    if not hasattr(frame, "items"):
        raise TableError(
            f"A {type(frame).__name__} like this has no column names. Give a Polars or pandas "
            "frame, a dict of columns, or a list with a dict for each row."
        )
    items = list(frame.items())
    columns = [_series(name, column) for name, column in items]
    if len(lengths := {len(column) for column in columns}) > 1:
        raise TableError(
            f"The columns have from {min(lengths):,} to {max(lengths):,} cells. "
            "Give each the same number."
        )
    names, source = name_frame(frame, [name for name, _ in items])
    reading, cells = reading or ReadOptions(), pl.DataFrame(dict(zip(names, columns, strict=True)))
    source = replace(source, decimal=reading.decimal, categories=declared_categories(cells))
    return Table(cells, np.arange(1, cells.height + 1), source, reading)


def name_frame(frame: Any, written: Iterable[object]) -> tuple[list[str], Source]:
    erased = ("None", "NA") if hasattr(frame, "isna") else ()
    return name_columns(list(map(str, written)), Source("the table", "frame", erased=erased))


def declared_categories(cells: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    typed = zip(cells.columns, cells.dtypes, strict=True)
    return {name: () for name, dtype in typed if isinstance(dtype, (pl.Categorical, pl.Enum))}


def series_of(cells: Sequence[Any]) -> pl.Series:
    """Return Python's values as a column of their one type, or else as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) == 1 and (dtype := _DTYPES.get(next(iter(kinds)))):
        return pl.Series(cells, dtype=dtype)
    if kinds == {int, float} and all(abs(cell) < 2**53 for cell in cells if type(cell) is int):
        return pl.Series(cells, dtype=pl.Float64)
    return pl.Series([None if cell is None else text_of(cell) for cell in cells], dtype=pl.String)


def text_of(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral):
        return str(cell).removesuffix(".0")
    return str(cell)


def _series(name: object, column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__len__"):
        raise TableError(
            f"Column {name!r} is one value, not a list of cells. To give one row, put its dict in "
            "a list."
        )
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufMm" and column.ndim == 1:
        array = np.asarray(column)
        return pl.Series(array.astype(f"{dtype.kind}8[us]") if dtype.kind in "Mm" else array)
    if not hasattr(column, "isna"):
        return series_of(list(column))
    if str(dtype) in ("str", "string"):
        return pl.Series("", column, pl.String)
    # Polars refuses a column of mixed types.
    objects = column.to_numpy(dtype=object, copy=True)
    objects[np.asarray(column.isna())] = None
    cells = series_of(objects.tolist())
    return cells.cast(pl.String).cast(pl.Categorical) if str(dtype) == "category" else cells
