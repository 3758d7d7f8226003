"""The sparse codes of some rows."""

from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Ints, kernel


class Codes(NamedTuple):
    """The three arrays of a CSR matrix, which takes longer to build than a few rows do to code."""

    values: Floats
    atoms: Ints
    starts: Ints

    @classmethod
    def with_room(cls, n_rows: int, per_row: int) -> "Codes":
        room = n_rows * per_row
        return cls(np.empty(room), np.empty(room, np.int64), np.zeros(n_rows + 1, np.int64))

    @classmethod
    def stacked(cls, parts: list["Codes"]) -> "Codes":
        if len(parts) == 1:
            return parts[0]
        values, atoms, starts = zip(*parts, strict=True)
        counts = np.concatenate([[0], *(each[1:] - each[:-1] for each in starts)])
        return cls(np.concatenate(values), np.concatenate(atoms), counts.cumsum())

    def trimmed(self) -> "Codes":
        """Give back the room that was not used."""
        used = self.starts[-1]
        return Codes(self.values[:used].copy(), self.atoms[:used].copy(), self.starts)

    def owners(self) -> Ints:
        """Return the row of each value."""
        return np.repeat(np.arange(len(self.starts) - 1), self.starts[1:] - self.starts[:-1])


@kernel(inline=True)
def empty_size() -> int:
    """Return 0. Numba would compile each callee twice for a variable that began as a literal."""
    return int(np.int64(0))


@kernel(inline=True)
def write_code(
    codes: Codes, row: int, members: Ints, coef: Floats, size: int, scales: Floats
) -> None:
    """Store a row's coefficients on unit atoms as those on the true atoms, in the atoms' order."""
    values, atoms, starts = codes
    for i in range(size):
        # Counting has no branch to mispredict, so for short codes it beats sorting.
        place = starts[row]
        for other in range(size):
            place += members[other] < members[i]
        values[place], atoms[place] = coef[i] * scales[members[i]], members[i]
    starts[row + 1] = starts[row] + size
