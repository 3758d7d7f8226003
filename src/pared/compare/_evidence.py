"""What a report shows beyond the result. It holds clock readings, so `result.json` omits it."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from pared._numeric import Floats, Ints


@dataclass(frozen=True, eq=False)
class Evidence:
    """How a comparison went. Rows are positions in `Dataset.values` and `Dataset.y`.

    Attributes
    ----------
    seconds
        For each method that ran, the time of its fits and their scoring, summed over threads.
    estimated_seconds
        What the plan expected of the same work.
    chosen_share
        For every column, the share of folds in which `Result.ranked_by` had it among its first
        `chosen_size`.
    chosen_size
        The winner's number of columns if it is a selector, and otherwise at most 10.
    scored_rows, predicted : (n_scored,)
        The rows behind `Result.score`, and the class code or number predicted for each.
    maps
        For each method that made two coordinates or more, the first two of `map_rows`,
        (n_mapped, 2). They come from one fold's fit.
    map_rows : (n_mapped,)
        A sample of at most 1,000 rows.
    """

    seconds: dict[str, float]
    estimated_seconds: dict[str, float]
    chosen_share: dict[str, float]
    chosen_size: int
    scored_rows: Ints
    predicted: NDArray[Any]
    maps: dict[str, Floats]
    map_rows: Ints
