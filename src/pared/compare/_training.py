"""The rows that one fit may learn from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pared._errors import InputError
from pared._numeric import Floats, Ints
from pared.compare._folds import NO_FOLD, Folds, deal
from pared.selection import ReliefF
from pared.table import Dataset, Encoder


@dataclass(frozen=True)
class Training:
    """Some rows of a data set, with an encoder that has seen no others.

    The rows are shuffled. Neighbours that tie are taken in order, and a table that is sorted by
    its target would otherwise always give them the first class.
    """

    dataset: Dataset
    folds: Folds
    rows: Ints
    encoder: Encoder
    seed: int
    whole: "Training | None" = None  # What these rows are a sample of.

    @classmethod
    def of(cls, dataset: Dataset, folds: Folds, rows: Ints, seed: int) -> Self:
        encoder = Encoder.fit(dataset.values[rows], dataset.categorical)
        return cls(dataset, folds, rows, encoder, seed)

    @classmethod
    def of_all_rows(cls, dataset: Dataset, seed: int) -> Self:
        if dataset.target is None:
            raise InputError("Fitting a model takes a target. Name one.")
        folds = deal(dataset, seed)
        return cls.of(dataset, folds, folds.rows, seed)

    def sample(self, n_rows: int) -> Self:
        if n_rows >= len(self.rows):
            return self
        return replace(self, rows=self.dataset.sample_rows(self.rows, n_rows), whole=self)

    def inner_splits(self) -> list[tuple[Ints, Ints]]:
        """Return a cross-validation within these rows, which keeps groups and copies together."""
        folds = self.folds.fold_of_row[self.rows]
        dealt = np.flatnonzero(folds != NO_FOLD)
        if len(np.unique(folds[dealt])) < 2:
            dealt, folds = np.arange(len(folds)), np.arange(len(folds)) % 2
        folds = folds[dealt]
        return [(dealt[folds != fold], dealt[folds == fold]) for fold in np.unique(folds)]

    @property
    def values(self) -> Floats:
        """One number for each of the user's columns: categories as codes, missing cells as NaN."""
        return self.dataset.values[self.rows]

    @cached_property
    def encoded(self) -> Floats:
        return self.encoder(self.values)

    @cached_property
    def relief_weights(self) -> Floats:
        """One for each of the user's columns. Several methods start from them."""
        relief = ReliefF(categorical_features=self.dataset.categorical, task=self.task)
        return np.asarray(relief.fit(self.values, self.y).feature_importances_)

    @property
    def y(self) -> NDArray[Any]:
        return self.dataset.y[self.rows]

    @property
    def n_classes(self) -> int:
        return self.dataset.n_classes

    @property
    def task(self) -> str:
        return "classification" if self.n_classes else "regression"
