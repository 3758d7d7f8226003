"""The spellings of a missing cell."""

import contextlib
import re
from collections.abc import Collection

from pared.table._options import ReadOptions

_NEVER_A_VALUE = frozenset(
    {"", "?", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "<na>", "nat", "null", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among categories these are answers, as in "garage: none".
_NEVER_A_NUMBER = frozenset({"none", "nil", "missing", "unknown"})
_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM", "AS", "SA"})
_METALS = frozenset({"K", "Li", "Ca", "Mg"})


class Missing:
    """The usual spellings, as the user has amended them. Letter case does not count."""

    def __init__(self, reading: ReadOptions) -> None:
        self.given = _folded(reading.missing)
        real = _folded(reading.not_missing) - {""}
        self.among_categories = (_NEVER_A_VALUE | self.given) - real
        self.among_numbers = (self.among_categories | _NEVER_A_NUMBER) - real
        self.real_numbers = _numbers(real)
        self.numbers = _numbers(self.given) - self.real_numbers

    def categories(self, words: Collection[str], declared: Collection[str] = ()) -> list[str]:
        """Return those of a column's distinct words that are values."""
        values = [word for word in words if word.lower() not in self.among_categories]
        meant = set(declared)
        if "+" in values:
            meant.add("-")
        countries = len(values) > 10 and all(re.fullmatch("[A-Z]{2}", word) for word in values)
        if countries or not _REGIONS.isdisjoint(values):
            meant.add("NA")  # Namibia or North America.
        if not _METALS.isdisjoint(values):
            meant.add("Na")
        spared = meant.intersection(words).difference(values, {"", "?"})
        return values + sorted(word for word in spared if word.lower() not in self.given)


def _folded(spellings: Collection[str]) -> frozenset[str]:
    return frozenset(spelling.strip().lower() for spelling in spellings)


def _numbers(spellings: Collection[str]) -> set[float]:
    numbers = set()
    for spelling in spellings:
        with contextlib.suppress(ValueError):
            numbers.add(float(spelling.replace(",", ".")))
    return numbers
