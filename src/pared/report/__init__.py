"""Pictures of results."""

from pared.report._scatter import Colouring, scatter_svg

__all__ = ["Colouring", "scatter_svg"]
