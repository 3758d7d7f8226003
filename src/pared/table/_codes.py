"""Finding numbers, such as -999, that stand for a missing measurement."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from pared.table._missing import Missing
from pared.table._numbers import Numbers
from pared.table._wording import counted, listed

_NINES = re.compile(r"-?9+(\.9+)?")
_ROUND = re.compile(r"-[1-9]00+|-(\d)\1\1+|-999\.25|-3276[78]")
_MIN_DISTINCT = 10


def find_missing_codes(
    columns: Mapping[str, Numbers], missing: Missing
) -> tuple[dict[str, tuple[float, ...]], list[str]]:
    """Return the codes of each column that has any, and notes on those and on doubtful ones.

    A code is a column's extreme, has the look of one, and stands apart from all the rest. Only
    negative nines, and a negative code that several columns share, are certain enough to act on.
    """
    suspects: dict[float, dict[str, None]] = defaultdict(dict)
    for name, numbers in columns.items():
        for extreme in (numbers.low, numbers.high):
            if _is_suspect(extreme, numbers) and extreme not in missing.real_numbers:
                suspects[extreme][name] = None

    codes: dict[str, tuple[float, ...]] = defaultdict(tuple)
    notes = []
    for code, names in suspects.items():
        spelled = f"{code:.12g}"
        if code > 0 or (len(names) == 1 and not _NINES.fullmatch(spelled)):
            notes.append(
                f"{spelled} stands apart from the other values of {listed([*names])}, and was read "
                f"as a number. If it means missing, pass --missing {spelled}."
            )
            continue
        # Another file from the same source may have the code in any column.
        coded = [name for name in columns if name in names or _lies_below(code, columns[name])]
        for name in coded:
            codes[name] += (code,)
        holding = [name for name in coded if columns[name].low == code]
        n_cells = sum(int(np.count_nonzero(columns[name].values == code)) for name in holding)
        notes.append(
            f"{spelled} stands apart from all other values, and was read as missing in "
            f"{counted(n_cells, 'cell')} of {listed(holding)}. "
            f"If it is real, pass --not-missing {spelled}."
        )
    return dict(codes), notes


def _lies_below(code: float, numbers: Numbers) -> bool:
    low = numbers.low
    if low == code:
        low = numbers.values.min(initial=np.inf, where=numbers.values > code)
    return _is_far_below(code, low, numbers.high)


def _is_suspect(extreme: float, numbers: Numbers) -> bool:
    if -9 < extreme < 999 or numbers.low == numbers.high:
        return False
    spelled = f"{extreme:.12g}"
    nines = _NINES.fullmatch(spelled)
    if not (nines or _ROUND.fullmatch(spelled)):
        return False
    distinct, counts = np.unique(numbers.values[~np.isnan(numbers.values)], return_counts=True)
    if extreme > 0:
        return len(distinct) > 2 and counts[-1] > 1 and extreme > 5 * abs(distinct[-2])
    if len(distinct) < 3 or (counts[0] == 1 and not (nines and extreme <= -99)):
        return False
    low, high = distinct[1], distinct[-1]
    if low - extreme > 2 * (high - low):
        return True
    return len(distinct) > _MIN_DISTINCT and extreme <= -99 and _is_far_below(extreme, low, high)


def _is_far_below(code: float, low: float, high: float) -> bool:
    return low >= 0 or low - code > 2 * (high - low) >= 0
