"""Neighbours in any number per query."""

from typing import Any, NamedTuple, Self

import numpy as np

from pared._numeric import Floats, Ints


class Neighborhoods(NamedTuple):
    """Query q's neighbours are at `indptr[q]:indptr[q + 1]`, as in a CSR matrix."""

    distances: Floats
    indices: Ints
    indptr: Ints

    @classmethod
    def of_nearest(cls, distances: Floats, indices: Ints) -> Self:
        """Return the result of `nearest` in this form."""
        n_queries, k = indices.shape
        return cls(distances.ravel(), indices.ravel(), np.arange(n_queries + 1) * k)

    @property
    def n_queries(self) -> int:
        return len(self.indptr) - 1

    @property
    def sizes(self) -> Ints:
        return self.indptr[1:] - self.indptr[:-1]

    def reduce(self, operation: np.ufunc, values: Floats) -> Floats:
        """Combine a value for each neighbour, by query. A query with no neighbour gets NaN."""
        results, has_some = np.full(self.n_queries, np.nan), self.sizes > 0
        results[has_some] = operation.reduceat(values, self.indptr[:-1][has_some])
        return results

    def spread(self, values: Any) -> Any:
        """Repeat each query's value for each of its neighbours."""
        return np.repeat(values, self.sizes)
