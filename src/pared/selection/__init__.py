"""Feature selection: estimators that keep the columns that matter."""

from pared.selection._relief import Relief, ReliefF

__all__ = ["Relief", "ReliefF"]
