"""Deciding what each column is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from pared._numeric import Floats
from pared.table._aside import counts_rows, is_named_id, why_not_category
from pared.table._clues import FEW_VALUES, common_unit, words_are_strays, zero_padded
from pared.table._column import Kind
from pared.table._dates import LOOKS_LIKE_MOMENT, Moments, read_moments, require_moments
from pared.table._missing import Missing
from pared.table._numbers import Flaw, Numbers, read_numbers, require_numbers
from pared.table._scales import is_telling
from pared.table._table import Table
from pared.table._values import without_units
from pared.table._wording import argument, listed
from pared.table._words import Words, category_codes, in_order, merge_spellings, read_words


@dataclass
class Guess:
    """What a column turned out to be. `details` are fields of its `Column`."""

    kind: Kind
    values: Floats
    details: dict[str, Any]


class Guesser:
    """Sorts columns into numbers, other guesses, and those that are set aside.

    Numbers are left unfinished, since their missing-value codes depend on one another.
    """

    def __init__(self, table: Table, forced: Mapping[str, Kind], kept: Collection[str]) -> None:
        self.table, self.forced, self.kept = table, forced, {*kept, *forced}
        self.missing = Missing(table.reading)
        self.numbers: dict[str, Numbers] = {}
        self.units: dict[str, str] = {}
        self.others: dict[str, Guess] = {}
        self.set_aside: dict[str, str] = {}
        self.notes: list[str] = []
        self._moments: dict[str, Moments] = {}
        self._mixed: set[str] = set()

    def sort(self, names: Sequence[str]) -> None:
        known = {name: self._known_kind(name) for name in names}
        numbers = read_numbers(self.table, [n for n in names if known[n] in (None, "number")])
        padded = zero_padded(self.table, [name for name in numbers if numbers[name].whole])
        worded = []
        for name, kind in known.items():
            if kind in ("date", "time"):
                self._moments[name] = self._best_moments(name)
            elif kind == "category" or not self._take_numbers(name, numbers[name], name in padded):
                worded.append(name)
        for name, words in read_words(self.table, worded).items():
            self._take_words(name, words, guessing=known[name] is None)
        self._settle_moments()
        if mixed := [name for name in self.others if name in self._mixed]:
            self.notes.append(
                f"Numbers mixed with words were read as categories in {listed(mixed)}."
            )

    def _known_kind(self, name: str) -> Kind | None:
        dtype = self.table[name].dtype
        if name in self.forced:
            return self.forced[name]
        if name in self.table.source.categories or isinstance(dtype, pl.Boolean):
            return "category"
        return "date" if isinstance(dtype, pl.Date | pl.Datetime | pl.Time) else None

    def _take_numbers(self, name: str, numbers: Numbers, padded: bool) -> bool:
        """Take a column as numbers or as an id. Return False if it is better read as words."""
        if self.forced.get(name) != "number":
            has_words = len(numbers.rows_with(Flaw.WORD)) > 0
            if numbers.whole and not has_words and name not in self.kept and counts_rows(numbers):
                self.set_aside[name] = "an id"
                return True
            if padded or self._is_id_column(name, numbers) or self._is_ticked(numbers):
                return False
            if has_words and not words_are_strays(self.table, name, numbers):
                if 2 * numbers.present > len(self.table):
                    self._mixed.add(name)
                return False
        if numbers.flaws is not None:
            require_numbers(self.table, name, numbers, _other_options(name))
        self.numbers[name] = numbers
        return True

    def _is_id_column(self, name: str, numbers: Numbers) -> bool:
        return (
            numbers.whole and name not in self.kept and is_named_id(self._as_named(name), numbers)
        )

    def _is_ticked(self, numbers: Numbers) -> bool:
        """Say whether each cell is 1 or blank, as a form's check box is saved."""
        n_rows = len(self.table)
        return numbers.low == numbers.high == 1 and is_telling(n_rows - numbers.present, n_rows)

    def _as_named(self, name: str) -> str:
        source = self.table.source
        is_index = source.has_header and name in source.unnamed and name == self.table.names[0]
        return "index" if is_index else name

    def _take_words(self, name: str, words: Words, guessing: bool) -> None:
        levels = self.missing.categories(words.counts, self.table.source.categories.get(name, ()))
        if guessing and (self._take_moments(name, levels) or self._take_units(name, levels)):
            return
        dtype = self.table[name].dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            self.set_aside[name] = "not single values"
            return
        counts = [words.counts[level] for level in levels]
        if name not in self.kept and (
            why := why_not_category(self._as_named(name), levels, counts)
        ):
            self.set_aside[name] = (
                "an id, or numbers mixed with words" if name in self._mixed else why
            )
            return
        if guessing:
            levels = merge_spellings(name, levels, words, self.notes)
        if len(levels) == 1 and is_telling(len(self.table) - sum(counts), len(self.table)):
            levels.append("")
        ordered = in_order(levels)
        codes, _ = category_codes(words, ordered, self.missing)
        self.others[name] = Guess("category", codes, {"levels": ordered})

    def _take_moments(self, name: str, levels: Sequence[str]) -> bool:
        sample = levels[:20]
        if 2 * sum(1 for word in sample if LOOKS_LIKE_MOMENT.match(word)) <= len(sample):
            return False
        moments = self._best_moments(name)
        if moments.present < 4 * len(moments.unread_rows):
            return False
        self._moments[name] = moments
        return True

    def _best_moments(self, name: str) -> Moments:
        dates = read_moments(self.table, name, "date")
        if not len(dates.unread_rows):
            return dates
        times = read_moments(self.table, name, "time")
        return times if times.present > dates.present else dates

    def _settle_moments(self) -> None:
        clear = {each.order for each in self._moments.values() if each.ambiguous_row is None}
        orders = list(filter(None, clear))
        for name, moments in self._moments.items():
            if moments.ambiguous_row is not None and len(orders) == 1:
                moments = read_moments(self.table, name, "date", orders[0])
            require_moments(self.table, name, moments, _other_options(name))
            self.others[name] = Guess(moments.kind, moments.values, {"date_order": moments.order})

    def _take_units(self, name: str, levels: Sequence[str]) -> bool:
        if len(levels) <= FEW_VALUES or not (unit := common_unit(levels)):
            return False
        bare = without_units(self.table, {name: unit})
        self.numbers[name], self.units[name] = read_numbers(bare, [name])[name], unit
        require_numbers(bare, name, self.numbers[name], _other_options(name))
        return True


def _other_options(name: str) -> str:
    return f", --category {argument(name)} or --drop {argument(name)}"
