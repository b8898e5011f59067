"""Handing a fold's weights and groups to another library's estimator."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from .._base import Estimator, NetworkEstimator
from .._data import Rows
from .._utils import Array, Table

# Whole weights become repeated rows up to this many cells.
_MAX_REPEATED_CELLS = 2**26


def fit_arguments(
    estimator: Any, rows: Rows, class_factors: Array
) -> tuple[Array, dict[str, Array]]:
    """Which of the rows to pass, with any repeats, and the other arguments of `fit`.

    Equal weights say nothing, and are left out. So is `class_weight` for an estimator
    that takes no weights, since the committee's own calibration applies it.
    """
    final, prefix = _final_step(estimator)
    index = np.arange(len(rows))
    arguments = {}
    if _takes_weights(final):
        weight = rows.weight * rows.by_class(class_factors)
        if np.ptp(weight):
            arguments[f"{prefix}sample_weight"] = weight
    elif rows.is_weighted:
        index = index.repeat(_n_repeats(final, rows))
    if rows.subjects is not None and _validates_by_group(final):
        arguments[f"{prefix}groups"] = rows.subjects[index]
    return index, arguments


def fitted_clone(
    estimator: Any, X: Table, y: Array, arguments: dict[str, Array]
) -> Any:
    # The arguments name their step, which metadata routing would refuse.
    with config_context(enable_metadata_routing=False):
        return clone(estimator).fit(X, y, **arguments)


def _final_step(estimator: Any) -> tuple[Any, str]:
    """The estimator that learns in the end, and the prefix of its fit arguments."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        final, prefix = _final_step(last)
        return final, f"{name}__{prefix}"
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _final_step(estimator.estimator)
    if (
        isinstance(estimator, TransformedTargetRegressor)
        and estimator.regressor is not None
    ):
        return _final_step(estimator.regressor)
    return estimator, ""


def _takes_weights(estimator: Any) -> bool:
    """Some estimators only hand their weights on, and so do not name them."""
    if isinstance(estimator, TransformedTargetRegressor):
        return estimator.regressor is None or _takes_weights(estimator.regressor)
    params = estimator.get_params(deep=False)
    if named := params.get("estimators"):  # as in voting and stacking
        parts = [part for _, part in named] + [params.get("final_estimator")]
        return all(_takes_weights(part) for part in parts if part not in ("drop", None))
    return has_fit_parameter(estimator, "sample_weight")


def _validates_by_group(estimator: Any) -> bool:
    """Our own estimators do, but to EM a group would mean a shared expert."""
    if isinstance(estimator, NetworkEstimator):
        return estimator._learner().needs.weights is None
    return isinstance(estimator, Estimator)


def _n_repeats(estimator: Any, rows: Rows) -> Array:
    refusal = f"The member {type(estimator).__name__} takes no sample_weight"
    remedy = "Choose a member that takes weights, or leave them out."
    if (rows.weight % 1).any():
        raise ValueError(f"{refusal}, and these are not whole numbers. {remedy}")
    n_rows = rows.weight.sum()
    if n_rows * rows.X.shape[1] > _MAX_REPEATED_CELLS:
        raise ValueError(
            f"{refusal}. As repeats, the weights would make {n_rows:,.0f} rows, and "
            f"the limit is {_MAX_REPEATED_CELLS:,} cells. {remedy}"
        )
    return rows.weight.astype(np.intp)
