"""Columns, encoder, map and learner: the whole way from a user's rows to a prediction."""

import io
import os
import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pared._maps import AnyLearner, AnyMap, ColumnSubset, Record
from pared._numeric import Floats
from pared.model._file import read_record, unpack_record, write_record
from pared.table import Column, Encoder, Target, read_frame


class Model(Record, frozen=True, tag="model"):
    """A fitted model, which needs only the columns that it names.

    Attributes
    ----------
    method
        The name of the method that fitted the map.
    columns
        The user's columns that the model reads, and how it reads each.
    target, learner
        None in a model that only gives coordinates.
    """

    method: str
    columns: tuple[Column, ...]
    encoder: Encoder
    map: AnyMap
    target: Target | None = None
    learner: AnyLearner | None = None

    def __post_init__(self) -> None:
        joints = [
            (len(self.columns), self.encoder.n_inputs),
            (self.encoder.n_outputs, self.map.n_inputs),
            (self.target is None, self.learner is None),
        ]
        if self.learner is not None and self.target is not None:
            joints.append((self.map.n_outputs, self.learner.n_inputs))
            joints.append((len(self.target.classes), self.learner.n_classes))
        if any(given != taken for given, taken in joints):
            raise ValueError("the model's parts do not fit together")

    def predict(self, frame: Any) -> NDArray[Any]:
        """Return a label or a number for each row of a frame, a dict of columns or a list of dicts.

        Columns are found by name. Cells that needed care, such as unseen categories, are
        reported in a warning.
        """
        return self.predictions(self.transform(frame))

    def transform(self, frame: Any) -> Floats:
        """Return the coordinates, (n_rows, n_dimensions), that the learner sees."""
        readout = read_frame(frame, self.columns)
        for note in readout.notes:
            warnings.warn(note, stacklevel=2)
        return self.coordinates(readout.values)

    def coordinates(self, values: Floats) -> Floats:
        """Return the coordinates of rows that `pared.table.read_values` has read."""
        if len(values) == 0:
            return np.empty((0, self.map.n_outputs))
        encoded = self.encoder(values)
        return encoded if self._keeps_encoding else self.map(encoded)

    def predictions(self, coordinates: Floats) -> NDArray[Any]:
        """Return the label or the number that the learner gives each row of coordinates."""
        if self.learner is None or self.target is None:
            raise ValueError("This model was fitted without a target. Use transform instead.")
        return self.labels(self.learner.predict(coordinates) if len(coordinates) else [])

    def labels(self, answers: Any) -> NDArray[Any]:
        """Return a learner's answers as the user wrote them: labels in place of class codes."""
        if self.target and self.target.classes:
            answers = np.array(self.target.classes).take(answers)
        return np.asarray(answers)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, atomically."""
        write_record(self, path)

    @cached_property
    def _keeps_encoding(self) -> bool:
        """A selector's model reads only its own columns, so that its map would just copy them."""
        return isinstance(self.map, ColumnSubset) and np.array_equal(
            self.map.columns, np.arange(self.map.n_inputs)
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It holds only numbers and text, so loading it runs no code.

    Raises
    ------
    ModelError
        If the file is missing, damaged, too large or from a newer pared.
    """
    return read_record(path, Model)


def loads(data: bytes, name: str = "The model file") -> Model:
    """Read a model file's bytes, as `load` reads the file. `name` is what errors call it."""
    return unpack_record(io.BytesIO(data), name, Model)
