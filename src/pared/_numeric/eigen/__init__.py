"""The leading eigenpairs of a symmetric matrix, or of an operator that stands for one."""

from pared._numeric.eigen._krylov import NotConvergedWarning
from pared._numeric.eigen._leading import leading_eigenpairs, with_standard_signs
from pared._numeric.eigen._types import Eigenpairs, SymmetricOperator

__all__ = [
    "Eigenpairs",
    "NotConvergedWarning",
    "SymmetricOperator",
    "leading_eigenpairs",
    "with_standard_signs",
]
