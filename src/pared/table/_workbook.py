"""A sheet of a workbook."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from pared.table._frames import series_of, text_of
from pared.table._layout import HEAD_ROWS, Row, find_layout
from pared.table._limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES, check_shape, check_unpacking
from pared.table._names import loose_name
from pared.table._options import ReadOptions
from pared.table._table import Source, Table, TableError
from pared.table._wording import listed, quoted


def read_workbook(path: Path, reading: ReadOptions, expected: Collection[str]) -> Table:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet, notes = _choose_sheet(workbook, path, reading.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise TableError(
            f"{path} is damaged, locked or not a workbook ({error}). Save it again as xlsx or CSV."
        ) from error
    source = Source(str(path), "workbook", decimal=reading.decimal, sheet=sheet.name, notes=notes)
    check_shape(source.name, sheet.height, sheet.width, MAX_SHEET_CELLS)
    rows = sheet.to_python(empty_as_none=True)
    top = sheet.start[0] + 1 if sheet.start else 1
    head = [
        Row(line, ["" if cell is None else text_of(cell).strip() for cell in cells])
        for line, cells in enumerate(rows[: HEAD_ROWS + (reading.header_row or 0)], start=top)
    ]
    names, first_line, source = find_layout(head, source, reading, expected)
    body = rows[first_line - top :] if first_line else []
    cells = pl.DataFrame(dict(zip(names, map(series_of, zip(*body, strict=True)), strict=False)))
    return Table(cells, first_line + np.arange(len(body)), source, reading)


def _check_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    check_unpacking(str(path), path.stat().st_size, unpacked_bytes)
    if unpacked_bytes > MAX_WORKBOOK_BYTES:
        raise TableError(
            f"{path} unpacks to {unpacked_bytes:,} bytes, which is past the limit of "
            f"{MAX_WORKBOOK_BYTES // 2**30} GiB. Save the sheet as CSV."
        )


def _choose_sheet(
    workbook: CalamineWorkbook, path: Path, wanted: str | None
) -> tuple[CalamineSheet, tuple[str, ...]]:
    names = workbook.sheet_names
    if wanted is not None:
        by_name = {str(number): name for number, name in enumerate(names, start=1)}
        by_name |= {loose_name(name): name for name in names} | {name: name for name in names}
        if not (name := by_name.get(wanted) or by_name.get(loose_name(wanted))):
            raise TableError(f"{path} has no sheet {quoted(wanted)}. It has {listed(names)}.")
        return workbook.get_sheet_by_name(name, load_merged_cells=False), ()

    shown = [each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(each.name, load_merged_cells=False) for each in shown]
    sizes = {sheet: sheet.height * sheet.width for sheet in sheets if sheet.height}
    if not sizes:
        raise TableError(f"{path} is empty. Give a table with a row for each example.")
    # The first sheet may be only a cover or a list of notes.
    chosen = next(sheet for sheet, size in sizes.items() if 4 * size >= max(sizes.values()))
    others = [sheet.name for sheet in sizes if sheet is not chosen]
    note = f"Read sheet {quoted(chosen.name)}, not {listed(others)}. --sheet chooses another."
    return chosen, (note,) if others else ()
