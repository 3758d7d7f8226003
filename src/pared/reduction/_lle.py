"""Locally linear embedding."""

import warnings
from typing import Any, Self

import numpy as np

from pared._estimator import MapTransformer, check_jobs, check_number
from pared._maps._barycentric import BarycentricMap
from pared._numeric.eigen.scaling import warn_of_missing_axes
from pared._numeric.graph import DisconnectedGraphWarning, neighbor_graph
from pared.reduction._graph_checks import check_below_rows
from pared.reduction._lle_solver import fit_lle
from pared.reduction._lle_spectrum import require_factor_memory


class LocallyLinearEmbedding(MapTransformer):
    """Find coordinates in which each row is the same weighted mean of its neighbours.

    A repeated row counts once. Each piece of a graph in several pieces is embedded on its own and
    set apart along the first axis, with a warning.

    Parameters
    ----------
    n_neighbors : int, default=5
    n_components : int, default=2
    reg : float, default=1e-3
        The share of its trace that is added to the diagonal of each row's local system.
    method : {"standard"}, default="standard"
    tol, max_iter, random_state
        Accepted as scikit-learn's class accepts them, and without effect: the solver always runs
        to full accuracy, warns if it cannot, and leaves nothing to chance.
    n_jobs : int or None, default=None
        Threads for `fit`. None is every core.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_components)
        For distinct rows in one piece, each column has mean 0 and length 1.
    reconstruction_error_ : float
        The sum of squares by which the coordinates miss the weighted means of their neighbours'.
    map_ : BarycentricMap
        What `transform` applies.

    Examples
    --------
    >>> import numpy as np
    >>> from pared.reduction import LocallyLinearEmbedding
    >>> turn = np.linspace(1, 9, 200)
    >>> spiral = np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])
    >>> lle = LocallyLinearEmbedding(n_neighbors=4, n_components=1).fit(spiral)
    >>> bool((np.diff(lle.embedding_[:, 0]) > 0).all())
    True
    """

    map_: BarycentricMap

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        n_components: int = 2,
        reg: float = 1e-3,
        method: str = "standard",
        tol: float = 1e-6,
        max_iter: int = 100,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.reg = reg
        self.method = method
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed rows X, (n_samples, n_features)."""
        rows = self._validate_rows(X, reset=True)
        n_neighbors, count = self._checked_sizes(*rows.shape)
        reg, n_jobs = check_number(self.reg, "reg"), check_jobs(self.n_jobs)
        if self.method != "standard":
            raise ValueError(
                f"method must be 'standard'; got {self.method!r}. The 'hessian', 'modified' and "
                "'ltsa' methods are in sklearn.manifold."
            )
        require_factor_memory(rows.shape[0], n_neighbors)

        graph = neighbor_graph(np.asarray(rows, np.float64), n_neighbors, n_jobs=n_jobs)
        fitted = fit_lle(graph, count, reg, n_jobs)
        if fitted.pieces.any():
            warnings.warn(
                f"The neighbour graph is in {fitted.pieces.max() + 1:,} disconnected components. "
                "Each was embedded on its own and set apart, so distances between them mean "
                "nothing. A larger n_neighbors would connect more of them.",
                DisconnectedGraphWarning,
                stacklevel=2,
            )
        warn_of_missing_axes(fitted.n_axes, count)

        distinct = np.asarray(graph.search.rows)
        self.map_ = BarycentricMap(
            distinct, fitted.coordinates, fitted.pieces, min(n_neighbors, len(distinct)), reg
        )
        self.embedding_ = fitted.coordinates[graph.node_of_row].astype(rows.dtype, copy=False)
        self.reconstruction_error_ = fitted.reconstruction_error
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return `embedding_`, (n_samples, n_components)."""
        return self.fit(X).embedding_

    def _checked_sizes(self, n_rows: int, n_columns: int) -> tuple[int, int]:
        n_neighbors = check_below_rows(self.n_neighbors, "n_neighbors", n_rows)
        count = check_below_rows(self.n_components, "n_components", n_rows)
        if count > n_columns:
            raise ValueError(
                f"n_components = {count} is more than the number of columns, "
                f"n_features = {n_columns}. Ask for fewer."
            )
        return n_neighbors, count
