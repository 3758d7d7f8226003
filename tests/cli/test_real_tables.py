import io
import json
from pathlib import Path

import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from pared.compare._folds import deal
from pared.table import ColumnOptions, read_table, understand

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


def usual_scores(dataset, scheme):
    """Score scaled kNN and a linear model of all columns, on the rows that scored the winner."""
    folds = deal(dataset, seed=0).fold_of_row
    scored = (folds == folds.max()) | (scheme == "nested")
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ~dataset.categorical),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), dataset.categorical),
    )
    metric, *learners = (
        (balanced_accuracy_score, KNeighborsClassifier(), LogisticRegression(max_iter=1000))
        if dataset.n_classes
        else (r2_score, KNeighborsRegressor(), Ridge())
    )
    for learner in learners:
        model = make_pipeline(encoder, learner)
        predicted = cross_val_predict(model, dataset.values, dataset.y, cv=PredefinedSplit(folds))
        yield metric(dataset.y[scored], predicted[scored])


@pytest.mark.parametrize("name", TABLES)
def test_the_winner_is_no_worse_than_the_usual_models_and_applies(pared, outside_data, name):
    target, task, n_rows, n_with_target, floor = TABLES[name]
    table = outside_data / "tables" / name
    pared("fit", table, "--target", target, "--effort", "normal" if n_rows < 500 else "quick")
    answers = pl.read_csv(io.StringIO(pared("apply", "pared-out/model.pared", table).stdout))

    result = json.loads(Path("pared-out/result.json").read_text(encoding="utf-8"))
    assert (result["task"], result["rows"], len(answers)) == (task, n_with_target, n_rows)
    assert result["score"] > floor
    dataset = understand(read_table(table), ColumnOptions(target=target))
    with threadpool_limits(1):  # On a busy machine, scikit-learn's threads wait on each other.
        usual = max(usual_scores(dataset, result["validation"]["scheme"]))
    assert result["score"] + result["score_error"] >= usual
    assert not {"Order", "PID", "编号", "Individual ID"} & set(result["ranking"])
    assert not [each for each in result["candidates"] if "failed" in each.get("skipped", "")]
    assert answers["prediction"].null_count() == 0
