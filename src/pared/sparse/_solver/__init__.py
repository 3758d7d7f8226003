"""Solvers for least squares and logistic regression with an L1 penalty."""

from pared.sparse._solver._choice import design_of, gram_solvers, solvers_for, suits_one_gram
from pared.sparse._solver._dense import DenseDesign
from pared.sparse._solver._design import Design, require_finite
from pared.sparse._solver._joint import JointSolver
from pared.sparse._solver._logistic import LogisticSolver
from pared.sparse._solver._optimality import Solver
from pared.sparse._solver._panels import weighted_gram
from pared.sparse._solver._sparse import SparseDesign
from pared.sparse._solver._stopping import Stopping

__all__ = [
    "DenseDesign",
    "Design",
    "JointSolver",
    "LogisticSolver",
    "Solver",
    "SparseDesign",
    "Stopping",
    "design_of",
    "gram_solvers",
    "require_finite",
    "solvers_for",
    "suits_one_gram",
    "weighted_gram",
]
