"""`_1`, `_2`, ...: the arguments that a bind is still to be given."""

from dataclasses import dataclass

MAX_NUMBER = 255


@dataclass(frozen=True)
class Placeholder:
    """The argument at a position, counted from 1. `_1` to `_10` are ready made.

    Examples
    --------
    >>> Placeholder(11)
    _11
    """

    number: int

    def __post_init__(self) -> None:
        if type(self.number) is not int or not 1 <= self.number <= MAX_NUMBER:
            raise ValueError(f"placeholders count from 1 to {MAX_NUMBER}, not {self.number!r}")

    def __repr__(self) -> str:
        return f"_{self.number}"


_1, _2, _3, _4, _5, _6, _7, _8, _9, _10 = map(Placeholder, range(1, 11))
