"""What each column is taken for."""

import datetime

import numpy as np
import polars as pl
import pytest

from pared.table import (
    ColumnOptions,
    ReadOptions,
    TableError,
    read_table,
    split_column,
    table_from_frame,
    understand,
)

NAN = np.nan
RANDOM = np.random.default_rng(0)
MEASURED = RANDOM.normal(50, 10, 200).round(2).tolist()
PRICES = RANDOM.choice(10**6, 200, replace=False).tolist()


def one(cells, name="x", reading=None, **choices):
    """Understand a column beside another that is always in use."""
    frame = {name: cells, "other": np.arange(len(cells)) / 2}
    return understand(table_from_frame(frame, reading), ColumnOptions(**choices))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([" 1 ", "+2", "3e2", ".5", "−4"], [1, 2, 300, 0.5, -4]),
        (["1", "", "NA", "n/a", "?", "-", "None", "#DIV/0!", "2"], [1, *[NAN] * 7, 2]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1\u202f234,5", "1'000", "１２"], [1234.5, 1000, 12]),
        (["$1,200.50", "-$5", "(7.25)", "3 €", "8-"], [1200.5, -5, -7.25, 3, -8]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        ([f"{n}.5 kg" for n in range(12)], np.arange(12) + 0.5),
        (["1", "inf", "-Infinity", "1e308", "2"], [1, NAN, NAN, NAN, 2]),
        ([datetime.timedelta(minutes=1), datetime.timedelta(seconds=2)], [60, 2]),
    ],
)
def test_numbers_are_read_however_they_are_spelled(cells, values):
    dataset = one(cells)
    assert dataset.columns[0].kind == "number"
    np.testing.assert_array_equal(dataset.values[:, 0], values)


def test_infinity_is_mentioned():
    assert "Infinity was read as missing in 1 cell of 'x'" in one([1.0, np.inf, 2.0]).notes[0]


@pytest.mark.parametrize(
    ("text", "decimal", "values"),
    [
        ("x\ty\n1,234\ta\n950\tb\n", ",", [1.234, 950]),
        ("x\ty\n1.234\ta\n950\tb\n", ",", [1234, 950]),
        ("x;y\n1.234;a\n2.500;b\n", ".", [1.234, 2.5]),
    ],
)
def test_an_ambiguous_number_needs_the_decimal_mark(save, text, decimal, values):
    with pytest.raises(TableError, match=r"line 2: column 'x' holds '1.234'.*--decimal"):
        understand(read_table(save(text)))
    dataset = understand(read_table(save(text), ReadOptions(decimal=decimal)))
    assert dataset.values[:, 0].tolist() == values


def test_other_cells_of_the_file_settle_an_ambiguous_number(save):
    dataset = understand(read_table(save("x;y\n1.234;0,5\n2.500;1\n")))
    assert dataset.values[:, 0].tolist() == [1234, 2500]


@pytest.mark.parametrize("choices", [{}, {"target": "x"}])
def test_a_stray_word_is_an_error_whose_remedy_works(save, choices):
    path = save("x,y\n" + "".join(f"{x},{x}\n" for x in MEASURED) + "\nbroken,1\n")
    with pytest.raises(TableError, match=r"line 203: column 'x' holds 'broken'.*--missing broken"):
        understand(read_table(path), ColumnOptions(**choices))
    dataset = understand(
        read_table(path, ReadOptions(missing=("broken",))), ColumnOptions(**choices)
    )
    assert len(dataset.values) - np.isnan(dataset.values).sum() == 200


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["020", "120", "020"], ("020", "120")),
        (["1", "2", "3+"] * 9, ("1", "2", "3+")),
        (["Stone", "None", "NA", ""], ("None", "Stone")),
        (["EU", "NA", "AS", ""], ("AS", "EU", "NA")),
        (["EMEA", "NA", "APAC"], ("APAC", "EMEA", "NA")),
        (["AD", "NA", "CN"], ("AD", "CN")),
        (["K", "Na", "NA", "Ca"], ("Ca", "K", "Na")),
        (["1", "", "", "", "1"], ("", "1")),
        (["+", "-", "?"], ("+", "-")),
        (["Yes", "yes ", "Yes.", "Yes", "no", "no", "NO"], ("Yes", "no")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["x", "", "", "", "x"], ("", "x")),
        ([True, False, None], ("false", "true")),
        (["1.2.10", "1.3.11"], ("1.2.10", "1.3.11")),
        (["Market 1", "Market 2"], ("Market 1", "Market 2")),
        (pl.Series(["10", "9"], dtype=pl.Categorical), ("9", "10")),
    ],
)
def test_categories(cells, levels):
    assert one(cells).columns[0].levels == levels


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1970-01-02", "1970/2/1", "NA"], "date", [1, 31, NAN]),
        (["02/01/1970", "13/01/1970"], "date", [1, 12]),
        (["1/2/70", "1/13/70 6:00 PM"], "date", [1, 12.75]),
        (["02.01.1970", "03.01.1970 12.00.00"], "date", [1, 2.5]),
        (["2 January 1970", "Feb 1, 1970", "03-Jan-70", "Mar 1970"], "date", [1, 31, 2, 59]),
        (["1970-01-02T06:00:00Z", "1970-01-02 06:00+06:00"], "date", [1.25, 1]),
        (
            pl.Series([datetime.datetime(1970, 1, 2, 12), None, datetime.datetime(1970, 1, 1)]),
            "date",
            [1.5, NAN, 0],
        ),
        (["18.00.00", "10.30.00", "01.02.24"], "time", [18, 10.5, 1 + 2.4 / 60]),
        (["12:30 am", "1:15 PM"], "time", [0.5, 13.25]),
        (pl.Series([datetime.time(6), datetime.time(7, 30)]), "time", [6, 7.5]),
    ],
)
def test_dates_and_times(cells, kind, values):
    dataset = one(cells)
    assert dataset.columns[0].kind == kind
    np.testing.assert_allclose(dataset.values[:, 0], values)


