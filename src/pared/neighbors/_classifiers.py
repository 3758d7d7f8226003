"""Classification by the vote of the neighbours."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, column_or_1d

from pared._estimator import class_codes
from pared._numeric import Bools, Floats
from pared.neighbors._learned import Metric, MetricParams, needs_fitting
from pared.neighbors._predictors import NearestPredictor, Predictor, RadiusPredictor, Weights


class _Classifier(ClassifierMixin, Predictor):
    def fit(self, X: Any, y: Any) -> Self:
        """Index X, (n_samples, n_features), and keep y, (n_samples,) or (n_samples, n_outputs)."""
        X, y = self._validated(X, y)
        self.outputs_2d_ = y.size > len(y)
        y = y if self.outputs_2d_ or y.ndim == 1 else column_or_1d(y, warn=True)
        coded = [class_codes(output) for output in y.reshape(len(y), -1).T]
        self._index_rows(X, y)
        self._classes = [classes for classes, _ in coded]
        self._learners = [self._learner(codes, len(classes)) for classes, codes in coded]
        self.classes_ = self._classes if self.outputs_2d_ else self._classes[0]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the most votes, (n_queries,) or (n_queries, n_outputs).

        The lowest class wins a tie. With `X=None`, each fitted row is predicted from the others.
        """
        found, weights = self._weighted_neighbors(X)
        outputs = zip(self._classes, self._learners, strict=True)
        labels = np.column_stack(
            [classes[each.decide(found, weights)] for classes, each in outputs]
        )
        if (alone := found.sizes == 0).any():
            labels[alone] = self._outlier_labels(alone)
        return labels if self.outputs_2d_ else labels[:, 0]

    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """Return each class's share of the votes, (n_queries, n_classes), or a list of those."""
        found, weights = self._weighted_neighbors(X)
        shares = [learner.votes(found, weights) for learner in self._learners]
        for votes in shares:
            totals = votes.sum(axis=1, keepdims=True)
            np.divide(votes, totals, out=votes, where=totals != 0)
        if (alone := found.sizes == 0).any():
            labels = self._outlier_labels(alone)
            for votes, classes, label in zip(shares, self._classes, labels, strict=True):
                votes[alone] = classes == label
                if label not in classes:
                    message = f"Outlier label {label} is not a class, so outliers get all zeros."
                    warnings.warn(message, stacklevel=2)
        return shares if self.outputs_2d_ else shares[0]

    def _outlier_labels(self, alone: Bools) -> list[Any]:
        """Return each output's label for the queries that have no neighbour."""
        raise ValueError(
            f"No neighbors found for the rows {np.flatnonzero(alone)}. "
            "Use a larger radius, or give an outlier_label."
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = not needs_fitting(
            self.metric
        )
        return tags


class KNeighborsClassifier(_Classifier, NearestPredictor):
    """Predicts the commonest class among the k nearest rows.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" weighs a neighbour by 1 / distance; neighbours at distance 0 then alone count.
        A function takes distances of shape (n_queries, n_neighbors) to weights of that shape.
    p, metric, metric_params, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list with one for each output
    outputs_2d_ : bool
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
        As for `NearestNeighbors`.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[1.5], [8]]).tolist()
    ['a', 'b']
    """


class RadiusNeighborsClassifier(_Classifier, RadiusPredictor):
    """Predicts the commonest class among the rows within a radius.

    Parameters
    ----------
    radius : float, default=1.0
    weights : {"uniform", "distance"} or callable, default="uniform"
        As for `KNeighborsClassifier`, but a function gets an array that holds an array per query.
    outlier_label : a label, a label for each output, or "most_frequent", optional
        The prediction for a row with no neighbour. By default such a row is an error.
    p, metric, metric_params, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    outlier_label_ : list with a label for each output, or None
    classes_, outputs_2d_, and the other attributes of `KNeighborsClassifier`

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(2, outlier_label=-1).fit([[0], [1], [9]], [0, 0, 1])
    >>> model.predict([[2], [5], [8]])
    array([ 0, -1,  1])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Weights = "uniform",
        p: float | None = 2,
        metric: Metric = "minkowski",
        metric_params: MetricParams = None,
        outlier_label: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            radius, weights=weights, p=p, metric=metric, metric_params=metric_params, n_jobs=n_jobs
        )
        self.outlier_label = outlier_label

    def fit(self, X: Any, y: Any) -> Self:
        """Index X, (n_samples, n_features), and keep y, (n_samples,) or (n_samples, n_outputs)."""
        super().fit(X, y)
        self.outlier_label_ = None if self.outlier_label is None else self._label_for_each_output()
        return self

    def _label_for_each_output(self) -> list[Any]:
        label, n_outputs = self.outlier_label, len(self._classes)
        if isinstance(label, str) and label == "most_frequent":
            outputs = zip(self._classes, self._learners, strict=True)
            return [classes[np.bincount(each.targets).argmax()] for classes, each in outputs]
        labels = list(label) if np.ndim(label) else [label] * n_outputs
        if np.shape(labels) != (n_outputs,):
            raise ValueError(
                f"outlier_label must be one label, or one for each of {n_outputs} outputs."
            )
        for classes, each in zip(self._classes, labels, strict=True):
            if np.append(classes, each).dtype != classes.dtype:
                raise TypeError(f"outlier_label {each!r} does not fit y's dtype, {classes.dtype}.")
        return labels

    def _outlier_labels(self, alone: Bools) -> list[Any]:
        return self.outlier_label_ or super()._outlier_labels(alone)
