"""Columns that go with the rows without being learned from: labels, and one to colour by."""

from dataclasses import replace

from pared.table._dataset import Dataset
from pared.table._names import NameFinder
from pared.table._options import ColumnOptions
from pared.table._stacks import stacked_text
from pared.table._table import Table, TableError
from pared.table._understand import understand
from pared.table._wording import quoted


def row_labels(table: Table, dataset: Dataset) -> list[str]:
    """Return the cells of the first id column, or else, if rows were left out, the line numbers."""
    for name, reason in dataset.set_aside.items():
        if reason.startswith("an id"):
            cells = stacked_text([table[name]]).gather(dataset.kept_rows)
            return cells.fill_null("").str.strip_chars().to_list()
    lines = table.lines[dataset.kept_rows]
    return [f"line {line}" for line in lines] if lines[-1] - lines[0] >= len(lines) else []


def split_column(
    table: Table, choosing: ColumnOptions, wanted: str, option: str
) -> tuple[ColumnOptions, Dataset]:
    """Return the choices that leave a column out, and that column understood on its own."""
    finder = NameFinder(table.names, table.source)
    name = finder.find(wanted, f"for {option}")

    def others(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(each for each in names if finder.find(each, "to read") != name)

    def own(names: tuple[str, ...]) -> tuple[str, ...]:
        return (name,) if others(names) != names else ()

    numbers, categories, dates = choosing.numbers, choosing.categories, choosing.dates
    rest = replace(
        choosing,
        drop=(*choosing.drop, name),
        keep=others(choosing.keep),
        numbers=others(numbers),
        categories=others(categories),
        dates=others(dates),
    )
    if stacked_text([table[name]]).n_unique() == 1:
        raise TableError(
            f"{table.source.name}: column {quoted(name)} is the same in every row. "
            f"Pass another {option}."
        )
    alone = replace(table, cells=table[name].alias(name).to_frame())
    kind = ColumnOptions(
        keep=(name,), numbers=own(numbers), categories=own(categories), dates=own(dates)
    )
    return rest, understand(alone, kind)