def test_an_ambiguous_date_needs_its_order():
    cells = ["01/02/1970", "01/03/1970"]
    with pytest.raises(TableError, match="'01/02/1970', which could have the day or the month"):
        one(cells)
    assert one(cells, reading=ReadOptions(date_order="day-first")).values[:, 0].tolist() == [31, 59]
    beside = understand(table_from_frame({"x": cells, "y": ["01/13/1970", "01/14/1970"]}))
    assert beside.values[:, 0].tolist() == [1, 2]


def test_an_impossible_date_is_an_error():
    with pytest.raises(
        TableError, match="row 10: column 'x' holds '2023-02-30', which is not a date"
    ):
        one([f"2023-02-{day}" for day in range(20, 29)] + ["2023-02-30"])


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", list(range(1001, 1201)), "an id"),
        ("x", RANDOM.permutation(200), "an id"),
        ("customerID", PRICES, "an id"),
        ("x", [f"A{n}" for n in PRICES], "an id"),
        ("x", [f"it cost {n} in all" for n in PRICES], "free text"),
        ("x", ["a"] * 9, "constant"),
        ("x", [None] * 9, "empty"),
        ("x", pl.Series([[1], [2]]), "not single values"),
        ("x", PRICES, None),
        ("x", sorted(PRICES), None),
        ("Reynolds number", PRICES, None),
        ("x", list(range(1990, 2020)), None),
        ("store_id", [1, 2, 3] * 50, None),
        ("No", PRICES, "an id"),
        ("NO", list(range(60)) * 3, None),
        ("x", [*map(str, range(2, 99, 2)), "05"], None),
        ("description", [f"a job of kind {kind}" for kind in "abcdef"] * 9, None),
        ("x", [*MEASURED, *(f"<{n}" for n in range(60))], "an id, or numbers mixed with words"),
    ],
)
def test_what_is_set_aside(name, cells, reason):
    assert one(cells, name).set_aside.get(name) == reason


def test_every_guess_about_a_column_can_be_overridden():
    assert not one(list(range(30)), keep=("X",)).set_aside
    assert one([1, 2, 2], categories=("x",)).columns[0].levels == ("1", "2")
    assert one(["Yes", "yes"], categories=("x",)).columns[0].levels == ("Yes", "yes")
    assert one(["01", "02"], numbers=("x",)).values[:, 0].tolist() == [1, 2]
    assert one([19700102, 19700103], dates=("x",)).values[:, 0].tolist() == [1, 2]
    assert one(["word", *MEASURED], drop=("x",)).set_aside == {"x": "dropped"}
    assert one(["NA", "b"], reading=ReadOptions(not_missing=("NA",))).columns[0].levels == (
        "NA",
        "b",
    )


@pytest.mark.parametrize(
    ("frame", "n_missing", "note"),
    [
        ({"a": [*MEASURED, -999]}, 1, "--not-missing -999"),
        ({"a": [0, 1, 2, -9, -9]}, 2, "--not-missing -9"),
        ({"a": [*MEASURED, -200, -200], "b": [-200, -200, *MEASURED]}, 4, "--not-missing -200"),
        ({"a": [*MEASURED, -200, -200]}, 0, "--missing -200"),
        ({"a": [*MEASURED, 9999, 9999]}, 0, "--missing 9999"),
        ({"a": [-100, 0, 100] * 5, "b": [100, -100, 0] * 5}, 0, None),
        ({"a": [-99, -99, *range(-90, 100, 7)]}, 0, None),
    ],
)
def test_a_missing_value_code_is_never_silent(frame, n_missing, note):
    dataset = understand(table_from_frame(frame))
    assert np.isnan(dataset.values).sum() == n_missing
    assert note in dataset.notes[0] if note else not dataset.notes
    real = ReadOptions(not_missing=("-999", "-9", "-200"))
    assert not np.isnan(understand(table_from_frame(frame, real)).values).any()


