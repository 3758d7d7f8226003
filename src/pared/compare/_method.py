"""What the catalogue says of a method, and what fitting one gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from pared._maps import AnyMap, ColumnSubset, GeodesicMap, OrderedMap
from pared._numeric import Floats, Ints
from pared.compare._training import Training
from pared.table import Encoder


@dataclass(frozen=True)
class Shape:
    """What a method's cost and sizes depend on."""

    rows: int  # That it is fitted on.
    mapped_rows: int  # That its map is then applied to.
    columns: int  # The user's.
    encoded: int
    classes: int  # 0 for a number.

    @property
    def rank(self) -> int:
        return min(self.rows, self.encoded)

    @property
    def cells(self) -> int:
        return self.rows * self.encoded

    @property
    def mapped_cells(self) -> int:
        return self.mapped_rows * self.encoded

    @property
    def pairs(self) -> int:
        """Of a fitted row with a row that is fitted or mapped."""
        return self.rows * (self.rows + self.mapped_rows)


@dataclass(frozen=True)
class RankedColumns:
    """The user's columns, best first. Size k keeps the first k of them, or all that there are."""

    order: Ints
    weights: Floats | None = None  # In the same order.

    def columns(self, encoder: Encoder, size: int) -> Ints:
        return np.sort(self.order[:size])

    def dimensions(self, size: int) -> int:
        return min(size, len(self.order))

    def width(self, encoder: Encoder, size: int) -> int:
        """Return the number of coordinates, in which a category counts for all its levels."""
        return int(np.bincount(encoder.sources)[self.order[:size]].sum())

    def map(self, encoder: Encoder, size: int) -> AnyMap:
        """Return the map from the encoding of `columns` alone."""
        n_encoded = self.width(encoder, size)
        return ColumnSubset(n_encoded, np.arange(n_encoded))

    def coordinates(self, encoder: Encoder, encoded: Floats, size: int) -> Floats:
        """Return the coordinates of encoded rows, of which each smaller size takes the first."""
        places = np.full(encoder.n_inputs, size)
        places[self.order[:size]] = np.arange(self.dimensions(size))
        best_first = np.argsort(places[encoder.sources], kind="stable")
        return encoded.take(best_first[: self.width(encoder, size)], axis=1)


@dataclass(frozen=True)
class RankedAxes:
    """A map of all columns whose best coordinates come first. Size k keeps the first k."""

    widest: OrderedMap

    def columns(self, encoder: Encoder, size: int) -> Ints:
        return np.arange(encoder.n_inputs)

    def dimensions(self, size: int) -> int:
        return min(size, self.widest.n_outputs)

    def width(self, encoder: Encoder, size: int) -> int:
        return self.dimensions(size)

    def map(self, encoder: Encoder, size: int) -> AnyMap:
        whole = size >= self.widest.n_outputs
        return cast(AnyMap, self.widest if whole else self.widest.leading(size))

    def coordinates(self, encoder: Encoder, encoded: Floats, size: int) -> Floats:
        return self.widest(encoded)[:, :size]

    @property
    def n_landmarks(self) -> int | None:
        if isinstance(self.widest, GeodesicMap) and self.widest.graph.landmarks is not None:
            return self.widest.graph.n_landmarks
        return None


Reduction = RankedColumns | RankedAxes


@dataclass(frozen=True)
class Method:
    """An entry of the catalogue.

    Attributes
    ----------
    fit
        Fits on some rows, once, for every size up to the one given.
    largest_size
        The most columns or coordinates worth trying. Below 1, the method has nothing to offer.
    cost
        An estimate of the seconds, on one core, to fit once and map the rows. It decides whether
        the method gets all rows, a sample or none; no clock is read, so that results repeat.
    nested
        Whether the start of a result is a result too. If not, only the largest size is tried.
    keeps_columns
        Whether its size counts the user's columns, and not new coordinates.
    """

    name: str
    fit: Callable[[Training, int], Reduction]
    largest_size: Callable[[Shape], int]
    cost: Callable[[Shape], float]
    nested: bool = True
    keeps_columns: bool = False
    needs_classes: bool = False

    @property
    def ranks_columns(self) -> bool:
        return self.keeps_columns and self.nested
