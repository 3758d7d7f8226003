"""Cells, where they came from, and the error that points at one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import polars as pl

from pared._errors import InputError
from pared._numeric import Bools, Ints
from pared.table._options import ReadOptions
from pared.table._wording import argument, quoted


class TableError(InputError):
    """A table cannot be read or used. The message says where, what was found and what to do."""


@dataclass(frozen=True)
class Source:
    """Where cells came from, and how they were read. What does not apply is None."""

    name: str
    format: str
    has_header: bool = True
    header_line: int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None  # None also where no cell shows which mark the file uses.
    sheet: str | None = None
    unnamed: frozenset[str] = frozenset()  # The names that were made up.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # As declared.
    erased: tuple[str, ...] = ()  # Words that the frame's reader may have turned into empty cells.
    notes: tuple[str, ...] = ()

    @property
    def line_word(self) -> str:
        return "line" if self.encoding else "row"

    def place(self, line: int) -> str:
        sheet = f", sheet {quoted(self.sheet)}" if self.sheet else ""
        return f"{self.name}{sheet}, {self.line_word} {line}"

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of cells, not yet understood: text, unless the format has types of its own.

    Attributes
    ----------
    lines
        The line of the file, or the row of the sheet or frame, of each row, from 1.
    """

    cells: pl.DataFrame
    lines: Ints
    source: Source
    reading: ReadOptions

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> pl.Series:
        return self._columns[name]

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns

    @cached_property
    def _columns(self) -> dict[str, pl.Series]:
        # Nameless, since Polars takes a name such as ^x$ for a pattern.
        return {column.name: column.alias("") for column in self.cells.get_columns()}

    def only(self, rows: Bools) -> Self:
        if rows.all():
            return self
        return replace(self, cells=self.cells.filter(pl.Series(rows)), lines=self.lines[rows])

    def cell(self, name: str, row: int) -> str:
        return str(self[name][int(row)]).strip()

    def bad_cell(self, name: str, row: int, problem: str, options: str) -> TableError:
        """Return the error for a cell. `options` are the command line's, so a frame gets none."""
        remedy = "" if self.source.format == "frame" else f", or pass {options}"
        return TableError(
            f"{self.source.place(self.lines[row])}: column {quoted(name)} holds "
            f"{quoted(self.cell(name, row))}, which {problem}. Correct the cell{remedy}."
        )

    def unreadable(self, name: str, row: int, problem: str, other_options: str = "") -> TableError:
        """Return the error for a cell that could be passed over as a missing one."""
        options = f"--missing {argument(self.cell(name, row))} to treat it as empty"
        return self.bad_cell(name, row, problem, options + other_options)
