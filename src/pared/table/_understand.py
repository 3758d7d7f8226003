"""From cells to a data set: the columns in use as numbers, the target, and the groups."""

import re
from typing import Any

import numpy as np

from pared._numeric import Ints
from pared.table._codes import find_missing_codes
from pared.table._column import Column
from pared.table._dataset import Dataset
from pared.table._guess import Guess, Guesser
from pared.table._missing import Missing
from pared.table._numbers import read_numbers
from pared.table._options import ColumnOptions
from pared.table._percent import learn_scale
from pared.table._remarks import Remarks
from pared.table._roles import Roles
from pared.table._stacks import side_by_side
from pared.table._table import Table, TableError
from pared.table._target import Answers, numeric_answers, target_numbers, worded_answers
from pared.table._values import measurements
from pared.table._wording import counted, listed, quoted
from pared.table._words import category_codes, read_words

_GUESS_ALL = ColumnOptions()
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale|итого|合计|总计|合計):?")


def understand(table: Table, choosing: ColumnOptions = _GUESS_ALL) -> Dataset:
    """Decide what each column of a table is, and read it so.

    Raises
    ------
    TableError
        If a named column is absent, a cell does not fit its column, or nothing is left to use.

    Examples
    --------
    >>> from pared.table import table_from_frame
    >>> frame = {"size": ["1,5", "2", "NA"], "site": ["A"] * 3, "Ripe": ["no", "yes", "no"]}
    >>> dataset = understand(table_from_frame(frame), ColumnOptions(target="ripe"))
    >>> dataset.values.ravel(), dataset.y, dataset.set_aside
    (array([1.5, 2. , nan]), array([0, 1, 0]), {'site': 'constant'})
    """
    if not table:
        raise TableError(f"{table.source.name} has no rows. Give a row for each example.")
    roles = Roles.of(table, choosing)
    notes = list(table.source.notes)
    if _ends_with_totals(table):
        notes.append(f"Left out the totals at {table.source.place(table.lines[-1])}.")
        table = table.only(np.arange(len(table)) < len(table) - 1)

    guesses, answers, set_aside = _read_columns(table, roles, choosing, notes)
    kept = np.flatnonzero(answers.present) if answers else np.arange(len(table))
    if len(kept) < len(table):
        notes.append(f"Left out {counted(len(table) - len(kept), 'row')} with no target.")
    names = [name for name in table.names if name in guesses]
    rows = kept if len(kept) < len(table) else slice(None)
    values = side_by_side([guesses[name].values[rows] for name in names], len(kept))

    low = np.fmin.reduce(values, axis=0)
    varied = low < np.fmax.reduce(values, axis=0)
    for j in np.flatnonzero(~varied):
        if not (np.isnan(low[j]) and names[j] in table.source.unnamed):
            set_aside[names[j]] = "empty" if np.isnan(low[j]) else "constant"
        del guesses[names[j]]
    set_aside = {name: set_aside[name] for name in table.names if name in set_aside}
    if not guesses:
        raise _nothing_left(table, set_aside)
    return Dataset(
        columns=_columns(table, guesses, roles.target),
        values=values if varied.all() else values.compress(varied, axis=1),
        target=answers.target if answers else None,
        y=answers.y if answers else np.zeros(len(kept)),
        groups=_groups(table, roles.group, kept, notes) if roles.group else None,
        kept_rows=kept,
        set_aside=set_aside,
        notes=tuple(notes),
    )


def _read_columns(
    table: Table, roles: Roles, choosing: ColumnOptions, notes: list[str]
) -> tuple[dict[str, Guess], Answers | None, dict[str, str]]:
    target, task, answers = roles.target, choosing.task, None
    exact = roles.forced.get(target or "") == "category"
    if roles.forced.get(target or "") == "number":
        task = task or "regression"
    amounts = target_numbers(table, target, task, exact) if target else None
    if target and not amounts:
        answers = worded_answers(table, target, exact)

    guesser = Guesser(table, roles.forced, roles.kept)
    guesser.sort(roles.features)
    numbers = guesser.numbers | ({target: amounts} if target and amounts else {})
    codes, code_notes = find_missing_codes(numbers, guesser.missing)
    guesses, remarks = guesser.others, Remarks()
    for name, column in numbers.items():
        values = measurements(name, column, codes.get(name, ()), remarks)
        percent, largest = learn_scale(table, name, column, values)
        details = {
            "missing_codes": codes.get(name, ()),
            "unit": guesser.units.get(name, ""),
            "percent": percent,
            "largest": largest,
        }
        if name == target:
            answers = numeric_answers(table, name, values, task)
        else:
            guesses[name] = Guess("number", values, details)
    notes += [*code_notes, *remarks.notes, *guesser.notes[:10], *(answers.notes if answers else ())]
    return guesses, answers, guesser.set_aside | roles.set_aside


def _columns(table: Table, guesses: dict[str, Guess], target: str | None) -> tuple[Column, ...]:
    source = table.source
    shared: dict[str, Any] = {
        "table_width": len(table.names),
        "target_position": table.names.index(target) if target else None,
        "missing": table.reading.missing,
    }
    if source.decimal and (source.separator, source.decimal) != (",", "."):
        shared |= {"separator": source.separator, "decimal": source.decimal}
    if source.encoding and not source.encoding.lower().startswith(("utf", "ascii")):
        shared["code_page"] = source.encoding
    return tuple(
        Column(name, guess.kind, position, **shared, **guess.details)
        for position, name in enumerate(table.names)
        if (guess := guesses.get(name))
    )


def _groups(table: Table, name: str, kept: Ints, notes: list[str]) -> Ints:
    words, missing = read_words(table, [name])[name], Missing(table.reading)
    codes = category_codes(words, sorted(missing.categories(words.counts)), missing)[0][kept]
    if n_alone := np.count_nonzero(np.isnan(codes)):
        notes.append(f"{counted(int(n_alone), 'row')} with no {quoted(name)} were kept together.")
    distinct, groups = np.unique(codes, return_inverse=True)
    if len(distinct) < 2:
        raise TableError(
            f"{table.source.name}: column {quoted(name)} puts every row in one group, which leaves "
            "none to test on. Pass another --group."
        )
    return groups.astype(np.int64)


def _ends_with_totals(table: Table) -> bool:
    """Say whether the last row is labelled as a total, and holds the sum of a column."""
    labels = (str(table[name][-1]).strip() for name in table.names[:5])
    if len(table) < 3 or not any(map(_TOTAL.fullmatch, labels)):
        return False
    columns = (numbers.values for numbers in read_numbers(table, table.names).values())
    return any(each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], 1e-3) for each in columns)


def _nothing_left(table: Table, set_aside: dict[str, str]) -> TableError:
    reasons = [f"{name}: {reason}" for name, reason in set_aside.items()]
    remedy = (
        f"These were set aside: {listed(reasons)}. --keep brings back an id or text."
        if reasons
        else "Give more columns, or pass the right --separator."
    )
    return TableError(f"{table.source.name} has no column to learn from. {remedy}")
