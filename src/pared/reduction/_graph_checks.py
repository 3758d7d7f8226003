"""The checks of parameters that Isomap and LLE share."""

from typing import Any

from pared._estimator import check_count


def check_below_rows(value: Any, name: str, n_rows: int) -> int:
    """Return a number of neighbours or of axes, or raise unless there are more rows than that."""
    count = check_count(value, name)
    if count >= n_rows:
        raise ValueError(
            f"{name} = {count} must be less than the number of rows, n_samples = {n_rows}. "
            "Ask for fewer, or fit on more rows."
        )
    return count
