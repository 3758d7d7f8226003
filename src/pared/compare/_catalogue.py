"""Every method that `pared fit` can try."""

from collections.abc import Sequence

import numpy as np

from pared._errors import InputError
from pared.compare import _costs
from pared.compare._method import Method, RankedColumns
from pared.compare._projections import PROJECTIONS
from pared.compare._selectors import SELECTORS

_NO_METHOD = Method(
    "none",
    lambda training, size: RankedColumns(np.arange(size)),
    largest_size=lambda shape: shape.columns,
    cost=_costs.no_method,
    nested=False,
    keeps_columns=True,
)

METHODS = {method.name: method for method in [_NO_METHOD, *SELECTORS, *PROJECTIONS]}


def methods_named(names: Sequence[str] | None) -> list[Method]:
    """Return the entries with these names, or all, in the catalogue's order."""
    for name in names or ():
        if name not in METHODS:
            raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return [method for method in METHODS.values() if not names or method.name in names]
