"""A saved model on a pandas frame, beside a pipeline that fills, scales, encodes and predicts."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.survey._case import Case
from benchmarks.survey._problems import supervised
from pared.compare import rebuild_model
from pared.table import ColumnOptions, table_from_frame, understand

N_FITTED = 400
SIDES = ["north", "south", "east", "west"]


def jobs(shape, n_worded):
    X, y = supervised((N_FITTED + shape[0], shape[1]), n_classes=2)
    frame = pd.DataFrame(X).add_prefix("x")
    worded, numeric = list(frame)[:n_worded], list(frame)[n_worded:]
    for name in worded:
        frame[name] = pd.qcut(frame[name], len(SIDES), SIDES).astype(str)
    fitted, y, new = frame[:N_FITTED], y[:N_FITTED], frame[N_FITTED:]

    dataset = understand(table_from_frame({**fitted, "y": y}), ColumnOptions(target="y"))
    model = rebuild_model(dataset, method="none", size=1, largest_size=1, n_neighbors=None)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numeric),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), worded),
    )
    pipeline = make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(fitted, y)
    return partial(model.predict, new), partial(pipeline.predict, new)


def mostly_same(ours, theirs):
    """The two scale categories differently, which moves a few rows across the boundary."""
    return np.mean(ours == theirs) >= 0.95


def case(shape, n_worded=0):
    name = "Model.predict {}x{} frame".format(*shape) + f" worded={n_worded}" * bool(n_worded)
    return Case(name, partial(jobs, shape, n_worded), mostly_same)


CASES = [
    case((1, 30)),
    case((1, 30), 10),
    case((150, 3)),
    case((150, 30), 10),
    case((150, 300), 100),
    case((150, 5000)),
    case((100_000, 3)),
    case((100_000, 30)),
    case((100_000, 30), 10),
]
