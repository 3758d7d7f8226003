"""Reading a table's columns the way a model learned them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pared._numeric import Floats
from pared.table._column import Column
from pared.table._dates import read_moments, require_moments
from pared.table._missing import Missing
from pared.table._names import locate
from pared.table._numbers import Flaw, Numbers, read_numbers, require_numbers
from pared.table._percent import require_scale
from pared.table._remarks import Remarks
from pared.table._stacks import side_by_side, stacked_text
from pared.table._table import Table
from pared.table._wording import quoted
from pared.table._words import Words, category_codes, read_words

_NUMERIC = ("number", "distance")


@dataclass(frozen=True, eq=False)
class Readout:
    """One number for each cell, (n_rows, n_columns), and what needed care on the way."""

    values: Floats
    remarks: Remarks

    @property
    def notes(self) -> list[str]:
        return self.remarks.notes


def read_values(table: Table, columns: Sequence[Column]) -> Readout:
    """Read the given columns as they were learned, whatever this table's cells look like.

    Raises
    ------
    TableError
        If a column is absent, or a cell is not the number or date that its column should hold.

    Examples
    --------
    >>> from pared.table import table_from_frame, understand
    >>> learned = understand(table_from_frame({"zone": ["01", "02", "01"], "m2": [50, 75, 62]}))
    >>> read_values(table_from_frame([{"m2": "1 200", "zone": 2.0}]), learned.columns).values
    array([[1.0e+00, 1.2e+03]])
    """
    remarks = Remarks(len(table), on_reading=table.source.notes)
    if len(table) == 0:
        return Readout(np.empty((0, len(columns))), remarks)
    found = dict(zip(locate(columns, table.names, table.source), columns, strict=True))
    table = _as_learned(table, found)
    numbers = read_numbers(table, [name for name in found if found[name].kind in _NUMERIC])
    words = read_words(table, [name for name in found if found[name].kind == "category"])
    missing, read = Missing(table.reading), []
    for name, column in found.items():
        if column.kind in _NUMERIC:
            read.append(_amounts(table, name, column, numbers[name], missing, remarks))
        elif column.kind == "category":
            restored = _with_erased_word(table, name, column, words[name], remarks)
            read.append(_categories(name, column, restored, missing, remarks))
        else:
            moments = read_moments(table, name, column.kind, column.date_order)
            require_moments(table, name, moments)
            read.append(moments.values)
    values = side_by_side(read, len(table))
    names = list(found)
    remarks.empty.update({names[j]: len(table) for j in np.flatnonzero(np.isnan(values).all(0))})
    return Readout(values, remarks)


def _amounts(
    table: Table, name: str, column: Column, numbers: Numbers, missing: Missing, remarks: Remarks
) -> Floats:
    require_numbers(table, name, numbers)
    codes = [code for code in column.missing_codes if code not in missing.real_numbers]
    values = measurements(name, numbers, codes, remarks)
    if column.percent or numbers.flaws is not None:
        require_scale(table, name, numbers, values, column.percent, column.largest)
    if column.kind == "distance":
        for row in np.flatnonzero(~(values >= 0))[:1]:
            raise table.bad_cell(name, row, "is not a distance", "another table")
    return values


def _categories(
    name: str, column: Column, words: Words, missing: Missing, remarks: Remarks
) -> Floats:
    codes, unseen = category_codes(words, column.levels, missing)
    if unseen:
        remarks.unseen[name] = sum(words.counts[word] for word in unseen)
        remarks.examples[name] = unseen[0]
    return codes


def _with_erased_word(
    table: Table, name: str, column: Column, words: Words, remarks: Remarks
) -> Words:
    """Give back a category such as None, which pandas reads from a file as NaN."""
    erased = [word for word in table.source.erased if word in column.levels]
    if len(erased) != 1 or "" not in words.counts or erased[0] in words.counts:
        return words
    remarks.on_reading += (
        f"Missing cells of {quoted(name)} were read as its category {quoted(erased[0])}, which "
        "pandas turns into NaN. Reading with keep_default_na=False keeps the two apart.",
    )
    return words._replace(counts={word or erased[0]: n for word, n in words.counts.items()})


def _as_learned(table: Table, columns: Mapping[str, Column]) -> Table:
    """Return the table with the missing spellings, decimal mark and units that were learned."""
    source, learned = table.source, columns.values()
    spellings = {spelling for column in learned for spelling in column.missing}
    reading = replace(table.reading, missing=(*table.reading.missing, *spellings))
    marks = (column.decimal for column in learned if column.separator == source.separator)
    source = replace(source, decimal=source.decimal or next(marks, None))
    units = {name: column.unit for name, column in columns.items() if column.unit}
    return without_units(replace(table, source=source, reading=reading), units)


def measurements(name: str, numbers: Numbers, codes: Sequence[float], remarks: Remarks) -> Floats:
    """Return a column's numbers, with NaN for its missing-value codes and for infinity."""
    if n_infinite := len(numbers.rows_with(Flaw.INFINITE)):
        remarks.infinite[name] = n_infinite
    if not codes:
        return numbers.values
    return np.where(np.isin(numbers.values, codes), np.nan, numbers.values)


def without_units(table: Table, units: Mapping[str, str]) -> Table:
    bare = [
        stacked_text([table[name]]).str.strip_chars().str.strip_suffix(unit).alias(name)
        for name, unit in units.items()
    ]
    return replace(table, cells=table.cells.with_columns(bare)) if bare else table
