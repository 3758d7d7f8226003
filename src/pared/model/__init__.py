"""A fitted model and its file. Loading and applying one needs no scikit-learn."""

from pared.model._file import ModelError
from pared.model._model import Model, load, loads

__all__ = ["Model", "ModelError", "load", "loads"]
