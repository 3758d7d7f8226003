"""Relief and Relief-F.

Equal rows are merged into points (`_points`). For a block of points at a time, distances to all
the others are estimated cheaply (`_dense`, `_sparse`), and float64 settles what the estimates
leave in doubt (`_neighbors`). `_weights` then adds up the neighbours' differences (`_diff`).
"""

from pared.selection._relief._estimators import Relief, ReliefF

__all__ = ["Relief", "ReliefF"]
