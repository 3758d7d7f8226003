"""Rows that stay on disk or on a cluster, and are read a batch at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

_BATCH_CELLS = 2**21
_FEWEST_ROWS = 512  # Each column of a batch has a cost of its own.


class _Source(NamedTuple):
    name: str
    n_rows: int
    columns: list[Any]
    other_columns: list[Any]  # Those that are read only if asked for.
    frames: Callable[[list[Any], int], Iterable[pl.DataFrame]]


class Batches:
    """Columns of numbers that need not fit in memory. Each loop over them reads them again.

    Parameters
    ----------
    source
        The path of a Parquet file or of a folder of them, a Polars `LazyFrame`, or a Dask frame or
        array.
    columns : list of str, optional
        By default all, but for a pandas index and the keys in the names of folders.

    Attributes
    ----------
    shape : (n_rows, n_columns)

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.LazyFrame({"town": ["Ayr", "Bath"], "rain": [3, 2], "sun": [0.5, 1.5]})
    >>> list(Batches(frame, columns=["rain", "sun"]))
    [array([[3. , 0.5],
           [2. , 1.5]])]
    """

    def __init__(self, source: Any, columns: Iterable[Any] | None = None) -> None:
        if isinstance(source, Batches):
            self._source: _Source = source._source
            columns = source.columns if columns is None else columns
        else:
            self._source = _open(source)
        name = self._source.name
        self.columns: list[Any] = list(self._source.columns if columns is None else columns)
        self.shape = self._source.n_rows, len(self.columns)
        known = {*self._source.columns, *self._source.other_columns}
        if absent := [column for column in self.columns if column not in known]:
            raise ValueError(f"{name} has no column {absent[0]!r}.")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError(f"The columns of {name} must have distinct names.")
        if 0 in self.shape:
            raise ValueError(f"{name} has shape {self.shape}, so it holds no numbers.")

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """Yield finite rows, (n, n_columns): float32 if every column is, else float64."""
        max_rows, first = max(_FEWEST_ROWS, _BATCH_CELLS // len(self.columns)), 0
        for frame in self._source.frames(self.columns, max_rows):
            for start in range(0, len(frame), max_rows):
                yield self._numbers(frame.slice(start, max_rows), first + start)
            first += len(frame)

    @property
    def names(self) -> NDArray[np.object_] | None:
        """The columns as scikit-learn records them. Those of an array have no names."""
        are_names = all(isinstance(column, str) for column in self.columns)
        return np.array(self.columns, dtype=object) if are_names else None

    def _numbers(self, frame: pl.DataFrame, first_row: int) -> NDArray[Any]:
        import polars as pl

        dtypes = frame.dtypes
        kinds = {type(dtype) for dtype in dtypes}  # Few, even for thousands of columns.
        if others := {kind for kind in kinds if not kind.is_numeric()} - {pl.Boolean, pl.Null}:
            place = next(at for at, dtype in enumerate(dtypes) if type(dtype) in others)
            raise ValueError(
                f"Column {self.columns[place]!r} of {self._source.name} holds {dtypes[place]}, not "
                "numbers. Choose the others with pared.reduction.Batches(X, columns=[...])."
            )
        is_ready = kinds in ({pl.Float32}, {pl.Float64})
        rows = (frame if is_ready else frame.cast(pl.Float64)).to_numpy()
        if not np.isfinite(rows).all():
            row, place = np.argwhere(~np.isfinite(rows))[0].tolist()
            raise ValueError(
                f"Column {self.columns[place]!r} of {self._source.name} holds "
                f"{'null or NaN' if np.isnan(rows[row, place]) else 'infinity'} in row "
                f"{first_row + row:,}, counted from 0. Fill or drop such rows, as "
                "polars.scan_parquet(...).drop_nulls() does, or leave the column out."
            )
        return rows


def is_stored(X: Any) -> bool:
    """Say whether X is something that `Batches` reads, and not rows in memory."""
    if isinstance(X, np.ndarray):
        return False
    kind = type(X)
    is_lazy = hasattr(kind, "collect_batches") or hasattr(kind, "to_delayed")
    return is_lazy or isinstance(X, str | os.PathLike | Batches)


def _open(source: Any) -> _Source:
    if not is_stored(source):
        raise TypeError(
            "Batches are read from the path of Parquet data, a Polars LazyFrame, or a Dask frame "
            f"or array; got {type(source).__name__}."
        )
    if isinstance(source, str | os.PathLike):
        return _open_parquet(Path(source))
    return _open_dask(source) if hasattr(source, "to_delayed") else _open_lazy_frame(source)


def _open_parquet(path: Path) -> _Source:
    from pared._numeric.parquet import ParquetParts

    parts = ParquetParts(path.expanduser())
    columns = [name for name in parts.names if name not in parts.index_names]
    return _Source(str(path), parts.n_rows, columns, parts.index_names, parts.frames)


def _open_lazy_frame(lazy: pl.LazyFrame) -> _Source:
    import polars as pl

    names = lazy.collect_schema().names()
    place_of = {name: place for place, name in enumerate(names)}

    def frames(columns: Sequence[str], max_rows: int) -> Iterable[pl.DataFrame]:
        # By place, since Polars takes a name such as ^x$ for a pattern.
        chosen = lazy.select(pl.nth([place_of[name] for name in columns]))
        return chosen.collect_batches(chunk_size=max_rows)

    n_rows = lazy.select(pl.len()).collect(engine="streaming").item()
    return _Source("the LazyFrame", n_rows, names, [], frames)


def _open_dask(data: Any) -> _Source:
    if data.ndim != 2:
        raise ValueError(f"Expected Dask data of 2 dimensions, not {data.ndim}.")
    columns = list(data.columns if hasattr(data, "columns") else range(data.shape[1]))
    return _Source("the Dask data", len(data), columns, [], partial(_partitions, data))


def _partitions(data: Any, columns: list[Any], _max_rows: int) -> Iterator[pl.DataFrame]:
    import polars as pl

    chosen = data[columns] if hasattr(data, "columns") else data[:, columns].rechunk({1: -1})
    for place in range(chosen.npartitions):
        yield pl.DataFrame(chosen.partitions[place].compute(), orient="row")
