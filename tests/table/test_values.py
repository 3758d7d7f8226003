"""A column is read the way it was learned, whatever the new cells look like."""

import datetime
import sys

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest

from pared.table import (
    Column,
    ColumnOptions,
    ReadOptions,
    Remarks,
    TableError,
    read_table,
    read_values,
    stream_table,
    table_from_frame,
    understand,
)

TRAINING = """zone;y;day;rain;open
01;a;13/01/1970;1,5;TRUE
02;b;14/01/1970;-999;FALSE
10;a;15/01/1970;2,5;TRUE
01;b;16/01/1970;broken;FALSE
02;b;17/01/1970;3;FALSE
"""
ROW = [1, 31, 1.234, 1]
TYPED = {"open": [True], "rain": [1.234], "day": [datetime.date(1970, 2, 1)], "zone": [2.0]}


@pytest.fixture
def columns(save):
    table = read_table(save(TRAINING, "training.csv"), ReadOptions(missing=("broken",)))
    stored = msgspec.json.encode(understand(table, ColumnOptions(target="y")).columns)
    return msgspec.json.decode(stored, type=tuple[Column, ...])


def streamed(path, columns, **options):
    readouts = [
        read_values(t, columns) for t in stream_table(path, ReadOptions(**options), columns)
    ]
    return np.concatenate([readout.values for readout in readouts])


@pytest.mark.parametrize(
    "text",
    [
        "zone;day;rain;open\n02;01/02/1970;1,234;TRUE\n",
        "Extra,OPEN,Rain ,day,zone\nx,true,1.234,1970-02-01,2\n",
        "zone\tday\train\topen\n2.0\t1.2.1970\t1.234\t1\n",
        "02;a;01/02/1970;1,234;TRUE\n",
        "02;01/02/1970;1,234;TRUE\n",
    ],
)
def test_one_row_of_text(save, columns, text):
    assert streamed(save(text), columns).tolist() == [ROW]
    assert streamed(save(text), columns[2:3]).tolist() == [[1.234]]


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_excel])
def test_one_row_of_a_typed_file(tmp_path, columns, write):
    write(pl.DataFrame(TYPED), tmp_path / "typed.xlsx")
    assert streamed(tmp_path / "typed.xlsx", columns).tolist() == [ROW]


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        lambda typed: pd.DataFrame(typed).convert_dtypes(),
        lambda typed: pd.DataFrame(typed).astype({"zone": "category", "day": "datetime64[s]"}),
        lambda typed: pl.DataFrame(typed).to_dicts(),
    ],
)
def test_one_row_of_a_frame_without_pyarrow(columns, make, monkeypatch):
    frame = make(TYPED)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert read_values(table_from_frame(frame), columns).values.tolist() == [ROW]


def test_missing_cells_of_every_kind(save, columns):
    path = save("zone,day,rain,open\n,,-999.0,\nNA,?,broken,None\n,,,\n")
    values = streamed(path, columns)
    assert values.shape == (3, 4)
    assert np.isnan(values).all()
    assert streamed(path, columns, not_missing=("-999",))[0, 2] == -999
    frame = pd.DataFrame({name: [None, pd.NA, np.nan] for name in TYPED})
    readout = read_values(table_from_frame(frame), columns)
    assert np.isnan(readout.values).all()
    assert "Every cell of 'zone', 'day', 'rain', 'open' is missing" in readout.notes[0]


def test_a_blank_line_in_a_lone_column_is_a_missing_cell(save, columns):
    values = streamed(save("rain\n1\n\n2\n\n"), columns[2:3])
    np.testing.assert_array_equal(values[:, 0], [1, np.nan, 2])


@pytest.mark.parametrize("block_characters", [1, 8, 1000])
def test_empty_rows_keep_their_place_until_the_last_row(
    save, columns, monkeypatch, block_characters
):
    monkeypatch.setattr("pared.table._records._BLOCK_CHARACTERS", block_characters)
    monkeypatch.setattr("pared.table._records._BLOCK_CHARACTERS_PER_COLUMN", 0)
    path = save("rain,other\n,\n1,a\n,\n,\n\n2,b\n,\n,\n")
    values = streamed(path, columns[2:3])
    np.testing.assert_array_equal(values[:, 0], [np.nan, 1, np.nan, np.nan, 2])
    assert "Empty rows" in next(stream_table(path, ReadOptions(), columns[2:3])).source.notes[0]


