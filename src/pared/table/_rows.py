"""Reading rows that arrive a few at a time, as JSON objects."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, TypeAlias

import msgspec
import numpy as np
import polars as pl

from pared._numeric import Floats
from pared.table._column import Column
from pared.table._frames import text_of
from pared.table._missing import Missing
from pared.table._names import locate, name_columns
from pared.table._options import ReadOptions
from pared.table._remarks import Remarks
from pared.table._table import Source, Table, TableError
from pared.table._values import read_values

Cell: TypeAlias = str | int | float | bool | None
_Spelling: TypeAlias = str | float

_MAX_REMEMBERED_CELLS = 2**17
_MAX_REMEMBERED_LENGTH = 100
_MAX_REMEMBERED_LAYOUTS = 16

_NUMBER_TYPES = frozenset({int, float})
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[.,]\d{3}(?!\d)")
_INNER_DIGIT = re.compile(r"(?<=[\d.,])\d|[1-9]")
_YEAR_FIRST = re.compile(r"[0-9]{4}")


class RowError(TableError):
    """One of some rows cannot be used. The caller knows what to call it."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


class RowReader:
    """Reads each row as `read_values` would read a CSV file of that row alone.

    The file has the decimal mark that the columns were learned with. Plain numbers and cells that
    were met before need no frame, and any other cell goes to `read_values` itself.

    Examples
    --------
    >>> from pared.table import table_from_frame, understand
    >>> learned = understand(table_from_frame({"zone": ["01", "02", "01"], "m2": [50, 75, 62]}))
    >>> RowReader(learned.columns).read([{"m2": "1 200", "zone": 2}]).tolist()
    [[1.0, 1200.0]]
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._names = [column.name for column in columns]
        reading = ReadOptions(missing=tuple({word for each in columns for word in each.missing}))
        room = _MAX_REMEMBERED_CELLS // max(len(columns), 1)
        self._readers = [_CellReader(column, reading, room) for column in columns]
        self._unseen_codes = np.array(
            [len(column.levels) if column.kind == "category" else np.nan for column in columns]
        )
        self._plain = _PlainRows(self._readers)
        self._keys_among = lru_cache(_MAX_REMEMBERED_LAYOUTS)(self._find_keys)

    def read(self, rows: Sequence[Mapping[str, Cell]]) -> Floats:
        """Return one number for each cell, (n_rows, n_columns), or raise `RowError`."""
        cells = [self._cells(row, place) for place, row in enumerate(rows)]
        if (plain := self._plain.read(cells)) is not None:
            return plain
        columns = zip(self._readers, zip(*cells, strict=True), strict=False)
        values = chain.from_iterable(reader.read(column) for reader, column in columns)
        return np.fromiter(values, np.float64).reshape(len(self._readers), len(rows)).T

    def unseen(self, rows: Sequence[Mapping[str, Cell]], values: Floats) -> dict[int, Remarks]:
        """Return the remarks of each row that has a category which was not learned."""
        remarks: dict[int, Remarks] = defaultdict(Remarks)
        for row, column in zip(*np.nonzero(values == self._unseen_codes), strict=True):
            name, own = self._names[column], remarks[int(row)]
            own.unseen[name], own.examples[name] = 1, _text(self._cells(rows[row], row)[column])
        return remarks

    def _cells(self, row: Mapping[str, Cell], place: int) -> list[Cell]:
        try:
            return list(map(row.__getitem__, self._names))
        except KeyError:
            pass
        try:
            return [row[key] for key in self._keys_among(tuple(row))]
        except TableError as error:
            raise RowError(place, str(error)) from None

    def _find_keys(self, keys: tuple[str, ...]) -> list[str]:
        if not keys:
            raise TableError("the row is empty. Give it a cell for each of the model's columns.")
        names, source = name_columns(keys, Source("the row", "frame"))
        key_of = dict(zip(names, keys, strict=True))
        return [key_of[name] for name in locate(self._columns, names, source)]


class _CellReader:
    """Reads one column's cells, each without regard to the others."""

    def __init__(self, column: Column, reading: ReadOptions, room: int) -> None:
        self._column, self._reading, self._room = column, reading, room
        self.is_numeric = column.kind in ("number", "distance")
        self._takes_plain_text = self.is_numeric and column.decimal != "," and not column.unit
        self.high = column.largest if column.percent else 2.0**53
        self.low = 0.0 if column.kind == "distance" else -self.high
        self.codes = Missing(reading).numbers.union(column.missing_codes)
        self._known: dict[_Spelling, float] = {}

    def read(self, cells: Sequence[Any]) -> Sequence[Any]:
        if not self.is_numeric:
            with contextlib.suppress(KeyError):
                return list(map(self._known.__getitem__, cells))
        elif _NUMBER_TYPES.issuperset(map(type, cells)) and self._are_plain(cells):
            return cells
        values = list(map(self._read_quickly, cells))
        unread = {row: self._spelling(cells[row]) for row, it in enumerate(values) if it is None}
        read = self._read_slowly(unread)
        return [read[unread[row]] if it is None else it for row, it in enumerate(values)]

    def _read_slowly(self, unread: Mapping[int, _Spelling]) -> dict[_Spelling, float]:
        companies: dict[Hashable, dict[_Spelling, int]] = defaultdict(dict)
        for row, spelling in unread.items():
            companies[self._company(spelling)].setdefault(spelling, row)
        read: dict[_Spelling, float] = {}
        for rows in companies.values():
            read |= self._read_together(list(rows), rows)
        if len(self._known) > self._room:
            self._known = {}
        self._known |= {key: read[key] for key in read if len(str(key)) <= _MAX_REMEMBERED_LENGTH}
        return read

    def _read_quickly(self, cell: Cell) -> float | None:
        if type(cell) is float or type(cell) is int:
            number = cell if self.is_numeric else None
        elif self._takes_plain_text and type(cell) is str and _PLAIN_NUMBER.fullmatch(cell):
            number = float(cell)
        else:
            number = None
        if number is not None and self._are_plain([number]):
            return number
        return self._known.get(self._spelling(cell))

    def _are_plain(self, numbers: Sequence[float]) -> bool:
        """Return whether numbers stand for themselves."""
        in_range = self.low <= min(numbers) and max(numbers) <= self.high
        return in_range and self.codes.isdisjoint(numbers)

    def _spelling(self, cell: Cell) -> _Spelling:
        return cell if self.is_numeric and type(cell) is float else _text(cell)

    def _company(self, spelling: _Spelling) -> Hashable:
        """Return what cells must share, so that none sways the decimal mark or order of another."""
        if isinstance(spelling, float):
            return float
        if self.is_numeric:
            text = unicodedata.normalize("NFKC", spelling)
            return _INNER_DIGIT.sub("1", text) if _MAY_BE_THOUSANDS.search(text) else None
        has_no_order = self._column.kind == "date" and self._column.date_order is None
        return spelling if has_no_order and not _YEAR_FIRST.match(spelling) else None

    def _read_together(
        self, cells: list[_Spelling], rows: Mapping[_Spelling, int]
    ) -> dict[_Spelling, float]:
        try:
            return dict(zip(cells, self._read_values(cells), strict=True))
        except TableError as error:
            if len(cells) == 1:
                raise RowError(rows[cells[0]], str(error).partition(": ")[2]) from None
        first, second = cells[: len(cells) // 2], cells[len(cells) // 2 :]
        return self._read_together(first, rows) | self._read_together(second, rows)

    def _read_values(self, cells: list[_Spelling]) -> list[float]:
        column = self._column
        if isinstance(cells[0], float):  # Stripping a unit would make text of it.
            column = msgspec.structs.replace(column, unit="")
        source = Source("rows", "frame", separator=",", decimal=column.decimal)
        frame = pl.DataFrame({column.name: cells})
        table = Table(frame, np.arange(len(cells)), source, self._reading)
        values: list[float] = read_values(table, [column]).values[:, 0].tolist()
        return values


class _PlainRows:
    """Reads all columns at once, if every cell is a number that stands for itself."""

    def __init__(self, readers: Sequence[_CellReader]) -> None:
        self._is_numeric = all(reader.is_numeric for reader in readers)
        self._lows = np.array([reader.low for reader in readers])
        self._highs = np.array([reader.high for reader in readers])
        self._codes = {code for reader in readers for code in reader.codes}

    def read(self, rows: list[list[Cell]]) -> Floats | None:
        if not self._is_numeric:
            return None
        cells = list(chain.from_iterable(rows))
        if not _NUMBER_TYPES.issuperset(map(type, cells)):
            return None
        if self._codes and not self._codes.isdisjoint(cells):
            return None
        try:
            values = np.fromiter(cells, np.float64).reshape(len(rows), len(self._lows))
        except OverflowError:
            return None
        return values if ((self._lows <= values) & (values < self._highs)).all() else None


def _text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else text_of(cell)
