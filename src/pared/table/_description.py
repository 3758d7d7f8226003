"""How a table was read and understood, in the words that the terminal and the report share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pared.table._column import Column, Target
from pared.table._dataset import Dataset
from pared.table._table import Source, Table
from pared.table._wording import shortened

_SHOWN_COLUMNS = 100
_SHOWN_OF_MANY = 8
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_KINDS = {"number": "Numbers", "category": "Categories", "date": "Dates", "time": "Times"}


def describe_reading(table: Table, n_columns: int | None = None) -> str:
    """Return one sentence on how a file was read. With `n_columns` it gives the shape too."""
    shape = "" if n_columns is None else f": {len(table):,} rows, {n_columns:,} columns"
    return f"Read {table.source.name} ({describe_format(table.source)}){shape}."


def describe_format(source: Source) -> str:
    """Return such words as "CSV, UTF-8, semicolons, decimal commas"."""
    how = [source.format]
    if source.sheet:
        how.append(f"sheet {source.sheet}")
    if source.encoding:
        how.append(source.encoding)
    if source.separator and source.format != "ARFF":
        how.append(_SEPARATORS.get(source.separator, f"separated by {source.separator}"))
    if source.decimal == ",":
        how.append("decimal commas")
    if not source.has_header:
        how.append("no header")
    elif (source.header_line or 1) > 1:
        how.append(f"header on {source.line_word} {source.header_line}")
    return ", ".join(how)


def describe_columns(dataset: Dataset) -> Iterator[tuple[str, str]]:
    """Yield headings and their texts. An empty heading continues the one before."""
    if dataset.target:
        yield "Target", _target(dataset.target)
    for kind, heading in _KINDS.items():
        if columns := [column for column in dataset.columns if column.kind == kind]:
            yield f"{heading} ({len(columns):,})", _some([_column(each) for each in columns])
    by_reason = defaultdict(list)
    for name, reason in dataset.set_aside.items():
        by_reason[reason].append(shortened(name))
    for place, (reason, names) in enumerate(by_reason.items()):
        yield (
            "" if place else f"Set aside ({len(dataset.set_aside):,})",
            f"{_some(names)}: {reason}",
        )
    gaps = np.count_nonzero(np.isnan(dataset.values), axis=0)
    if gaps.any():
        worst = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
        names = [f"{shortened(dataset.columns[j].name)} ({gaps[j]:,})" for j in worst]
        yield "Missing cells", _some(names, at_most=_SHOWN_OF_MANY)


def _target(target: Target) -> str:
    if not target.classes:
        return f"{shortened(target.name)}: a number (regression)"
    labels = _some([shortened(str(label)) for label in target.classes], at_most=_SHOWN_OF_MANY)
    return f"{shortened(target.name)}: {len(target.classes):,} classes ({labels})"


def _column(column: Column) -> str:
    detail = len(column.levels) or column.date_order or column.unit
    return shortened(column.name) + (f" ({detail})" if detail else "")


def _some(items: Sequence[str], at_most: int = _SHOWN_COLUMNS) -> str:
    if len(items) <= at_most:
        return ", ".join(items)
    return f"{', '.join(items[:_SHOWN_OF_MANY])} and {len(items) - _SHOWN_OF_MANY:,} more"
