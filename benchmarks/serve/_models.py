"""Each model twice, with the same answers: as a scikit-learn pipeline, and as pared's."""

from typing import NamedTuple

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pared._maps import LinearLearner, LinearMap, NeighborsLearner
from pared.model import Model
from pared.table import ColumnOptions, Encoder, table_from_frame, understand

DESCRIPTIONS = {
    "neighbors": "569×30 numbers, 8 principal axes, 5 neighbours",
    "mixed": "5,000 rows of 6 numbers and 2 categories, 8 axes, 5 neighbours",
    "linear": "569×30 numbers, 8 principal axes, logistic",
}
LEVELS = {"region": ["east", "north", "south", "west"], "plan": ["free", "pro", "team"]}


class Twins(NamedTuple):
    pipeline: object
    model: Model
    queries: list[dict]


def mixed_columns(n_rows, seed):
    random = np.random.default_rng(seed)
    numbers = {f"amount {j}": random.normal(size=n_rows).round(4) for j in range(6)}
    return numbers | {name: random.choice(levels, n_rows) for name, levels in LEVELS.items()}


def rows_of(columns):
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def fit_twins(name):
    columns, labels, queries = _mixed_table() if name == "mixed" else _cancer_table()
    frame = {key: column.tolist() for key, column in (columns | {"label": labels}).items()}
    dataset = understand(table_from_frame(frame), ColumnOptions(target="label"))
    encoder = Encoder.fit(dataset.values, dataset.categorical)
    pca = PCA(8, svd_solver="full")
    classifier = (
        LogisticRegression() if name == "linear" else KNeighborsClassifier(5, weights="distance")
    )
    scaler = _mixed_scaler(encoder) if name == "mixed" else StandardScaler()
    cells = [list(row.values()) for row in rows_of(columns)]
    pipeline = make_pipeline(scaler, pca, classifier)
    pipeline.fit(np.array(cells, object if name == "mixed" else float), labels)

    encoded = encoder(dataset.values)
    reduce = LinearMap(encoded.mean(axis=0), np.ascontiguousarray(pca.components_))
    if name == "linear":
        scores = LinearMap(np.zeros(8), np.vstack([np.zeros(8), classifier.coef_]))
        learner = LinearLearner(scores, np.append(0, classifier.intercept_), 2)
    else:
        learner = NeighborsLearner(reduce(encoded), dataset.y, 2, 5, "distance")
    model = Model("pca", dataset.columns, encoder, reduce, dataset.target, learner)
    return Twins(pipeline, model, rows_of(queries))


def _cancer_table():
    cancer = load_breast_cancer()
    noise = np.random.default_rng(0).normal(1, 0.05, (200, 30))
    names, queries = cancer.feature_names.tolist(), (cancer.data[:200] * noise).round(5)
    columns = dict(zip(names, cancer.data.T, strict=True))
    return columns, cancer.target_names[cancer.target], dict(zip(names, queries.T, strict=True))


def _mixed_table():
    columns = mixed_columns(5000, seed=0)
    stays = columns["amount 0"] + (columns["plan"] == "pro") > columns["amount 1"]
    return columns, np.where(stays, "stays", "leaves"), mixed_columns(200, seed=1)


def _mixed_scaler(encoder):
    """pared gives each category one scale for all its levels."""
    places = dict(enumerate(LEVELS, start=6))
    steps = [(name, OneHotEncoder(sparse_output=False), [at]) for at, name in places.items()]
    scales = {name: encoder.scales[encoder.sources == at][0] for at, name in places.items()}
    numbers = "numbers", StandardScaler(), slice(6)
    return ColumnTransformer([numbers, *steps], transformer_weights=scales)
