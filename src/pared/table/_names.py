"""Giving every column a name of its own, and finding the one that a user or a model means."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from pared.table._column import Column
from pared.table._table import Source, TableError
from pared.table._wording import counted, listed, quoted


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def loose_name(name: str) -> str:
    """Return what is left of a name without letter case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", name).casefold())


def name_columns(written: Sequence[str], source: Source) -> tuple[list[str], Source]:
    """Return a distinct name for each header cell, and the source with what had to be made up."""
    tidied = [tidy_name(name) for name in written]
    in_header, copies = set(tidied), Counter[str]()
    names: dict[str, None] = {}
    unnamed, renamed = set(), []
    for position, given in enumerate(tidied, start=1):
        name = stem = given or f"column_{position}"
        while name in names or (name != given and name in in_header):
            copies[stem] += 1
            name = f"{stem}_{copies[stem] + 1}"
        names[name] = None
        if not given:
            unnamed.add(name)
        elif name != given:
            renamed.append(name)
    if renamed:
        source = source.noting(f"Columns that repeat a name were renamed {listed(renamed)}.")
    return list(names), replace(source, unnamed=frozenset(unnamed))


class NameFinder:
    """Finds a table's columns by their exact names, or else loosely."""

    def __init__(self, names: Sequence[str], source: Source) -> None:
        self._names, self._exact, self._source = names, set(names), source

    def find(self, wanted: str, purpose: str) -> str:
        """Return the name as the table has it. `purpose` follows it in the error."""
        if wanted in self._exact:
            return wanted
        source = self._source
        number = "" if source.has_header or not wanted.isdigit() else "column"
        matches = self._loose.get(number + loose_name(wanted), [])
        if len(matches) == 1:
            return matches[0]
        raise TableError(
            f"{source.name} has no column {quoted(wanted)} {purpose}. {self._hint(wanted)}"
        )

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._names:
            names[loose_name(name)].append(name)
        return dict(names)

    def _hint(self, wanted: str) -> str:
        names, key = self._names, loose_name(wanted)
        if not self._source.has_header:
            return (
                f"It seems to have no header, so its columns are column_1 to {names[-1]}. "
                "If it has one, pass --header-row."
            )
        nearest = difflib.get_close_matches(key, self._loose, n=1)
        nearest += [other for other in self._loose if key and key in other]
        if nearest:
            return f"Did you mean {' or '.join(map(quoted, self._loose[nearest[0]][:3]))}?"
        return f"Its columns are {listed(names)}."


def locate(columns: Sequence[Column], names: Sequence[str], source: Source) -> list[str]:
    """Return which of a table's names each column has: by name, or by place with no header."""
    if not source.has_header:
        return [names[_position(column, len(names), source)] for column in columns]
    finder, purpose = NameFinder(names, source), "for the model"
    found = [finder.find(column.name, purpose) for column in columns]
    taken = {name for name, column in zip(found, columns, strict=True) if name == column.name}
    for name, column in zip(found, columns, strict=True):
        if name != column.name and name in taken:
            raise TableError(
                f"{source.name} has no column {quoted(column.name)} {purpose}, which needs "
                f"{quoted(name)} as well. Add it."
            )
        taken.add(name)
    return found


def _position(column: Column, width: int, source: Source) -> int:
    if width == column.table_width:
        return column.position
    if width == column.table_width - 1 and column.target_position is not None:
        return column.position - (column.position > column.target_position)
    raise TableError(
        f"{source.name} has no header and {counted(width, 'column')}, but the model was "
        f"fitted on a table of {column.table_width:,}. Give the same columns, with or without the "
        f"target, or add a header with names such as {quoted(column.name)}."
    )
