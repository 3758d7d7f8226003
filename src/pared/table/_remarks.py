"""Counting the cells that needed care, over any number of batches."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

from pared.table._wording import counted, listed, quoted

_MAX_NOTES = 10


@dataclass
class Remarks:
    """What was met while reading values. Add those of several batches with `+`."""

    n_rows: int = 0
    empty: Counter[str] = field(default_factory=Counter)
    infinite: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # An unseen category, by column.
    on_reading: tuple[str, ...] = ()

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.n_rows + other.n_rows,
            self.empty + other.empty,
            self.infinite + other.infinite,
            self.unseen + other.unseen,
            other.examples | self.examples,
            tuple(dict.fromkeys(self.on_reading + other.on_reading))[:_MAX_NOTES],
        )

    @property
    def notes(self) -> list[str]:
        """The same, as sentences."""
        notes = list(self.on_reading)
        for name, count in self.unseen.most_common(_MAX_NOTES):
            notes.append(
                f"Column {quoted(name)} has {counted(count, 'cell')} with an unseen category, such "
                f"as {quoted(self.examples[name])}. Each was read as an average cell."
            )
        if len(self.unseen) > _MAX_NOTES:
            notes.append(f"{len(self.unseen):,} columns in all have unseen categories.")
        if self.infinite:
            notes.append(
                f"Infinity was read as missing in {counted(self.infinite.total(), 'cell')} of "
                f"{listed(list(self.infinite))}."
            )
        empty = [name for name, count in self.empty.items() if count == self.n_rows > 1]
        if empty:
            notes.append(f"Every cell of {listed(empty)} is missing, and was filled in.")
        return notes
