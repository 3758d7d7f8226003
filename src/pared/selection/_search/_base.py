"""What the searches share: making the judge, and keeping the subset that they find."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, is_classifier
from sklearn.utils import check_array, check_consistent_length, get_tags
from sklearn.utils.validation import validate_data

from pared._estimator import check_jobs, split_rows
from pared._maps import ColumnSubset
from pared._numeric import Ints
from pared.selection._column_groups import ColumnGroups
from pared.selection._column_keys import ColumnKeys
from pared.selection._gain import Evidence, read_table
from pared.selection._judges import GainJudge, Judge, RefitJudge, judge_for
from pared.selection._selector import Selector


class Search(MetaEstimatorMixin, Selector):
    """A selector that scores subsets by cross-validation or, with no estimator, by their gain."""

    estimator: Any
    scoring: Any
    cv: Any
    fixed_features: Any
    feature_groups: Any
    categorical_features: Any
    task: str
    n_jobs: int | None
    verbose: bool

    def _prepare(self, X: Any, y: Any, groups: Any) -> tuple[Judge, Ints]:
        """Check the input, and return the judge and the groups that must stay."""
        check_jobs(self.n_jobs)
        judge = self._gain_judge(X, y) if self.estimator is None else self._cv_judge(X, y, groups)
        fixed = [] if self.fixed_features is None else self.fixed_features
        columns = ColumnKeys(X, self.n_features_in_).places(fixed, "fixed_features")
        return judge, judge.groups.holding(columns)

    def _gain_judge(self, X: Any, y: Any) -> Judge:
        if self.scoring is not None:
            raise ValueError(
                "scoring needs an estimator; with none, information gain is the score."
            )
        table = read_table(X, y, self.categorical_features, self.task)
        validate_data(self, X, y, skip_check_array=True)
        return GainJudge(Evidence(table, self.n_jobs), self._column_groups(X))

    def _cv_judge(self, X: Any, y: Any, groups: Any) -> Judge:
        # A frame stays a frame, since a pipeline may rely on its names and types.
        if not hasattr(X, "columns") or 0 in X.shape:
            X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
        validate_data(self, X, y, skip_check_array=True)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        y = y.ravel() if y.size == len(y) else y
        check_consistent_length(X, y, groups)
        self._list_generated_folds()
        splits = split_rows(self.cv, X, y, groups, stratify=is_classifier(self.estimator))
        column_groups = self._column_groups(X)
        return judge_for(
            RefitJudge(self.estimator, X, y, self.scoring, splits, column_groups, self.n_jobs)
        )

    def _column_groups(self, X: Any) -> ColumnGroups:
        return ColumnGroups.read(self.feature_groups, ColumnKeys(X, self.n_features_in_))

    def _keep(self, judge: Judge, subset: Ints, score: float) -> None:
        if score == -np.inf:
            raise ValueError(
                "No subset has a score: every one was NaN on some fold. Check that `scoring` is "
                "defined on each fold of `cv`; R², for one, needs two test rows."
            )
        self.map_ = ColumnSubset(self.n_features_in_, judge.groups.columns_of(subset))
        self.n_features_to_select_, self.score_ = len(subset), score
        self.support_ = self._get_support_mask()

    def _report(self, event: str, n_columns: int, score: float) -> None:
        if self.verbose:
            print(f"{event}: {n_columns} kept, score {score:.6g}", file=sys.stderr)

    def _list_generated_folds(self) -> None:
        """A generator could be neither copied nor used for a second fit."""
        if isinstance(self.cv, Iterator):
            self.cv = list(self.cv)

    def __sklearn_clone__(self) -> Any:
        self._list_generated_folds()
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        else:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags
