"""scikit-learn's estimator contract, as one call."""

import warnings

from sklearn.exceptions import SkipTestWarning
from sklearn.utils import estimator_checks

# `check_estimator` leaves these out.
TRANSFORMER_CHECKS = [
    estimator_checks.check_get_feature_names_out_error,
    estimator_checks.check_transformer_get_feature_names_out,
    estimator_checks.check_transformer_get_feature_names_out_pandas,
    estimator_checks.check_set_output_transform,
    estimator_checks.check_set_output_transform_pandas,
    estimator_checks.check_global_output_transform_pandas,
    estimator_checks.check_set_output_transform_polars,
    estimator_checks.check_global_set_output_transform_polars,
]


def assert_keeps_contract(estimator):
    """Run every estimator check, with those for feature names and `set_output`."""
    name = type(estimator).__name__
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkipTestWarning)
        # The checks themselves mix frames with arrays, and convert sparse formats.
        warnings.filterwarnings("ignore", ".*feature names.*|Can't check dok sparse")
        estimator_checks.check_estimator(estimator)
        estimator_checks.check_dataframe_column_names_consistency(name, estimator)
        if hasattr(estimator, "transform"):
            for check in TRANSFORMER_CHECKS:
                check(name, estimator)
