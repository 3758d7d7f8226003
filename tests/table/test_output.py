"""The options that users type, and the text that they get back."""

import contextlib
import io

import click
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from pared.cli._table_options import column_options_with_target, read_options
from pared.cli._table_summary import print_table_summary
from pared.table import ColumnOptions, ReadOptions, csv_text, table_from_frame, understand


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "-1e3x"])
def test_a_formula_stays_text(text):
    written = csv_text(pl.DataFrame({text: [text]}), header=True)
    assert written == f"'{text}\n'{text}\n"


def test_numbers_and_plain_text_are_untouched():
    frame = pl.DataFrame({"a": ["-1", "+", "x,y", None], "b": [-1.5, 2, 3, 4]})
    assert csv_text(frame, header=False) == '-1,-1.5\n+,2.0\n"x,y",3.0\n,4.0\n'


def summary(frame, target):
    table = table_from_frame(frame)
    with contextlib.redirect_stderr(io.StringIO()) as output:
        print_table_summary(table, understand(table, ColumnOptions(target=target)))
    return output.getvalue()


def test_the_summary_shows_users_text_as_it_is():
    shown = summary({"[bold]a[/x]": [1, 2], "b\x1b[2J": [0, 0], "y": [":smile:", "\x07"]}, "y")
    for text in ("[bold]a[/x]", "b\\x1b[2J: constant", ":smile:", "\\x07"):
        assert text in shown


def test_the_summary_of_a_wide_table_is_short():
    shown = summary(pl.DataFrame(np.random.default_rng(0).normal(size=(4, 2001))), "column_0")
    assert "Numbers (2,000)" in shown
    assert shown.count("\n") < 6


def test_options_arrive_as_records():
    @click.command()
    @column_options_with_target
    @read_options
    def command(reading, choosing):
        return reading, choosing

    def run(arguments):
        return CliRunner().invoke(command, arguments, standalone_mode=False)

    assert run("--target y --separator tab --no-header --missing -200 --number a").return_value == (
        ReadOptions(separator="\t", header_row=0, missing=("-200",)),
        ColumnOptions(target="y", numbers=("a",)),
    )
    assert isinstance(run("").exception, click.MissingParameter)
    assert "not both" in str(run("--target y --no-header --header-row 2").exception)
