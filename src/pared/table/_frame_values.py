"""Reading a frame as a model learned it, with its plain numbers taken as one matrix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from pared._numeric import Floats
from pared.table._column import Column
from pared.table._frames import name_frame, table_from_frame
from pared.table._names import locate
from pared.table._numbers import LARGEST
from pared.table._remarks import Remarks
from pared.table._stacks import side_by_side
from pared.table._values import Readout, read_values


def read_frame(frame: Any, columns: Sequence[Column]) -> Readout:
    """Return what `read_values` would of `table_from_frame(frame)`, in a fraction of the time.

    Making a Series of a column costs more than predicting from it, so only those that may need
    care become one.
    """
    is_pandas = hasattr(frame, "iloc") and frame.ndim == 2
    if not (is_pandas or isinstance(frame, pl.DataFrame)) or len(frame) == 0:
        return read_values(table_from_frame(frame), columns)
    names, source = name_frame(frame, list(frame.columns))
    found = dict(zip(locate(columns, names, source), columns, strict=True))
    by_place = frame.iloc if is_pandas else frame
    numeric = {
        name: place
        for place, (name, dtype) in enumerate(zip(names, frame.dtypes, strict=True))
        if name in found and _is_plain(found[name], dtype)
    }
    read = _unremarkable(list(numeric), by_place[:, list(numeric.values())]) if numeric else {}
    remarks = Remarks(len(frame), on_reading=source.notes)
    if rest := {name: j for j, name in enumerate(names) if name in found and name not in read}:
        part = by_place[:, list(rest.values())]
        part.columns = list(rest)
        table = replace(table_from_frame(part), source=source)
        readout = read_values(table, [found[name] for name in rest])
        read, remarks = read | dict(zip(rest, readout.values.T, strict=True)), readout.remarks
    return Readout(side_by_side([read[name] for name in found], len(frame)), remarks)


def _is_plain(column: Column, dtype: Any) -> bool:
    """Say whether the cells are numbers that stand for themselves."""
    needs_care = column.percent or column.unit or column.missing or column.missing_codes
    if column.kind != "number" or needs_care:
        return False
    if isinstance(dtype, np.dtype):
        return dtype.kind in "iuf"
    return isinstance(dtype, (pl.Float64, pl.Float32, pl.Int64, pl.Int32))


def _unremarkable(names: list[str], frame: Any) -> dict[str, Floats]:
    """Return those of a frame's columns that are not empty and hold no infinity."""
    columns = np.asarray(frame.to_numpy(), dtype=np.float64).T
    sizes = np.maximum(-np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1))
    return {names[j]: columns[j] for j in np.flatnonzero(sizes <= LARGEST).tolist()}
