"""What the user supplies to a fit: estimators, and starting prototypes."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from .._data import Encoder
from .._utils import Array


def fit_with_weights(estimator: Any, X: Array, y: Array, weight: Array) -> Any:
    """One that takes no weights gets whole ones as repeated rows."""
    copies = np.rint(weight).astype(np.intp)
    is_whole = np.allclose(weight, copies, rtol=1e-9, atol=0)
    if is_whole and copies.max() == 1:
        return estimator.fit(X, y)
    if has_fit_parameter(estimator, "sample_weight"):
        return estimator.fit(X, y, sample_weight=weight)
    if is_whole:
        return estimator.fit(X.repeat(copies, axis=0), y.repeat(copies, axis=0))
    return estimator.fit(X, y)


def starting_centers(init: Any, encoder: Encoder, n_centers: int) -> Array | None:
    """The user's ``init``, encoded. It is a table, or an array of cells."""
    if init is None:
        return None
    shape = np.shape(init)
    wanted = n_centers, encoder.schema.n_columns
    if shape != wanted:
        raise ValueError(
            f"init has shape {shape}, where {wanted} is needed: a row for each "
            "prototype."
        )
    if isinstance(init, np.ndarray) and init.dtype.kind == "f" and encoder.schema.names:
        return np.nan_to_num(encoder.encode(init.astype(float)))
    return np.nan_to_num(encoder.transform(init))
