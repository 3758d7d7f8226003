"""JSON rows mean what the same cells mean in a file, alone or in any company."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pared.table import (
    Column,
    ReadOptions,
    RowError,
    RowReader,
    TableError,
    read_values,
    stream_table,
)


def column(kind, **details):
    return Column("cell", kind, 0, 2, **details)


COLUMNS = {
    "number": column("number"),
    "german": column("number", separator=";", decimal=","),
    "coded": column("number", missing=("void", "-1"), missing_codes=(-999.0,)),
    "kilograms": column("number", unit="kg", largest=90.0),
    "german-kilograms": column("number", unit="kg", separator=";", decimal=","),
    "percent": column("number", percent=True, largest=0.8),
    "distance": column("distance"),
    "category": column("category", levels=("01", "2", "Red", "true", "None", "2.5")),
    "ticks": column("category", levels=("", "x")),
    "date": column("date"),
    "month-first": column("date", date_order="month-first"),
    "time": column("time"),
}
TEXTS = [
    *["", " ", "NA", "none", "void", "VOID", "-1", "-999", "-999.0", "?", "inf", "abc", "1e3"],
    *["1,234", "1.234", "1,5", "1.5", "0,123", "0.123", "1,234.5", "1.234,5", "1234,567", "1 200"],
    *["100.000", "$1,200", "(3)", "１，２３４", "12%", "0,5 %", "3 kg", "1,234 kg", "1,5kg", "007"],
    *["01", "2.0", "red", " Red ", "RED.", "TRUE", "x", "X", "None", "2,5", "9" * 120],
    *["2020-02-01", "2020-02-01T10:30:00Z", "01/02/2020", "13/02/2020", "02/13/2020", "1.2.2020"],
    *["3 Feb 2020", "10:30", "9:05 pm"],
]
CELLS = st.one_of(
    st.sampled_from(TEXTS),
    st.sampled_from([None, True, False, 0, 1, 2, 2.0, 2.5, 1.234, -1, -999, 20200201, 10**30]),
    st.integers(-(2**70), 2**70),
    st.floats(allow_nan=False, allow_infinity=False),
    st.from_regex(r"-?[0-9]{1,5}([.,][0-9]{1,4}){0,2}", fullmatch=True),
)


def read_from_a_file(cell, column, path):
    """Write one row as a spreadsheet would, and read it as `pared apply` does."""
    if isinstance(cell, bool):
        cell = str(cell).lower()
    elif isinstance(cell, float):
        cell = repr(cell).removesuffix(".0").replace(".", column.decimal or ".")
    separator = column.separator or ","
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["cell", "other"], [cell, "word"]])
    reading = ReadOptions(encoding="utf-8", separator=separator, header_row=1)
    [table] = stream_table(path, reading, [column])
    try:
        return read_values(table, [column]).values[0, 0]
    except TableError:
        return None


@pytest.mark.parametrize("name", COLUMNS)
@settings(max_examples=8)
@given(cells=st.lists(CELLS, min_size=3, max_size=6))
def test_a_cell_is_read_as_in_a_file(name, cells, tmp_path_factory):
    path, reader = tmp_path_factory.getbasetemp() / "row.csv", RowReader([COLUMNS[name]])
    for cell in cells:
        expected = read_from_a_file(cell, COLUMNS[name], path)
        for _ in "afresh", "remembered":
            if expected is None:
                with pytest.raises(RowError, match="column 'cell' holds"):
                    reader.read([{"cell": cell}])
            else:
                np.testing.assert_equal(reader.read([{"cell": cell}])[0, 0], expected)


@pytest.mark.parametrize("name", COLUMNS)
def test_no_row_changes_what_another_means(name):
    alone = {}
    for cell in [*TEXTS, 1.234, 1e200, None]:
        try:
            alone[cell] = RowReader([COLUMNS[name]]).read([{"cell": cell}])[0, 0]
        except RowError:
            continue
    together = RowReader([COLUMNS[name]]).read([{"cell": cell} for cell in alone])
    np.testing.assert_equal(together[:, 0], list(alone.values()))


def test_plain_and_remembered_cells_need_no_frame(monkeypatch):
    reader = RowReader([Column("size", "number", 0, 2), COLUMNS["category"]])
    reader.read([{"size": None, "cell": "red"}])
    monkeypatch.delattr("pared.table._rows.read_values")
    rows = [{"size": size, "cell": "red"} for size in (3, 2.5, "-7.25", None)]
    np.testing.assert_equal(reader.read(rows), [[3, 2], [2.5, 2], [-7.25, 2], [np.nan, 2]])


@pytest.mark.parametrize(
    "cell", [-999, -1, 0.5, 0.9, 2**53 + 1, 1e200, 10**400, True], ids=lambda cell: str(cell)[:16]
)
def test_numbers_read_all_at_once_mean_what_each_means_in_its_column(cell):
    def read(rows):
        try:
            return reader.read(rows)[0].tolist()
        except RowError as error:
            return str(error)

    for name in "number", "coded", "percent", "distance":
        reader = RowReader([COLUMNS[name], Column("other", "number", 1, 2)])
        row = {"cell": cell, "other": 1}
        np.testing.assert_equal(read([row]), read([row, row | {"other": None}]))


def test_names_are_found_loosely_and_the_bad_row_is_named():
    reader = RowReader([Column("Petal width", "number", 0, 1)])
    rows = [{"Petal width": 1}, {"petal_width": 2, "unused": "x"}]
    assert reader.read(rows).tolist() == [[1], [2]]
    for bad, message in [
        ({"petal widht": 3}, "no column 'Petal width'.*Did you mean 'petal widht'"),
        ({"Petal width": "wide"}, "holds 'wide', which is not a number"),
        ({}, "empty"),
    ]:
        with pytest.raises(RowError, match=message) as raised:
            reader.read([*rows, bad, *rows])
        assert raised.value.row == 2
