"""The dictionary learning estimator."""

import math
import sys
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from pared._estimator import MapTransformer, check_count, check_jobs, check_number, random_generator
from pared._maps._sparse_code import SparseCodeMap
from pared._numeric import require_memory, single_threaded_blas
from pared._numeric.coding import Rule
from pared.sparse._dictionary_learner import Learner
from pared.sparse._dictionary_schedule import Round, first_atoms, rounds, unit_atoms, within_span
from pared.sparse._encode import coding_rule


class DictionaryLearning(MapTransformer):
    """Learn atoms, so that each row is near a weighted sum of a few.

    Minimises ½‖X − codes @ atoms‖² + alpha·‖codes‖₁ over the codes and atoms of length 1, a batch
    of rows at a time. X is not centred.

    Parameters
    ----------
    n_components : int, optional
        The number of atoms, by default n_features.
    alpha : float, default=1.0
        The penalty, in the units of X. A larger one gives sparser codes.
    max_iter : int, default=1000
        The most passes over X.
    tol : float, default=0.02
        Stop once doubling the work lowers the objective by less than this share. With 0, make
        all `max_iter` passes.
    transform_algorithm : str, default="omp"
        How `transform` codes rows: an `algorithm` of `sparse_encode`.
    transform_n_nonzero_coefs, transform_alpha, transform_tol : optional
        As in `sparse_encode`, except that `transform_alpha` is by default `alpha`. All the
        parameters of `transform` may be changed after fitting.
    dict_init : array-like of shape (n_components, n_features), optional
        The atoms to start from, by default random rows of X.
    positive_code, positive_dict : bool, default=False
        Allow no negative value in the codes, or in the atoms.
    split_sign : bool, default=False
        Have `transform` return the positive parts of the codes, and then the negative parts.
    sparse_output : bool, default=False
        Have `transform` return a `scipy.sparse.csr_array`.
    verbose : bool, default=False
        Report the objective on standard error each time it is measured.
    random_state : int, RandomState or Generator, optional
        Decides the first atoms and the order of the rows.
    n_jobs : int, optional
        The number of threads, by default every core. It changes no result.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    error_ : ndarray
        The objective each time the steps of `fit` had doubled, estimated from a sample of the rows.
    n_iter_, n_steps_ : int
        The number of passes over X that `fit` began, and of batches learned from.
    map_ : SparseCodeMap
        What `transform` applies.

    Examples
    --------
    >>> X = [[3, 4], [-6, -8], [5, 0], [-2, 0]]
    >>> model = DictionaryLearning(2, alpha=0.1, random_state=0).fit(X)
    >>> sorted(abs(model.components_).round(2).tolist())
    [[0.6, 0.8], [1.0, 0.0]]
    >>> model.inverse_transform(model.transform([[6, 8]])).round(2)
    array([[6., 8.]])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 1.0,
        max_iter: int = 1000,
        tol: float = 0.02,
        transform_algorithm: str = "omp",
        transform_n_nonzero_coefs: int | None = None,
        transform_alpha: float | None = None,
        transform_tol: float | None = None,
        dict_init: Any = None,
        positive_code: bool = False,
        positive_dict: bool = False,
        split_sign: bool = False,
        sparse_output: bool = False,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.transform_algorithm = transform_algorithm
        self.transform_n_nonzero_coefs = transform_n_nonzero_coefs
        self.transform_alpha = transform_alpha
        self.transform_tol = transform_tol
        self.dict_init = dict_init
        self.positive_code = positive_code
        self.positive_dict = positive_dict
        self.split_sign = split_sign
        self.sparse_output = sparse_output
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the atoms from rows, (n_samples, n_features)."""
        rows: Any = self._validate_rows(X, reset=True)
        rule, rng = self._fitting_rule(), random_generator(self.random_state)
        max_iter, tol = check_count(self.max_iter, "max_iter"), check_number(self.tol, "tol")
        learner, objectives = self._new_learner(rows, rng), []
        from_scratch, positive = self.dict_init is None, bool(self.positive_dict)
        with single_threaded_blas(), within_span(learner, rows, positive) as spanned:
            for last in rounds(learner, spanned, rule, max_iter, from_scratch, rng, self.n_jobs):
                objectives.append(last.objective)
                if self.verbose:
                    print(
                        f"{learner.n_steps} steps: objective {last.objective:.6g}", file=sys.stderr
                    )
                if tol > 0 and last.has_settled(tol):
                    break
        self._keep(learner)
        self.error_ = np.array(objectives)
        self.n_iter_ = min(math.ceil(learner.n_rows_seen / len(rows)), max_iter)
        self._warn_of_shortfall(last, tol)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Go on learning, in one pass over some more rows, (n_samples, n_features)."""
        is_first = not hasattr(self, "_learner")
        rows: Any = self._validate_rows(X, reset=is_first)
        rule = self._fitting_rule()
        learner = (
            self._new_learner(rows, random_generator(self.random_state))
            if is_first
            else self._learner
        )
        with single_threaded_blas():
            for batch in np.array_split(rows, math.ceil(len(rows) / learner.batch_rows)):
                learner.step(batch, rule, self.n_jobs)
        self._keep(learner)
        return self

    def transform(self, X: Any) -> Any:
        """Return the codes, (n_samples, n_components), of rows, (n_samples, n_features)."""
        if not hasattr(self, "components_"):
            check_is_fitted(self)
        rows: Any = self._validate_rows(X, reset=False)
        code = self.map_.sparse if self.sparse_output else self.map_
        return code(rows, self.n_jobs).astype(rows.dtype, copy=False)

    def inverse_transform(self, X: Any) -> Any:
        """Return the rows, (n_samples, n_features), that dense or sparse codes stand for."""
        check_is_fitted(self)
        codes = check_array(X, accept_sparse="csr", dtype=(np.float64, np.float32))
        atoms = self.components_.astype(codes.dtype, copy=False)
        atoms = np.vstack([atoms, -atoms]) if self.split_sign else atoms
        if codes.shape[1] != len(atoms):
            raise ValueError(f"X has {codes.shape[1]} columns, but a code has {len(atoms)}.")
        return codes @ atoms

    @property
    def map_(self) -> SparseCodeMap:  # type: ignore[override]
        """Follows `components_` and the parameters of `transform`, which need no new fit."""
        atoms, kept = self.components_, self._map
        rule, split_sign = self._transform_rule(atoms.shape[1]), bool(self.split_sign)
        if (kept.rule, kept.split_sign) == (rule, split_sign) and np.array_equal(kept.atoms, atoms):
            return kept
        return self._new_map()

    def _new_map(self) -> SparseCodeMap:
        """A map keeps what it derives from its atoms, so it needs a copy that nobody edits."""
        atoms = np.array(self.components_, np.float64)
        return SparseCodeMap(atoms, bool(self.split_sign), *self._transform_rule(atoms.shape[1]))

    def _fitting_rule(self) -> Rule:
        rule = Rule("lasso", check_number(self.alpha, "alpha"), bool(self.positive_code))
        check_jobs(self.n_jobs)
        self._transform_rule(self.n_features_in_)  # A mistake in it should not wait for the fit.
        return rule

    def _transform_rule(self, n_columns: int) -> Rule:
        return coding_rule(
            n_columns,
            self.transform_algorithm,
            self.alpha if self.transform_alpha is None else self.transform_alpha,
            self.transform_n_nonzero_coefs,
            self.transform_tol,
            self.positive_code,
            prefix="transform_",
        )

    def _new_learner(self, rows: NDArray[Any], rng: np.random.Generator) -> Learner:
        n_columns, positive = rows.shape[1], bool(self.positive_dict)
        n_atoms = n_columns
        if self.n_components is not None:
            n_atoms = check_count(self.n_components, "n_components")
        # A few squares of atoms, and the atoms, batches and monitored rows with their residuals.
        n_held = 4 * n_atoms + 4 * min(16 * n_atoms, len(rows))
        needed_bytes = 8.0 * (4 * n_atoms**2 + n_held * n_columns)
        require_memory(needed_bytes, f"Learning {n_atoms:,} atoms", "Lower n_components.")
        if self.dict_init is None:
            return Learner(first_atoms(rows, n_atoms, positive, rng), positive)
        atoms = check_array(self.dict_init, dtype=np.float64, input_name="dict_init")
        if atoms.shape != (n_atoms, n_columns):
            raise ValueError(
                f"dict_init has shape {atoms.shape}, but n_components and X call for "
                f"{(n_atoms, n_columns)}."
            )
        return Learner(unit_atoms(atoms, "dict_init", positive, rng), positive)

    def _keep(self, learner: Learner) -> None:
        self._learner = learner
        self.components_ = learner.atoms.copy()
        self.n_components_, self.n_steps_ = len(learner.atoms), learner.n_steps
        self._map = self._new_map()

    def _warn_of_shortfall(self, last: Round, tol: float) -> None:
        if last.explained <= 0 < last.objective:
            problem = (
                f"At alpha={self.alpha:g} every code is zero, so nothing was learned. Lower it"
            )
        elif tol > 0 and not last.has_settled(tol):
            problem = f"The atoms had not settled after max_iter={self.max_iter} passes. Raise it"
        else:
            return
        warnings.warn(f"{problem}.", ConvergenceWarning, stacklevel=3)
