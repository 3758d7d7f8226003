import numpy as np
import polars as pl
import pytest
from sklearn import datasets

from pared.report import leak_warnings
from pared.report._leaks import leaking_columns
from pared.table import ColumnOptions, read_table, table_from_frame, understand
from tests.tables import dataset_of, planted

N_ROWS = 400


def class_leaks():
    rng, high = np.random.default_rng(1), planted(N_ROWS)["outcome"].to_numpy() == "high"
    return {
        "a copy": np.where(high, "yes", "no"),
        "a copy with slips": (high ^ (np.arange(N_ROWS) % 50 == 0)).astype(int),
        "finer categories": [f"c{code}" for code in 2 * rng.integers(15, size=N_ROWS) + high],
        "a noisy number": high + rng.normal(scale=0.1, size=N_ROWS),
        "a band": np.where(high, 0, rng.choice([-3, 3], N_ROWS)) + rng.random(N_ROWS),
        "empty cells": np.where(high, rng.normal(size=N_ROWS), np.nan),
    }


@pytest.mark.parametrize("kind", class_leaks())
def test_a_column_that_settles_the_class_is_flagged(kind):
    frame = planted(N_ROWS).with_columns(leak=pl.Series(class_leaks()[kind]))
    assert leaking_columns(dataset_of(frame)) == ["leak"]


@pytest.mark.parametrize("change", [np.exp, np.negative, lambda y: y.round(1)], ids="abc")
def test_a_number_in_other_units_is_flagged(change):
    frame = planted(N_ROWS, task="regression")
    frame = frame.with_columns(leak=change(frame["outcome"].to_numpy()))
    assert leaking_columns(dataset_of(frame)) == ["leak"]


def test_a_leak_shows_in_24_rows_and_in_a_rare_class_of_a_long_table():
    few = planted(24, n_noise=3).with_columns(leak=pl.col("outcome") == "high")
    assert "leak" in leaking_columns(dataset_of(few))
    rare = np.arange(30_000) % 1_000 == 0
    long = planted(30_000, n_noise=1).with_columns(outcome=rare, leak=rare * 2.5)
    assert leaking_columns(dataset_of(long)) == ["leak"]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_honest_measurements_are_not_flagged(name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert leak_warnings(understand(table_from_frame(frame), ColumnOptions(target="target"))) == []


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("penguins-raw.csv", "Species", []),
        ("ENB2012_data.xlsx", "Y1", []),
        # The benzene figure was computed from this sensor.
        ("AirQualityUCI.csv", "C6H6(GT)", ["PT08.S2(NMHC)"]),
    ],
)
def test_published_tables(outside_data, name, target, expected):
    table = read_table(outside_data / "tables" / name)
    assert leaking_columns(understand(table, ColumnOptions(target=target))) == expected


@pytest.mark.parametrize(
    "outcome",
    [np.arange(12) % 2, np.arange(60) == 0, 10.0 ** np.arange(30)],
    ids=["few rows", "one rare row", "outliers"],
)
def test_chance_among_many_columns_is_not_flagged(outcome):
    values = np.random.default_rng(0).normal(size=(len(outcome), 2_000))
    assert leaking_columns(dataset_of(pl.DataFrame(values).with_columns(outcome=outcome))) == []


def test_rows_that_repeat_or_belong_together_prove_nothing():
    people = planted(40).drop("signal", "shade").with_columns(person=np.arange(40))
    visits = pl.concat([people] * 30)
    assert leaking_columns(dataset_of(visits, drop=("person",))) == []
    visits = visits.with_columns(pulse=np.random.default_rng(0).normal(size=len(visits)))
    assert leaking_columns(dataset_of(visits, group="person")) == []


def test_many_leaks_share_one_warning():
    frame = planted(task="regression")
    frame = frame.with_columns(**{f"times {k}": pl.col("outcome") * k for k in range(1, 9)})
    [warning] = leak_warnings(dataset_of(frame))
    assert "'times 1'" in warning
    assert "and 3 more" in warning
