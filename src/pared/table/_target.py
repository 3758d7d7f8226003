"""Reading the column to predict, and telling classes from amounts."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pared._numeric import Bools, Floats
from pared._numeric.labels import are_numbered, could_be_labels
from pared.table._aside import MAX_CATEGORIES, name_words
from pared.table._clues import common_unit, words_are_strays, zero_padded
from pared.table._column import Label, Target
from pared.table._missing import Missing
from pared.table._numbers import Flaw, Numbers, read_numbers, require_numbers
from pared.table._options import Task
from pared.table._table import Table, TableError
from pared.table._values import without_units
from pared.table._wording import argument, quoted
from pared.table._words import category_codes, in_order, merge_spellings, read_words

_CLASS_NAME = re.compile(r"(.* )?(class|label|category|type|cluster|digit|species|code|id)")
_AMOUNT_NAME = re.compile(r"(.* )?(count|price|cost|amount|age|quantity|total)|(n|num|number) .*")
_FEW_CLASSES = 10
_MANY_CLASSES = 50


class Answers(NamedTuple):
    """A target, which rows have it, and its value or class code in each of those."""

    target: Target
    present: Bools
    y: NDArray[Any]
    notes: list[str]


def target_numbers(table: Table, name: str, task: Task | None, exact: bool) -> Numbers | None:
    """Return the target as numbers, or None if its labels are words. `exact` makes them so."""
    categorical = name in table.source.categories or table[name].dtype == pl.Boolean
    if task != "regression" and (exact or categorical or zero_padded(table, [name])):
        return None
    numbers = read_numbers(table, [name])[name]
    if len(numbers.rows_with(Flaw.WORD)) and not numbers.present and task != "classification":
        words = Missing(table.reading).categories(read_words(table, [name])[name].counts)
        if (len(words) > _FEW_CLASSES or task) and (unit := common_unit(words)):
            numbers = read_numbers(without_units(table, {name: unit}), [name])[name]
    has_words = len(numbers.rows_with(Flaw.WORD)) > 0
    if has_words and task != "regression" and not words_are_strays(table, name, numbers):
        return None
    require_numbers(table, name, numbers, f", or --category {argument(name)} if it is a class")
    for row in numbers.rows_with(Flaw.INFINITE)[:1]:
        options = f"--missing {argument(table.cell(name, row))} to leave the row out"
        raise table.bad_cell(name, row, "is too large to be predicted", options)
    return numbers


def numeric_answers(table: Table, name: str, values: Floats, task: Task | None) -> Answers:
    present = ~np.isnan(values)
    distinct, codes, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    _require_variety(table, name, [f"{value:.12g}" for value in distinct[:2]])
    whole = bool((distinct == np.rint(distinct)).all())
    notes = []
    if task is None:
        classes = could_be_labels(distinct, len(codes)) and _look_like_classes(
            name, distinct, counts
        )
        task, other = (
            ("classification", "regression") if classes else ("regression", "classification")
        )
        if whole and 2 < len(distinct) <= (np.inf if classes else _MANY_CLASSES):
            notes.append(
                f"The {len(distinct):,} whole numbers of {quoted(name)} were taken for "
                f"{'classes' if classes else 'amounts'}. If they are not, pass --task {other}."
            )
    if task == "regression":
        return Answers(Target(name, task), present, values[present], notes)
    _require_repeats(table, name, len(distinct), len(codes))
    exact = whole and np.abs(distinct).max() < 2**53
    labels = (distinct.astype(np.int64) if exact else distinct).tolist()
    return Answers(Target(name, task, tuple(labels)), present, codes.astype(np.int64), notes)


def worded_answers(table: Table, name: str, exact: bool) -> Answers:
    words, missing = read_words(table, [name])[name], Missing(table.reading)
    declared = table.source.categories.get(name)
    levels = missing.categories(words.counts, declared or ())
    notes: list[str] = []
    if not exact and declared is None:
        levels = merge_spellings(name, levels, words, notes)
    _require_variety(table, name, levels)
    ordered = in_order(levels)
    codes, _ = category_codes(words, ordered, missing)
    present = ~np.isnan(codes)
    _require_repeats(table, name, len(levels), int(present.sum()))
    labels: tuple[Label, ...] = ordered
    if table[name].dtype == pl.Boolean:
        labels = (False, True)
    elif all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", level) for level in ordered):
        labels = tuple(map(int, ordered))
    target = Target(name, "classification", labels)
    return Answers(target, present, codes[present].astype(np.int64), notes)


def _look_like_classes(name: str, distinct: Floats, counts: NDArray[Any]) -> bool:
    """Judge possible labels: classes are few or even, while counts and prices have thin tails."""
    n_classes, words = len(distinct), name_words(name)
    if n_classes == 2:
        return True
    if counts.mean() < 3 or _AMOUNT_NAME.fullmatch(words):
        return False
    if _CLASS_NAME.fullmatch(words):
        return n_classes <= MAX_CATEGORIES
    if n_classes <= _FEW_CLASSES:
        fading = (np.diff(counts[counts.argmax() :]) <= 2).all() and 10 * counts[-1] < counts.max()
        return not (distinct[0] == 0 and n_classes > 5 and fading)
    is_even = counts.min() >= max(3, counts.mean() / 4)
    return bool(are_numbered(distinct) and n_classes <= _MANY_CLASSES and is_even)


def _require_variety(table: Table, name: str, labels: list[str]) -> None:
    if len(labels) < 2:
        found = f"has only one class, {quoted(labels[0])}" if labels else "is empty in every row"
        raise TableError(
            f"{table.source.name}: the target {quoted(name)} {found}, so there is nothing to "
            "predict. Give rows with at least two different values, or another --target."
        )


def _require_repeats(table: Table, name: str, n_classes: int, n_rows: int) -> None:
    if n_classes > min(MAX_CATEGORIES, max(_FEW_CLASSES, n_rows / 2)):
        raise TableError(
            f"{table.source.name}: the target {quoted(name)} has {n_classes:,} different values in "
            f"{n_rows:,} rows, which is too many for classes. Pass another --target, or "
            "--task regression if they are numbers."
        )
