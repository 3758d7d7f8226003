import io
import json
from pathlib import Path

import polars as pl
import pytest

# The target, the task, the rows in the file and those with a target, and a score to beat.
TABLES = {
    "AirQualityUCI.csv": ("C6H6(GT)", "regression", 9357, 8991, 0.98),
    "AmesHousing.csv": ("SalePrice", "regression", 2930, 2930, 0.8),
    "ENB2012_data.xlsx": ("Y1", "regression", 768, 768, 0.95),
    "cpu.with.vendor.arff": ("class", "regression", 209, 209, 0.7),
    "penguins-raw.csv": ("Species", "classification", 344, 344, 0.95),
    "penguins.csv": ("species", "classification", 344, 344, 0.95),
    "soybean.arff": ("class", "classification", 683, 683, 0.88),
    "winequality-red.csv": ("quality", "classification", 1599, 1599, 0.25),
    # Seventeen rows are too few to promise any score.
    "watermelon2_0_Ch.txt": ("好瓜", "classification", 17, 17, 0),
    "watermelon2_0a_Ch.txt": ("好瓜", "classification", 17, 17, 0),
    "watermelon3_0_Ch.csv": ("好瓜", "classification", 17, 17, 0),
    "watermelon3_0_gbk.csv": ("好瓜", "classification", 17, 17, 0),
}


@pytest.mark.parametrize("name", TABLES)
def test_fit_and_then_apply(pared, outside_data, name):
    target, task, n_rows, n_with_target, floor = TABLES[name]
    table = outside_data / "tables" / name
    pared("fit", table, "--target", target, "--effort", "quick")
    answers = pl.read_csv(io.StringIO(pared("apply", "pared-out/model.pared", table).stdout))

    result = json.loads(Path("pared-out/result.json").read_text(encoding="utf-8"))
    assert (result["task"], result["rows"], len(answers)) == (task, n_with_target, n_rows)
    assert result["score"] > floor
    assert not {"Order", "PID", "编号", "Individual ID"} & set(result["ranking"])
    assert not [each for each in result["candidates"] if "failed" in each.get("skipped", "")]
    assert answers["prediction"].null_count() == 0
