"""Many columns as one long Series, so that a wide table costs no more calls than a tall one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pared._numeric import Floats, map_blocks

Result = TypeVar("Result")

_STACK_CELLS = 2**19
_COPIED_CELLS = 2**16


def map_stacks(
    work: Callable[[Sequence[pl.Series]], list[Result]], columns: Sequence[pl.Series]
) -> list[Result]:
    """Call `work` on a cache's worth of columns at a time, and join its lists."""
    if not columns:
        return []
    per_stack = max(1, _STACK_CELLS // max(1, len(columns[0])))
    stacks = map_blocks(lambda start, stop: work(columns[start:stop]), len(columns), per_stack)
    return [result for stack in stacks for result in stack]


def stacked_text(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.concat([_as_text(column) for column in columns], rechunk=True).alias("")


def _as_text(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.String):
        return column
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if dtype.is_float() else text


def factorize(text: pl.Series) -> tuple[pl.Series, NDArray[Any]]:
    """Return the distinct texts, with null as "", and the place of each cell among them."""
    text = text.fill_null("")
    distinct = text.unique(maintain_order=True)
    return distinct, text.cast(pl.Enum(distinct)).to_physical().to_numpy()


def side_by_side(columns: Sequence[Floats], n_rows: int) -> Floats:
    """Return the columns as a C-ordered matrix, transposing a block at a time in the cache."""
    matrix = np.empty((n_rows, len(columns)))

    def copy(start: int, stop: int) -> None:
        matrix[start:stop] = np.array([column[start:stop] for column in columns]).T

    map_blocks(copy, n_rows, max(2048, _COPIED_CELLS // max(1, len(columns))))
    return matrix
