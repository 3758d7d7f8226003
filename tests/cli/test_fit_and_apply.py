import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pared.model import load
from tests.tables import planted

FIT = ("fit", "table.csv", "--target", "OUTCOME", "--methods", "none,relieff", "--effort", "quick")
APPLY = ("apply", "pared-out/model.pared")


def csv_of(result):
    return pl.read_csv(io.StringIO(result.stdout))


@pytest.fixture
def fitted(pared):
    planted().write_csv("table.csv")
    return pared(*FIT)


def test_fit_writes_the_result_and_prints_the_answer(fitted):
    result = json.loads(Path("pared-out/result.json").read_text())
    assert (result["task"], result["rows"]) == ("classification", 150)
    assert result["winner"]["columns"] == result["ranking"][:2]
    assert (
        f"2 of 8 columns predict outcome with balanced accuracy {result['score']:.3f}"
        in fitted.stdout
    )
    assert "150 rows, 9 columns" in fitted.stderr
    assert "150 rows, 9 columns" not in fitted.stdout


def test_apply_answers_in_input_order_from_the_needed_columns_alone(pared, fitted):
    fresh = planted(seed=1)
    fresh.select("shade", "signal").write_csv("fresh.csv", separator=";", decimal_comma=True)
    answers = csv_of(pared(*APPLY, "fresh.csv", "--coordinates"))
    model = load("pared-out/model.pared")
    assert answers["prediction"].to_list() == model.predict(fresh).tolist()
    np.testing.assert_array_equal(answers.drop("prediction"), model.transform(fresh))
    assert (answers["prediction"] == fresh["outcome"]).mean() > 0.9


def test_apply_streams_many_batches_and_sums_their_notes(pared, fitted):
    rows = pl.DataFrame(
        {"signal": [9.0, -9.0, 9.0] * 400_000, "shade": ["red", "red", "tan"] * 400_000}
    )
    rows.write_csv("long.csv")
    result = pared(*APPLY, "long.csv", "--out", "answers.csv")
    assert pl.read_csv("answers.csv")["prediction"].to_list() == ["high", "low", "high"] * 400_000
    assert "400,000 cells with an unseen category" in result.stderr


def test_apply_reads_a_folder_of_parquet_parts_in_order(pared, fitted):
    for place, part in enumerate(planted().iter_slices(13)):
        part.write_parquet(f"parts/part.{place}.parquet", mkdir=True)
    planted().write_parquet("whole.parquet")
    answers = csv_of(pared(*APPLY, "parts", "--coordinates"))
    assert answers.equals(csv_of(pared(*APPLY, "whole.parquet", "--coordinates")))
    assert len(answers) == 150


def test_output_is_not_replaced_without_force(pared, fitted):
    Path("pared-out/model.pared").write_text("mine")
    assert "--force" in pared(*FIT, status=2).stderr
    assert Path("pared-out/model.pared").read_text() == "mine"
    pared(*FIT, "--force")
    Path("answers.csv").write_text("mine")
    assert "--force" in pared(*APPLY, "table.csv", "--out", "answers.csv", status=2).stderr
    assert (
        "also an input"
        in pared(*APPLY, "table.csv", "--out", "table.csv", "--force", status=2).stderr
    )
    assert Path("answers.csv").read_text() == "mine"


def test_a_bad_cell_leaves_the_old_answers(pared, fitted):
    Path("bad.csv").write_text("signal,shade\n1.5,red\nlots,red\n")
    Path("answers.csv").write_text("old")
    result = pared(*APPLY, "bad.csv", "--out", "answers.csv", "--force", status=2)
    assert all(part in result.stderr for part in ("line 3", "signal", "lots"))
    assert Path("answers.csv").read_text() == "old"


def test_labels_and_names_stay_text(pared):
    frame = planted().with_columns(pl.col("outcome").replace({"high": "=1+1", "low": "@cmd"}))
    frame.rename({"signal": "[red]\x1b[2Jx"}).write_csv("table.csv")
    assert "[red]\\x1b[2Jx" in pared(*FIT).stdout
    assert set(csv_of(pared(*APPLY, "table.csv"))["prediction"]) == {"'=1+1", "'@cmd"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("fit", "nowhere.csv", "--target", "y"), "nowhere.csv"),
        (("fit", "table.csv"), "--target"),
        (("fit", "table.csv", "--target", "outcom"), "outcome"),
        (("fit", "empty.csv", "--target", "y"), "empty.csv"),
        (("fit", "one-class.csv", "--target", "outcome"), "high"),
        (("fit", "table.csv", "--target", "outcome", "--methods", "magic"), "relieff"),
        (("fit", "table.csv", "--target", "outcome", "--out", "table.csv"), "not a folder"),
        (("apply", "nowhere.pared", "table.csv"), "nowhere.pared"),
        (("apply", "table.csv", "table.csv"), "not a pared model"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(pared, arguments, expected):
    planted().write_csv("table.csv")
    planted().filter(outcome="high").write_csv("one-class.csv")
    Path("empty.csv").touch()
    result = pared(*arguments, status=2)
    assert result.stderr.count("Error:") == 1
    assert expected in result.stderr.split("Error:")[1]
    assert not result.stdout
    assert not Path("pared-out").exists()


def test_the_demo_runs_the_main_job(pared):
    pared("demo", "--out", "here")
    assert json.loads(Path("here/result.json").read_text())["score"] > 0.93
    assert len(csv_of(pared("apply", "here/model.pared", "here/breast-cancer.csv"))) == 569


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pared", "fit", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "polars", "rich", "sklearn", "numba"}
