"""Coordinates for a table that has no target, or for a matrix of distances."""

from pared.embed._embedding import Embedding, embed_distances, embed_table

__all__ = ["Embedding", "embed_distances", "embed_table"]
