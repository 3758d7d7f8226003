"""Sparse codes on a given dictionary."""

from typing import Any

from pared._estimator import check_choice, check_count, check_jobs, check_number, float_matrix
from pared._numeric import Matrix
from pared._numeric.coding import ALGORITHMS, Coder, Rule

# scikit-learn names two solvers for the one problem.
_LASSO_SOLVERS = ("lasso_lars", "lasso_cd")


def sparse_encode(
    X: Any,
    dictionary: Any,
    algorithm: str = "lasso",
    *,
    alpha: float | None = None,
    n_nonzero_coefs: int | None = None,
    tol: float | None = None,
    positive: bool = False,
    sparse_output: bool = False,
    n_jobs: int | None = None,
) -> Matrix:
    """Write each row as a weighted sum of a few atoms, so that X ≈ codes @ dictionary.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The rows to code.
    dictionary : array-like of shape (n_atoms, n_features)
        The atoms, which may have any length, be zero, or repeat.
    algorithm : {"lasso", "omp", "ols", "lars", "threshold"}, default="lasso"
        "lasso" minimises ½‖x − code @ dictionary‖² + alpha·‖code‖₁ exactly; "lasso_lars" and
        "lasso_cd" mean the same. "omp", orthogonal matching pursuit, keeps adding the atom nearest
        in angle to the residual, and "ols", orthogonal least squares, the one that lowers the error
        most. "lars" is least angle regression. "threshold" shrinks x @ dictionary.T by alpha.
    alpha : float, default=1.0
        The penalty of "lasso" and "threshold".
    n_nonzero_coefs : int, optional
        The most atoms in a code of "omp", "ols" or "lars". By default a tenth of n_features, or
        no limit where `tol` applies.
    tol : float, optional
        "omp" and "ols" stop once a row's squared error is at most this.
    positive : bool, default=False
        Allow no negative weights, with "lasso" or "threshold".
    sparse_output : bool, default=False
        Return a `scipy.sparse.csr_array`.
    n_jobs : int, optional
        The number of threads, by default every core. It changes no result.

    Returns
    -------
    codes : ndarray or csr_array of shape (n_samples, n_atoms)
        float32 if X is, else float64.

    Examples
    --------
    >>> atoms = [[1, 0], [0, 1], [0.6, 0.8]]
    >>> sparse_encode([[3, 4], [-2, 0]], atoms, alpha=0.5)
    array([[ 0. ,  0. ,  4.5],
           [-1.5,  0. ,  0. ]])
    >>> sparse_encode([[3, 4]], atoms, "omp", n_nonzero_coefs=2)
    array([[0., 0., 5.]])
    """
    rows, atoms = float_matrix(X), float_matrix(dictionary, "dictionary")
    if rows.shape[1] != atoms.shape[1]:
        raise ValueError(
            f"X has {rows.shape[1]} columns and the dictionary has {atoms.shape[1]}. "
            "Each row of the dictionary must be an atom as long as a row of X."
        )
    rule = coding_rule(atoms.shape[1], algorithm, alpha, n_nonzero_coefs, tol, positive)
    coder = Coder(atoms, single_use=True)
    codes = (coder.sparse if sparse_output else coder.dense)(rows, rule, check_jobs(n_jobs))
    return codes.astype(rows.dtype, copy=False)


def coding_rule(
    n_columns: int,
    algorithm: str,
    alpha: float | None,
    n_nonzero_coefs: int | None,
    tol: float | None,
    positive: bool,
    prefix: str = "",
) -> Rule:
    """Check the parameters, which the user knows by `prefix` and these names, and fill defaults."""
    check_choice(algorithm, f"{prefix}algorithm", ALGORITHMS + _LASSO_SOLVERS)
    algorithm = "lasso" if algorithm in _LASSO_SOLVERS else algorithm
    if positive and algorithm not in ("lasso", "threshold"):
        raise ValueError(
            f"Positive codes need {prefix}algorithm='lasso' or 'threshold'; got {algorithm!r}."
        )
    if n_nonzero_coefs is None:
        stops_on_error = tol is not None and algorithm in ("omp", "ols")
        n_nonzero_coefs = n_columns if stops_on_error else max(n_columns // 10, 1)
    return Rule(
        algorithm,
        alpha=1.0 if alpha is None else check_number(alpha, f"{prefix}alpha"),
        positive=bool(positive),
        max_atoms=check_count(n_nonzero_coefs, f"{prefix}n_nonzero_coefs"),
        tolerance=0.0 if tol is None else check_number(tol, f"{prefix}tol"),
    )
