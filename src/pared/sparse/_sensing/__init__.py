"""Compressed sensing: sparse solutions of a system with fewer rows than columns."""

from pared.sparse._sensing._basis_pursuit import basis_pursuit
from pared.sparse._sensing._compressed_sensing import CompressedSensing
from pared.sparse._sensing._isometry import IsometryConstant, mutual_coherence, restricted_isometry
from pared.sparse._sensing._matching_pursuit import matching_pursuit
from pared.sparse._sensing._problem import Recovery

__all__ = [
    "CompressedSensing",
    "IsometryConstant",
    "Recovery",
    "basis_pursuit",
    "matching_pursuit",
    "mutual_coherence",
    "restricted_isometry",
]
