"""scikit-learn's names for the distances that the neighbour search knows."""

from typing import Any

from pared._estimator._checks import check_choice

_ALIASES = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine",
}
METRIC_NAMES = ("minkowski", *_ALIASES)


def search_metric(metric: Any, p: Any) -> str:
    """Return the search's own name for a metric, or raise if it has none."""
    check_choice(metric, "metric", METRIC_NAMES)
    if metric != "minkowski":
        return _ALIASES[metric]
    if p not in (1, 2):
        raise ValueError(f"p must be 1 (Manhattan) or 2 (Euclidean); got {p!r}.")
    return "manhattan" if p == 1 else "euclidean"
