"""The base of everything fitted."""

from typing import Any, Protocol, Self

import msgspec
import numpy as np
from numpy.typing import NDArray


class Record(msgspec.Struct, frozen=True, eq=False, dict=True, tag_field="kind"):
    """Arrays and plain values, which a model file stores field by field under the class's `tag`.

    A record may come from a file and kernels check no bounds, so `__post_init__` checks every
    shape and index. What can be derived, such as a search index, is a `cached_property`.
    """

    def check_array(self, field: str, dtype: type[np.generic], *shape: int | None) -> None:
        """Raise unless a field is an array of this type and shape. None allows any length."""
        array = getattr(self, field)
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not (fits and np.issubdtype(array.dtype, dtype)):
            raise ValueError(
                f"{type(self).__name__}.{field} is {array.dtype} with shape {array.shape}, "
                f"not {dtype.__name__} with shape {shape}"
            )

    def check_indices(self, field: str, stop: int) -> None:
        """Raise unless every value of a field is in `range(stop)`."""
        indices = getattr(self, field)
        if indices.size and not 0 <= indices.min() <= indices.max() < stop:
            raise ValueError(f"{type(self).__name__}.{field} is not within 0 to {stop - 1}")


class Map(Protocol):
    """Takes rows to coordinates. An estimator's `transform` and a saved model call the same map."""

    @property
    def n_inputs(self) -> int: ...

    @property
    def n_outputs(self) -> int: ...

    def __call__(self, rows: Any, /) -> NDArray[Any]:
        """Return the coordinates, (n, n_outputs), of validated rows, (n, n_inputs)."""


class OrderedMap(Map, Protocol):
    """A map whose best coordinates come first, so that one fit serves every smaller size."""

    def leading(self, n_outputs: int) -> Self:
        """Return the map onto the first coordinates alone."""
