"""What the estimators share of scikit-learn's contract. Saved models never import this."""

from pared._estimator._checks import (
    check_choice,
    check_count,
    check_flag,
    check_jobs,
    check_number,
    random_generator,
)
from pared._estimator._cluster import Held, dask_client, held_by_workers
from pared._estimator._folds import Split, split_rows
from pared._estimator._metrics import METRIC_NAMES, search_metric
from pared._estimator._plain import (
    FLOATS,
    class_codes,
    float_matrix,
    plain_numbers,
    plain_targets,
    validate_columns,
    validate_matrix,
)
from pared._estimator._rows import require_finite, validate_rows
from pared._estimator._transformer import MapTransformer

__all__ = [
    "FLOATS",
    "METRIC_NAMES",
    "Held",
    "MapTransformer",
    "Split",
    "check_choice",
    "check_count",
    "check_flag",
    "check_jobs",
    "check_number",
    "class_codes",
    "dask_client",
    "float_matrix",
    "held_by_workers",
    "plain_numbers",
    "plain_targets",
    "random_generator",
    "require_finite",
    "search_metric",
    "split_rows",
    "validate_columns",
    "validate_matrix",
    "validate_rows",
]
