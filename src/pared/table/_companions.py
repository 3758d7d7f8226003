"""Columns that go with the rows without being learned from: labels, and one to colour by."""

from dataclasses import replace

from pared.table._dataset import Dataset, understand
from pared.table._names import NameFinder
from pared.table._options import ColumnOptions
from pared.table._stacks import stacked_text
from pared.table._table import Table


def row_labels(table: Table, dataset: Dataset) -> list[str]:
    """Return the cells of the first column that was set aside as an id, if there is one."""
    for name, reason in dataset.set_aside.items():
        if reason.startswith("an id"):
            cells = stacked_text([table[name]]).gather(dataset.kept_rows)
            return cells.fill_null("").str.strip_chars().to_list()
    return []


def split_column(
    table: Table, choosing: ColumnOptions, wanted: str, option: str
) -> tuple[ColumnOptions, Dataset]:
    """Return the choices that leave a column out, and that column understood on its own."""
    finder = NameFinder(table)
    name = finder.find(wanted, f"for {option}")
    rest, own = {}, {}
    for field in ("keep", "numbers", "categories", "dates"):
        named = [finder.find(each, "to read") for each in getattr(choosing, field)]
        rest[field] = tuple(each for each in named if each != name)
        own[field] = (name,) if name in named or field == "keep" else ()
    alone = replace(table, cells=table[name].alias(name).to_frame())
    return (
        replace(choosing, drop=(*choosing.drop, name), **rest),  # type: ignore[arg-type]
        understand(alone, ColumnOptions(**own)),  # type: ignore[arg-type]
    )
