"""What the estimators share of scikit-learn's contract. Saved models never import this."""

from pared._estimator._checks import check_choice, check_count, check_number, random_generator
from pared._estimator._metrics import METRIC_NAMES, search_metric
from pared._estimator._transformer import MapTransformer

__all__ = [
    "METRIC_NAMES",
    "MapTransformer",
    "check_choice",
    "check_count",
    "check_number",
    "random_generator",
    "search_metric",
]
