"""A Parquet file, or a folder of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pared._numeric.parquet import ParquetError, ParquetParts
from pared.table._column import Column
from pared.table._frames import declared_categories
from pared.table._limits import check_shape
from pared.table._names import locate, name_columns
from pared.table._options import ReadOptions
from pared.table._table import Source, Table, TableError

_BATCH_CELLS = 2**20
_FEWEST_ROWS = 1024  # Each column of a batch has a cost of its own.
_MOST_ROWS = 2**16  # Cells may be long, and a row may have many more coordinates than cells.


def read_parquet(
    path: Path, reading: ReadOptions, learned: Sequence[Column], whole: bool
) -> Iterator[Table]:
    """Yield every column as one table if `whole`, and else just the learned ones, in batches."""
    try:
        parts = ParquetParts(path)
        written = parts.names + parts.keys
        check_shape(str(path), parts.n_rows * whole, len(written))
        names, source = name_columns(written, Source(str(path), "Parquet", decimal=reading.decimal))
        written_as = dict(zip(names, written, strict=True))
        if whole:
            frames = iter([parts.whole()])
        else:
            names = locate(learned, names, source)
            max_rows = min(max(_BATCH_CELLS // len(names), _FEWEST_ROWS), _MOST_ROWS)
            frames = parts.frames([written_as[name] for name in names], max_rows)
        first = 1
        for cells in frames:
            cells.columns = names
            declared = replace(source, categories=declared_categories(cells))
            yield Table(cells, np.arange(first, first + len(cells)), declared, reading)
            first += len(cells)
    except ParquetError as error:
        raise TableError(str(error)) from error
