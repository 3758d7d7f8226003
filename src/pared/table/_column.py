"""What a model file remembers about the user's columns."""

from typing import Literal, TypeAlias

import msgspec

from pared.table._options import DateOrder, Task

Kind: TypeAlias = Literal["number", "category", "date", "time", "distance"]
Label: TypeAlias = str | int | float | bool


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to turn each cell of a column into one number.

    Attributes
    ----------
    kind
        A category becomes its place in `levels`, a date days since 1970, and a time hours.
        A distance is a number that may be neither missing nor negative.
    position, table_width, target_position
        Where the column stood, by which it is found in a file that has no header.
    levels
        The categories. An empty one is what a missing cell means, in a column of ticks.
    missing
        The spellings of a missing cell that the user gave.
    missing_codes
        Numbers, such as -999, that were found to stand for a missing cell.
    separator, decimal
        Those of the file that the column was learned from. They settle what 1,234 means in a file
        with the same separator and no cell that shows its decimal mark.
    code_page
        That file's encoding, if it was not Unicode. A few new rows are too little to guess it from.
    unit
        Text that follows each number, such as "kg".
    percent, largest
        Whether numbers were written as 12%, and the largest in size. They show whether a cell that
        is written the other way is on the same scale.
    """

    name: str
    kind: Kind
    position: int
    table_width: int
    target_position: int | None = None
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    missing_codes: tuple[float, ...] = ()
    separator: str | None = None
    decimal: str | None = None
    code_page: str | None = None
    unit: str = ""
    percent: bool = False
    largest: float = 0.0
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.position < self.table_width or self.position == self.target_position:
            raise ValueError(f"column {self.name!r} has no place in its table")


class Target(msgspec.Struct, frozen=True):
    """The column to predict. A class's code is its place in `classes`, which a number lacks."""

    name: str
    task: Task
    classes: tuple[Label, ...] = ()
