"""Principal component analysis."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.validation import check_array, check_is_fitted

from pared._estimator import MapTransformer, check_flag
from pared._maps import LinearMap
from pared._numeric import Floats, Matrix, map_blocks
from pared.reduction._batches import Batches, is_stored
from pared.reduction._ppca import GaussianModel, most_likely_count
from pared.reduction._spectrum import FEW_COLUMNS, Spectrum, find_spectrum, merge, summarize
from pared.reduction._streamed_rows import are_few, streamed_spectrum

# For a share of the variance, find every axis of a problem up to this order. Else grow the count.
_WHOLE_SPECTRUM_SIZE = 2500
_BLOCK_CELLS = 2**18


class PCA(MapTransformer):
    """Project rows onto the orthogonal axes along which they vary most.

    The result is exact for dense and sparse rows, whatever their offset and unit. The largest
    entry of each axis is positive; of entries that tie, the first.

    Parameters
    ----------
    n_components : int, float, "mle" or None, default=None
        How many axes to keep. A float between 0 and 1 keeps the fewest that explain more than that
        share of the variance, "mle" chooses by Minka's evidence, and None keeps
        `min(n_samples, n_features)`.
    whiten : bool, default=False
        Scale each coordinate to unit variance. An axis with no variance stays at zero.
    copy, tol, random_state
        Accepted as scikit-learn's PCA accepts them, and without effect: X is never changed, the
        solver always runs to full accuracy, and nothing is left to chance.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The axes, by falling variance.
    explained_variance_, explained_variance_ratio_, singular_values_ : (n_components_,)
        For each axis: the variance (divisor `n_samples - 1`), its share of the total, and the
        singular value of the centred rows.
    mean_ : ndarray of shape (n_features,)
    noise_variance_ : float
        The mean variance of the axes left out.
    n_components_, n_samples_ : int
    map_ : LinearMap
        What `transform` applies, whitening included.

    Examples
    --------
    >>> from pared.reduction import PCA
    >>> pca = PCA(n_components=1).fit([[0, 0], [3, 4], [6, 8]])
    >>> pca.components_
    array([[0.6, 0.8]])
    >>> pca.transform([[9, 12]])
    array([[10.]])
    """

    map_: LinearMap
    _seen: Spectrum | None  # What `partial_fit` continues.

    def __init__(
        self,
        n_components: Any = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        tol: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the axes of rows X, (n_samples, n_features), or of anything that `Batches` reads."""
        if is_stored(X):
            return self._fit_batches(Batches(X))
        self._fit(self._validate_rows(X, reset=True, check_finite=False))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the coordinates of X, (n_samples, n_components)."""
        if is_stored(X):
            return self.fit(X).transform(X)
        rows = self._validate_rows(X, reset=True, check_finite=False)
        self._fit(rows)
        return self._coordinates(rows)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of any size, (n_samples, n_features); the result is `fit` on all rows so far.

        While there are fewer rows than `n_components`, there is an axis for each row.
        """
        is_first = not hasattr(self, "map_")
        rows = self._validate_rows(X, reset=is_first, check_finite=False)
        self._check_parameters(rows.shape[1], "n_features")
        earlier = None if is_first else self._seen
        if earlier is None and not is_first:
            raise ValueError(
                f"With more than {FEW_COLUMNS} columns, fit forgets the axes that it leaves out, "
                "which partial_fit needs. Use partial_fit for the first batch too."
            )
        if earlier is None:
            self._seen = find_spectrum(rows, min(rows.shape))
        else:
            self._seen = merge(earlier, summarize(rows))
        self._adopt(self._seen, rows.dtype if is_first else np.result_type(rows.dtype, self.mean_))
        return self

    def transform(self, X: Any) -> Any:
        """Return the coordinates, (n_samples, n_components), of anything that `fit` takes."""
        if is_stored(X):
            return np.concatenate(list(self.transform_batches(X)))
        return super().transform(X)

    def transform_batches(self, X: Any) -> Iterator[Any]:
        """Yield arrays of coordinates, in order, for what `Batches` reads. Columns go by name."""
        check_is_fitted(self)
        batches = Batches(X)
        if batches.names is not None and hasattr(self, "feature_names_in_"):
            batches = Batches(batches, self.feature_names_in_)
        if (width := batches.shape[1]) != self.map_.n_inputs:
            raise ValueError(f"X has {width} features, but PCA is expecting {self.map_.n_inputs}.")
        return map(self.map_, batches)

    def inverse_transform(self, X: Any) -> Any:
        """Return the rows, (n_samples, n_features), at coordinates X, (n_samples, n_components)."""
        check_is_fitted(self)
        coordinates = check_array(X, dtype=[np.float64, np.float32], ensure_min_features=0)
        if coordinates.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {coordinates.shape[1]} columns, but there are {self.n_components_} axes."
            )
        axes = self.components_ * self._coordinate_units[:, None]
        rows = coordinates @ axes.astype(coordinates.dtype)
        rows += self.mean_
        return rows

    def get_covariance(self) -> Any:
        """Return the covariance, (n_features, n_features), of the probabilistic PCA model."""
        return self._model().covariance().astype(self.mean_.dtype)

    def get_precision(self) -> Any:
        """Return the inverse of `get_covariance`."""
        return self._model().inverse().covariance().astype(self.mean_.dtype)

    def score_samples(self, X: Any) -> Any:
        """Return each row's log-likelihood, (n_samples,), under the probabilistic PCA model."""
        model = self._model()
        rows = self._validate_rows(X, reset=False)

        def score_block(start: int, stop: int) -> Floats:
            block = rows[start:stop].toarray() if isinstance(rows, csr_array) else rows[start:stop]
            return model.log_density(block - self.map_.center)

        scores = map_blocks(score_block, rows.shape[0], 1 + _BLOCK_CELLS // rows.shape[1])
        return np.concatenate(scores, dtype=rows.dtype)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of `score_samples`."""
        return float(self.score_samples(X).mean(dtype=np.float64))

    def _fit(self, rows: Matrix) -> None:
        n_rows, n_columns = rows.shape
        size = min(n_rows, n_columns)
        self._check_parameters(size, "min(n_samples, n_features)")
        if self.n_components == "mle" and n_rows < n_columns:
            raise ValueError(
                f"n_components='mle' needs as many rows as columns; X has shape {rows.shape}."
            )
        if isinstance(self.n_components, Integral):
            spectrum = find_spectrum(rows, max(int(self.n_components), 1))
        elif isinstance(self.n_components, Real) and size > _WHOLE_SPECTRUM_SIZE:
            spectrum = find_spectrum(rows, 16)
            while spectrum.remainder and spectrum.shares().sum() <= float(self.n_components):
                spectrum = find_spectrum(rows, min(4 * len(spectrum.axes), size))
        else:
            spectrum = find_spectrum(rows, size)
        self._adopt(spectrum, rows.dtype)
        self._seen = spectrum if n_columns <= FEW_COLUMNS or self.n_components_ == size else None

    def _check_parameters(self, most: int, limit_name: str) -> None:
        check_flag(self.whiten, "whiten")
        wanted = self.n_components
        if isinstance(wanted, Integral):
            is_valid = 0 <= int(wanted) <= most and not isinstance(wanted, bool)
        else:
            is_valid = (
                0 < float(wanted) < 1 if isinstance(wanted, Real) else wanted in (None, "mle")
            )
        if not is_valid:
            raise ValueError(
                f"n_components must be an integer from 0 to {limit_name}={most}, a share between "
                f"0 and 1, 'mle' or None; got {wanted!r}."
            )

    def _count_to_keep(self, spectrum: Spectrum, shares: Floats) -> int:
        if isinstance(self.n_components, Integral):
            return min(int(self.n_components), len(shares))
        if isinstance(self.n_components, Real):
            enough = 1 + int(np.count_nonzero(shares.cumsum() <= float(self.n_components)))
            return min(enough, int(np.count_nonzero(shares)) or 1)
        if self.n_components == "mle" and spectrum.n_rows >= self.n_features_in_:
            return most_likely_count(shares, spectrum.n_rows)
        return len(shares)

    @np.errstate(over="ignore")  # A variance may be too large to store where its root is not.
    def _adopt(self, spectrum: Spectrum, dtype: np.dtype[Any]) -> None:
        shares = spectrum.shares()
        count = self._count_to_keep(spectrum, shares)
        root_n = math.sqrt(max(spectrum.n_rows - 1, 1))
        mean = spectrum.shift + spectrum.offset
        axes = spectrum.axes[:count].copy()
        deviations = spectrum.singular_values[:count] / root_n
        n_left_out = min(spectrum.n_rows, len(mean)) - count

        self.n_samples_ = spectrum.n_rows
        self.n_components_ = count
        self.mean_ = mean.astype(dtype)
        self.components_ = axes.astype(dtype, copy=False)
        self.singular_values_ = spectrum.singular_values[:count].astype(dtype)
        self.explained_variance_ = np.square(deviations).astype(dtype)
        self.explained_variance_ratio_ = shares[:count].astype(dtype)
        self.noise_variance_ = np.square(spectrum.norm_after(count) / root_n) / max(n_left_out, 1)
        self._coordinate_units = deviations if self.whiten else np.ones(count)
        self.map_ = LinearMap(
            mean, _whitened(axes, deviations, mean, dtype) if self.whiten else axes
        )

    def _fit_batches(self, batches: Batches) -> Self:
        self._check_parameters(min(batches.shape), "min(n_samples, n_features)")
        if are_few(batches):
            self.fit(np.concatenate(list(batches)))
        else:
            count = int(self.n_components) if isinstance(self.n_components, Integral) else None
            spectrum, dtype = streamed_spectrum(batches, count)
            self.n_features_in_ = width = batches.shape[1]
            self._adopt(spectrum, dtype)
            self._seen = spectrum if width <= FEW_COLUMNS or self.n_components_ == width else None
        if batches.names is not None:
            self.feature_names_in_ = batches.names
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def _model(self) -> GaussianModel:
        check_is_fitted(self)
        noise = float(self.noise_variance_)
        variances = np.maximum(self.explained_variance_, noise, dtype=np.float64)
        return GaussianModel(self.components_.astype(np.float64), variances, noise)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _whitened(axes: Floats, deviations: Floats, mean: Floats, dtype: np.dtype[Any]) -> Floats:
    """Scale the axes to unit variance, but zero any that holds only the rounding of the rows."""
    column_sizes = np.abs(mean) + deviations @ np.abs(axes)
    rounding = np.finfo(dtype).eps * np.hypot.reduce(axes * column_sizes, axis=1)
    return axes / np.where(deviations > rounding, deviations, np.inf)[:, None]