def learned_from(cells, name="x"):
    return understand(table_from_frame({name: cells})).columns


def test_a_lone_column_is_not_split(save):
    masses = learned_from([f"{n} kg" for n in range(20)], "body mass")
    assert streamed(save("body mass\n3 kg\n4 kg\n"), masses).tolist() == [[3], [4]]
    assert streamed(save("x\nc\na;b\nc\n"), learned_from(["a;b", "c"])).tolist() == [[1], [0], [1]]


@pytest.mark.parametrize(
    ("learned", "same_scale", "other_scale"),
    [(["5%", "20%"], "0.12", "12"), (["5%", "20%"], "90%", "0.9"), ([5, 20], "12", "12%")],
)
def test_a_percentage_is_never_a_hundred_times_off(learned, same_scale, other_scale):
    columns = learned_from(learned)
    assert not read_values(table_from_frame({"x": [same_scale]}), columns).notes
    with pytest.raises(TableError, match=f"'{other_scale}', which has .* % sign"):
        read_values(table_from_frame({"x": [other_scale]}), columns)


def test_fractions_from_a_workbook_take_percentages_from_its_csv(save):
    assert streamed(save("x\n12%\n"), learned_from([0.05, 0.2])).tolist() == [[0.12]]


def test_a_code_page_carries_over_and_unicode_is_still_known(save):
    path = save("town\nŁódź\nPlzeň\n", encoding="cp1250")
    columns = understand(read_table(path, ReadOptions(encoding="cp1250"))).columns
    for encoding in ("cp1250", "utf-8", "utf-16"):
        assert streamed(save("town\nŁódź\n", encoding=encoding), columns).tolist() == [[1]]


def test_a_category_that_pandas_erases_is_given_back(save):
    path = save("veneer\nStone\nNone\n")
    columns = understand(read_table(path)).columns
    readout = read_values(table_from_frame(pd.read_csv(path)), columns)
    assert readout.values.tolist() == [[1], [0]]
    assert "keep_default_na" in readout.notes[0]
    for frame in (pd.DataFrame({"veneer": [None, "None"]}), {"veneer": [None]}):
        assert np.isnan(read_values(table_from_frame(frame), columns).values[0, 0])


def test_a_headerless_row_of_words_is_data_to_a_headerless_model(save):
    learned = understand(read_table(save("x,s,p\nx,y,e\nb,s,p\n")), ColumnOptions(target="3"))
    assert streamed(save("b,y\n"), learned.columns).tolist() == [[0, 1]]


def test_unseen_categories_are_counted_over_batches(columns):
    batches = [read_values(table_from_frame({"zone": z}), columns[:1]) for z in ([7, 1], [8, 8])]
    assert batches[0].values.tolist() == [[3], [0]]
    (note,) = sum((batch.remarks for batch in batches), Remarks()).notes
    assert "'zone' has 3 cells with an unseen category, such as '7'" in note


def test_no_rows_give_no_values(columns):
    assert read_values(table_from_frame([]), columns).values.shape == (0, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zone,day,rian,open\n1,,1,1\n", "no column 'rain' for the model. Did you mean 'rian'"),
        ("zone,day,rain,open\n1,,wet,1\n", "line 2: column 'rain' holds 'wet'"),
        ("zone,day,rain,open\n1,01/13/1970,1,1\n", "not a day-first date.*--date-order"),
        ("1,2,3\n", "no header and 3 columns"),
        ("zone,day,rain,open\n", "no rows"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(save, columns, text, message):
    with pytest.raises(TableError, match=message):
        streamed(save(text), columns)


@pytest.mark.parametrize("frame", [np.eye(2), {"a": 1}, {"a": [1], "b": [1, 2]}, [[1, 2]], [{}]])
def test_what_is_not_a_frame_is_refused(frame):
    with pytest.raises(TableError):
        table_from_frame(frame)
