"""Telling ids and free text from columns that carry something."""

import re
from collections.abc import Sequence

import numpy as np

from pared.table._clues import FEW_VALUES
from pared.table._numbers import Numbers

MAX_CATEGORIES = 1000

_COUNTED = "sample|row|record|serial|case|patient|subject|customer|account|invoice|order|phone"
_ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|({_COUNTED}) ?(id|number|num|no|nr|#)|userid"
    r"|[cgpsu]id|index|idx|key|no|nr|row|row ?names?|#|unnamed \d+|.*(编号|序号)"
)
# What pandas and Dask call an index with no name. It may start again in each part of a folder.
_SAVED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
# Also nitric oxide, a musical key and a place in a field.
_ID_UNLESS_REPEATED = frozenset({"no", "key", "row"})
_REMARK_NAME = re.compile(r"(.* )?(comment|note|remark|description|text|review)s?")
_YEARS = range(1800, 2101)


def _has_id_name(name: str) -> bool:
    return bool(_SAVED_INDEX.fullmatch(name) or _ID_NAME.fullmatch(name_words(name)))


def is_named_id(name: str, numbers: Numbers) -> bool:
    """Say whether a column of whole numbers is an id by its name."""
    if name_words(name) in _ID_UNLESS_REPEATED:
        return len(np.unique(numbers.values)) > 0.9 * numbers.present
    return numbers.present > 0 and _has_id_name(name)


def name_words(name: str) -> str:
    """Return "customer id" for customerID, Customer_Id and the like."""
    return re.sub(r"[\s_.:-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


def counts_rows(numbers: Numbers) -> bool:
    """Say whether whole numbers go up by one from row to row, or are 1 to n in any order."""
    values, low, n_rows = numbers.values, numbers.low, numbers.present
    if n_rows < 5 or numbers.high - low + 1 != n_rows or (low in _YEARS and n_rows < len(_YEARS)):
        return False
    present = values[~np.isnan(values)]
    if low in (0, 1) and n_rows >= 2 * FEW_VALUES:
        present = np.sort(present)
    return bool((np.diff(present) == 1).all())


def why_not_category(name: str, levels: Sequence[str], counts: Sequence[int]) -> str | None:
    """Return the reason to set aside a column of these words, if there is one."""
    n_levels, n_cells = len(levels), sum(counts)
    each_once = n_levels == n_cells >= 5
    if _SAVED_INDEX.fullmatch(name):
        return "an id"
    if n_levels < 5:
        return None
    if (each_once or n_levels > max(FEW_VALUES, n_cells / 10)) and _has_id_name(name):
        return "an id"
    mostly_distinct = each_once or n_levels > max(FEW_VALUES, n_cells / 2)
    words_in_level = np.mean([level.count(" ") + 1 for level in levels[:100]])
    remarks = _REMARK_NAME.fullmatch(name_words(name)) and counts.count(1) > n_levels / 4
    if words_in_level >= 3 and (mostly_distinct or remarks):
        return "free text"
    if words_in_level >= 5 and counts.count(1) > n_levels / 2:
        return "free text"
    if mostly_distinct:
        return "an id" if each_once else "an id, or labels that seldom repeat"
    return f"more than {MAX_CATEGORIES:,} categories" if n_levels > MAX_CATEGORIES else None
