"""From one number for each of the user's columns to a matrix in which distance makes sense."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pared._maps import Record
from pared._numeric import Floats, Ints, kernel, map_blocks, require_memory
from pared.table._scales import MISSING, NOTHING, NUMBER, fit_categories, fit_numbers

_BLOCK_CELLS = 2**18


class Encoder(Record, frozen=True, tag="encoder"):
    """Fills, scales and one-hot encodes columns, as learned from training rows alone.

    A number is standardised. A category is one-hot encoded, with one scale for all its levels: it
    has at most the variance of a number, and two rows that differ in it are at most 2 apart, so
    that a rare level is not blown up. Two levels take one column.

    Where cells are often missing, that may mean something ("no garage"), so missing is a level of
    its own, or a 0/1 column beside the number. Any other missing cell, and a category that is
    unseen or not among the commonest 32, gets the mean, which is 0.

    Attributes
    ----------
    sources : (n_outputs,)
        The user's column behind each encoded column, ascending.

    Examples
    --------
    >>> values = np.array([[1.0, 0], [3.0, 1]])
    >>> Encoder.fit(values, [False, True])(np.array([[5.0, 0], [np.nan, 7]]))
    array([[3., 1.],
           [0., 0.]])
    """

    sources: Ints
    shown: Ints  # (n_outputs,) A category's code, MISSING or NUMBER.
    centers: Floats  # (n_outputs,)
    scales: Floats  # (n_outputs,) Factors, which are 0 for a constant.
    implied: Ints  # (n_inputs,) The second of two levels, which has no column, or NOTHING.

    def __post_init__(self) -> None:
        self.check_array("sources", np.int64, None)
        self.check_array("implied", np.int64, None)
        self.check_array("shown", np.int64, self.n_outputs)
        self.check_array("centers", np.float64, self.n_outputs)
        self.check_array("scales", np.float64, self.n_outputs)
        self.check_indices("sources", self.n_inputs)
        if (np.diff(self.sources) < 0).any() or (np.diff(self._bounds) == 0).any():
            raise ValueError("Encoder.sources does not list every input in order")

    @classmethod
    def fit(cls, values: Floats, categorical: ArrayLike) -> Self:
        """Learn from training rows, (n_rows, n_inputs), with categories as codes from 0."""
        values, categorical = _prepared(values), np.asarray(categorical, dtype=np.bool_)
        implied = np.full(values.shape[1], NOTHING)
        parts = fit_numbers(values, ~categorical)
        if categorical.any():
            levels, implied[categorical] = fit_categories(values, np.flatnonzero(categorical))
            parts.append(levels)
        sources, shown, centers, scales = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(sources, kind="stable")
        return cls(sources[order], shown[order], centers[order], scales[order], implied)

    @classmethod
    def identity(cls, n_inputs: int) -> Self:
        """Return the encoder that leaves numbers as they are."""
        shown, implied = np.full(n_inputs, NUMBER), np.full(n_inputs, NOTHING)
        return cls(np.arange(n_inputs), shown, np.zeros(n_inputs), np.ones(n_inputs), implied)

    @property
    def n_inputs(self) -> int:
        return len(self.implied)

    @property
    def n_outputs(self) -> int:
        return len(self.sources)

    def __call__(self, values: Floats) -> Floats:
        """Return the encoded rows, (n_rows, n_outputs), of values, (n_rows, n_inputs)."""
        values = _prepared(values)
        if values.shape[1:] != (self.n_inputs,):
            raise ValueError(f"Expected rows of {self.n_inputs} values, not shape {values.shape}.")
        shape = len(values), self.n_outputs
        require_memory(8 * shape[0] * shape[1], "Encoding the table", "Use fewer rows or columns.")
        encoded = np.empty(shape)
        fields = self._bounds, self.shown, self.centers, self.scales, self.implied

        def encode(start: int, stop: int) -> None:
            _encode(values[start:stop], *fields, encoded[start:stop])

        map_blocks(encode, len(values), _BLOCK_CELLS // max(1, self.n_outputs) + 1)
        return encoded

    def subset(self, columns: ArrayLike) -> Self:
        """Return the encoder of just these inputs, given in ascending order."""
        columns = np.asarray(columns, dtype=np.int64)
        if (np.diff(columns) <= 0).any():
            raise ValueError("The columns of a subset must be in ascending order.")
        kept = np.isin(self.sources, columns)
        sources = np.searchsorted(columns, self.sources[kept])
        return type(self)(
            sources, self.shown[kept], self.centers[kept], self.scales[kept], self.implied[columns]
        )

    @cached_property
    def _bounds(self) -> Ints:
        return np.searchsorted(self.sources, np.arange(self.n_inputs + 1))


def _prepared(values: Floats) -> Floats:
    return np.require(values, np.float64, ["C", "W"])  # One signature for the kernels.


@kernel
def _encode(
    values: Floats,
    bounds: Ints,
    shown: Ints,
    centers: Floats,
    scales: Floats,
    implied: Ints,
    encoded: Floats,
) -> None:
    for i in range(values.shape[0]):
        for column in range(values.shape[1]):
            # Unsigned indices skip the test for negative ones, which halves the time.
            first, stop = np.uint64(bounds[column]), np.uint64(bounds[column + 1])
            value = values[i, column]
            absent = np.isnan(value)
            if shown[first] == NUMBER:
                encoded[i, first] = 0.0 if absent else (value - centers[first]) * scales[first]
                for j in range(first + np.uint64(1), stop):
                    encoded[i, j] = (absent - centers[j]) * scales[j]
                continue
            code = MISSING if absent else value
            known = code == implied[column]
            for j in range(first, stop):
                known |= code == shown[j]
            for j in range(first, stop):
                encoded[i, j] = ((code == shown[j]) - centers[j]) * scales[j] if known else 0.0
