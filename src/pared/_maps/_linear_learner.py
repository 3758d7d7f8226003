"""A fitted ridge or logistic model."""

import numpy as np

from pared._maps._linear import LinearMap
from pared._maps._record import Record
from pared._numeric import Floats, Ints


class LinearLearner(Record, frozen=True, tag="linear-learner"):
    """Predicts a number, or the class with the highest score."""

    scores: LinearMap
    intercepts: Floats  # One for a number, else one for each class.
    n_classes: int  # 0 for a number.

    def __post_init__(self) -> None:
        self.check_array("intercepts", np.float64, self.scores.n_outputs)
        self.check_array("intercepts", np.float64, max(self.n_classes, 1))

    @property
    def n_inputs(self) -> int:
        return self.scores.n_inputs

    def predict(self, rows: Floats) -> Floats | Ints:
        """Return a number or a class code for each row."""
        scores: Floats = self.scores(rows)
        if self.n_classes == 2:  # NumPy is slow along rows as short as these.
            first, second = np.add(scores.T, self.intercepts[:, None], order="C")
            return np.asarray(second > first, dtype=np.int64)
        scores += self.intercepts
        return scores.argmax(axis=1) if self.n_classes else scores[:, 0]