@pytest.mark.parametrize(
    ("name", "cells", "n_classes"),
    [
        ("y", [0.5, 1.5] * 9, 2),
        ("y", np.repeat([3, 4, 5, 6, 7, 8], [10, 53, 681, 638, 199, 18]), 6),
        ("y", list(range(12)) * 10, 12),
        ("y", list(range(1, 27)) * 6, 26),
        ("y", RANDOM.poisson(2, 1000), 0),
        ("y", RANDOM.poisson(10, 1000), 0),
        ("class", PRICES, 0),
        ("price", [5, 10, 20] * 9, 0),
        ("y", [3, 9, 14, 20, 31], 0),
        ("Class", MEASURED, 0),
    ],
)
def test_the_task_is_inferred(name, cells, n_classes):
    target = one(cells, name, target=name).target
    assert len(target.classes) == n_classes
    assert target.task == ("classification" if n_classes else "regression")


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "-1.0", "NA"], (-1, 1)),
        (["02", "01", ""], ("01", "02")),
        ([True, False, None], (False, True)),
        (["None", "Apnea", "?"], ("Apnea", "None")),
    ],
)
def test_labels_stay_as_written_and_rows_without_one_are_left_out(cells, classes):
    dataset = one(cells, target="X")
    assert repr(dataset.target.classes) == repr(classes)
    assert (dataset.y.tolist(), dataset.kept_rows.tolist()) == ([1, 0], [0, 1])
    assert dataset.notes == ("Left out 1 row with no target.",)


def test_a_merged_spelling_keeps_its_class_beside_a_word_of_like_meaning():
    dataset = one(["True", "True", "TRUE", "1", "False"], target="x")
    assert [dataset.target.classes[code] for code in dataset.y] == [*["True"] * 3, "1", "False"]


def test_labels_too_large_for_integers_stay_floats():
    assert np.array(one([1e20, 2e20], target="x").target.classes).dtype == np.float64


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["12%", "15", "20%"], "'15', which has no % sign"), (["12", "15%", "20"], "'15%'")],
)
def test_percentages_are_not_mixed_with_bare_numbers(cells, message):
    with pytest.raises(TableError, match=message):
        one(cells)


def test_a_column_to_colour_by_takes_its_options_with_it():
    table = table_from_frame({"a": [1, 2, 2], "b": [5, 6, 5], "c": [0, 0, 0]})
    rest, own = split_column(table, ColumnOptions(categories=("A", "B")), "b", "--colour")
    assert (rest.categories, rest.drop, own.columns[0].levels) == (("A",), ("b",), ("5", "6"))
    with pytest.raises(TableError, match=r"same in every row. Pass another --colour"):
        split_column(table, ColumnOptions(), "c", "--colour")


def test_the_task_can_be_given():
    assert one([1, 2, 3] * 9, target="x", task="regression").y.dtype == np.float64
    assert one([3, 9, 14], target="x", task="classification").target.classes == (3, 9, 14)


def test_groups_are_coded_and_are_no_feature():
    dataset = one([2**60, 2**60 + 1, 2**60, None], group="x")
    assert dataset.groups.tolist() == [0, 1, 0, 2]
    assert [column.name for column in dataset.columns] == ["other"]


@pytest.mark.parametrize(
    ("cells", "choices", "message"),
    [
        (["a", "a"], {"target": "x"}, "only one class, 'a'"),
        ([None, None], {"target": "x"}, "empty in every row"),
        ([1.0, 2.0, np.inf], {"target": "x"}, "row 3.*'inf'"),
        ([f"A{n}" for n in PRICES], {"target": "x"}, "too many for classes"),
        (["a", "b"], {"target": "x", "task": "regression"}, "'a', which is not a number"),
        ([1, 2], {"target": "othre"}, "no column 'othre' for --target. Did you mean 'other'"),
        ([1, 2], {"target": "x", "drop": ("X",)}, "both --target and --drop"),
        ([1, 1], {"target": "other"}, "no column to learn from"),
        ([1, 1], {"group": "x"}, "one group"),
        ([], {}, "no rows"),
    ],
)
def test_an_impossible_request_is_refused(cells, choices, message):
    with pytest.raises(TableError, match=message):
        one(cells, **choices)
