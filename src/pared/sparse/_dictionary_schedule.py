"""Where dictionary learning starts, which rows it sees, and when it stops."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from pared._numeric import Floats, read_only
from pared._numeric.coding import Rule, squared_lengths
from pared.sparse._dictionary_learner import Learner

# Atoms move in proportion to the penalty, so a small one is reached gradually. The first is this
# share of the penalty that would leave half of the rows with no code.
_OPENING_SHARE = 0.25
_FIRST_ROUND_STEPS = 64
_SETTLING_SHARE = 1 / 8  # The end of each round averages away the noise of its batches.
_MONITORED_BATCHES = 8
_MAX_SPAN = 512  # Beyond it, finding the axes takes about as long as they save.


class Round(NamedTuple):
    """How things stand after a round of steps."""

    objective: float  # Of all rows, as estimated from the monitored ones.
    explained: float  # How far that is below the objective of codes that are all zero.
    gain: float  # How far it fell in this round.

    def has_settled(self, tol: float) -> bool:
        # Under a large penalty most of the objective is out of the atoms' reach. Under none, all
        # that is left of it may be rounding error.
        reachable = min(self.objective + 1e-12 * self.explained, 2 * self.explained)
        return self.gain <= tol * reachable


def first_atoms(
    rows: NDArray[Any], n_atoms: int, positive: bool, rng: np.random.Generator
) -> Floats:
    """Return some rows as unit atoms, with random ones where rows are lacking or zero."""
    atoms = np.zeros((n_atoms, rows.shape[1]))
    drawn = rng.choice(len(rows), min(n_atoms, len(rows)), replace=False)
    atoms[: len(drawn)] = rows[drawn]
    return unit_atoms(atoms, "X", positive, rng)


def unit_atoms(atoms: Floats, name: str, positive: bool, rng: np.random.Generator) -> Floats:
    """Return the atoms at length 1, with random ones for those that are zero."""
    atoms = np.maximum(atoms, 0 if positive else -math.inf, order="C")
    empty = squared_lengths(read_only(atoms, np.float64), name) == 0
    noise = rng.standard_normal((empty.sum(), atoms.shape[1]))
    atoms[empty] = np.abs(noise) if positive else noise
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return atoms


@contextlib.contextmanager
def within_span(learner: Learner, rows: NDArray[Any], positive: bool) -> Iterator[NDArray[Any]]:
    """Yield the rows to train on: a few long ones in the fewest coordinates that hold them.

    Atoms never leave the span of the rows and of the first atoms, unless they must be positive.
    """
    if positive or len(rows) + len(learner.atoms) > min(rows.shape[1] / 2, _MAX_SPAN):
        yield rows
        return
    stacked = np.vstack([rows, learner.atoms]).T
    axes, coordinates = linalg.qr(stacked, overwrite_a=True, mode="economic", check_finite=False)
    learner.turn(axes)
    yield coordinates.T[: len(rows)]
    learner.turn(axes.T)


def rounds(
    learner: Learner,
    rows: NDArray[Any],
    rule: Rule,
    max_passes: int,
    from_scratch: bool,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Iterator[Round]:
    """Train in rounds, each as long as all before it, and judge each on the same rows.

    From one step to the next, noise hides the progress. Over twice the work it does not.
    """
    order, size = rng.permutation(len(rows)), min(learner.batch_rows, len(rows))
    monitored = np.ascontiguousarray(rows[order[: _MONITORED_BATCHES * size]], np.float64)
    weight = len(rows) / len(monitored)
    uncoded = weight * float(np.vdot(monitored, monitored)) / 2
    strongest = np.abs(monitored[:size] @ learner.atoms.T).max(axis=1)
    opening = _OPENING_SHARE * float(np.median(strongest)) if from_scratch else 0.0

    n_steps = math.ceil(max_passes * len(rows) / size)
    # The further the penalty has to fall, the less can be mended once it has.
    round_end = _FIRST_ROUND_STEPS * (2 if rule.alpha < opening / 8 else 1)
    opening_steps, before = 0.75 * min(round_end, n_steps), math.inf
    for step in range(n_steps):
        batch = rows[order[np.arange(step * size, (step + 1) * size) % len(rows)]]
        alpha = max(opening * (1 - step / opening_steps), rule.alpha)
        settling = step >= (1 - _SETTLING_SHARE) * min(round_end, n_steps)
        learner.step(batch, rule._replace(alpha=alpha), n_jobs, len(rows), settling)
        if step + 1 in (round_end, n_steps):
            objective = weight * learner.objective(monitored, rule, n_jobs)
            # A round cut short by the last pass counts as if it had gone on at the same rate.
            doublings = math.log2(2 * (step + 1) / round_end) if before < math.inf else 1.0
            yield Round(objective, uncoded - objective, (before - objective) / doublings)
            round_end, before = 2 * round_end, objective
