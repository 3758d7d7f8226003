"""Clues to whether a column that has digits in it holds amounts or codes."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from pared._numeric import Bools
from pared.table._numbers import Flaw, Numbers
from pared.table._stacks import stacked_text
from pared.table._table import Table

FEW_VALUES = 10

_JUDGED_ROWS = 10_000
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?([^\W\d_]\D{0,11}|°\w?)")


def common_unit(words: Sequence[str]) -> str:
    """Return the text, such as "kg", that follows the number in nearly all of these words."""
    matches = [_WITH_UNIT.fullmatch(word) for word in words[:100]]
    units = [match[1] for match in matches if match]
    unit = max(units, key=units.count, default="")
    return unit if units.count(unit) >= 0.9 * len(matches) else ""


def words_are_strays(table: Table, name: str, numbers: Numbers) -> bool:
    """Say whether a column of numbers and words is one of numbers, with slips in it.

    Otherwise it holds codes or categories, such as 1, 2 and 3+.
    """
    rows = numbers.rows_with(Flaw.WORD)
    if numbers.present < 2:
        return False
    if len(rows) <= max(1, 0.02 * numbers.present):
        return True
    n_numbers = len(np.unique(numbers.values[~np.isnan(numbers.values)]))
    if n_numbers <= FEW_VALUES and numbers.whole:
        return False
    return 5 * table[name].gather(rows).n_unique() <= n_numbers


def zero_padded(table: Table, names: Sequence[str]) -> set[str]:
    """Return the columns with digits such as 007, which are codes and not amounts.

    Codes are padded to one width, so 05 beside 7 is only another way to write 5.
    """
    names = [name for name in names if isinstance(table[name].dtype, pl.String)]
    if not names:
        return set()
    step = len(table) // _JUDGED_ROWS + 1
    columns = [table[name].gather_every(step) if step > 1 else table[name] for name in names]
    padded = stacked_text(columns).str.contains(r"^\s*0[0-9]+\s*$").fill_null(False).to_numpy()
    padded = padded.reshape(len(names), -1)
    suspects = np.flatnonzero(padded.any(axis=1))
    return {names[j] for j in suspects if _are_narrowest(columns[j], padded[j])}


def _are_narrowest(column: pl.Series, padded: Bools) -> bool:
    widths = column.str.extract(r"^\s*([0-9]+)\s*$").str.len_bytes().to_numpy()
    # A few codes may have lost their zeros in a spreadsheet.
    return bool((widths < widths[padded].min()).sum() < padded.sum())
