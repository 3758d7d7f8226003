"""How much work a table gets. It follows from the table's size, never from the clock."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pared._errors import InputError
from pared.compare._method import Method, RankedColumns, Reduction, Shape
from pared.compare._training import Training

MIN_SAMPLE_ROWS = 200
# A method is skipped if even its smallest sample costs so many times its share.
_MOST_OVERRUN = 6
_EVERY_SIZE_UP_TO = 6
_LEARNER_CELLS_PER_COMPARED = 6


@dataclass(frozen=True)
class Effort:
    nested_rows: int  # Up to this size, every fold takes a turn at scoring the choice.
    compared_rows: int  # A larger table is compared on a sample.
    compared_cells: int  # Likewise.
    method_seconds: float  # Of estimated cost, for all of one method's folds together.
    size_step: float  # The ratio between the sizes tried.

    def learner_rows(self, n_encoded: int) -> int:
        """Return the most rows for a model's learner, whose fit holds several copies of them."""
        return _LEARNER_CELLS_PER_COMPARED * max(
            self.compared_cells // n_encoded, 5 * MIN_SAMPLE_ROWS
        )

    def sample_size(self, n_encoded: int) -> int:
        return max(min(self.compared_rows, self.compared_cells // n_encoded), 5 * MIN_SAMPLE_ROWS)


EFFORTS = {
    "quick": Effort(500, 5_000, 2_000_000, method_seconds=0.8, size_step=2),
    "normal": Effort(3_000, 20_000, 10_000_000, method_seconds=2, size_step=1.5),
    "thorough": Effort(20_000, 100_000, 100_000_000, method_seconds=60, size_step=1.25),
}


def effort_named(name: str) -> Effort:
    if name not in EFFORTS:
        raise InputError(f"There is no effort {name!r}. Choose from {', '.join(EFFORTS)}.")
    return EFFORTS[name]


@dataclass(frozen=True)
class Plan:
    """How one method will be tried."""

    method: Method
    sizes: tuple[int, ...]
    max_rows: int

    @property
    def name(self) -> str:
        return self.method.name

    def fit(self, training: Training) -> Reduction:
        """Fit the method, unless these rows all share one target and there is nothing to learn."""
        if np.ptp(training.y) == 0:
            return RankedColumns(np.arange(training.encoder.n_inputs))
        return self.method.fit(training.sample(self.max_rows), self.sizes[-1])


@dataclass(frozen=True)
class Skip:
    method: Method
    reason: str

    @classmethod
    def after(cls, error: Exception, method: Method) -> Self:
        return cls(method, f"it failed: {str(error) or type(error).__name__}")


def plan_method(method: Method, shape: Shape, seconds: float, size_step: float) -> Plan | Skip:
    """Choose a method's sizes and the rows that it can afford, or say why it cannot run."""
    if method.needs_classes and not shape.classes:
        return Skip(method, "it learns from classes, and the target is a number")
    if method.cost(replace(shape, rows=min(shape.rows, MIN_SAMPLE_ROWS))) > _MOST_OVERRUN * seconds:
        return Skip(method, "it is too costly for a table of this size; a higher --effort may do")
    shape = replace(shape, rows=affordable_rows(method, shape, seconds))
    largest = method.largest_size(shape)
    if largest < 1:
        return Skip(method, "the table is too small for it")
    return Plan(method, _ladder(largest, size_step) if method.nested else (largest,), shape.rows)


def affordable_rows(method: Method, shape: Shape, seconds: float) -> int:
    """Return the most rows that a fit can afford."""
    # Where even the fewest are dear, the cost lies elsewhere, and giving up rows would not help.
    seconds = max(seconds, 1.5 * method.cost(replace(shape, rows=MIN_SAMPLE_ROWS)))
    rows = shape.rows
    while rows > MIN_SAMPLE_ROWS and method.cost(replace(shape, rows=rows)) > seconds:
        rows = max(MIN_SAMPLE_ROWS, int(rows * 0.9))
    return rows


def _ladder(largest: int, step: float) -> tuple[int, ...]:
    """Return sizes from 1 to `largest`: every small one, then each about `step` times the last."""
    sizes = list(range(1, min(largest, _EVERY_SIZE_UP_TO) + 1))
    while sizes[-1] < largest:
        sizes.append(min(largest, round(sizes[-1] * step)))
    return tuple(sizes)
