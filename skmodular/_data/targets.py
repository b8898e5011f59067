"""Reading targets: numbers for a regressor, and labels for a classifier."""

import numpy as np
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._utils import Array, Table
from .columns import Column, map_levels
from .dask import is_dask, map_parts
from .levels import digest_of, is_missing
from .views import Readable, derived


def require_target(estimator: object, y: Table) -> None:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is "
            "None."
        )


def read_values(y: Table, n_outputs: int | None = None) -> Array:
    """Finite floats of shape (n_rows, n_outputs)."""
    _refuse_missing(y)
    try:
        y = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    except ValueError as error:
        raise ValueError(
            f"y must hold finite numbers ({error}). For labels, use a classifier."
        ) from None
    if not np.isfinite(y).all():
        raise ValueError(
            "y must hold finite numbers, but contains NaN or infinity. Leave out those "
            "rows."
        )
    y = y.reshape(len(y), -1)
    if n_outputs not in (None, y.shape[1]):
        raise ValueError(
            f"y has {y.shape[1]} columns, but the model was fitted on {n_outputs}. "
            "Pass the same targets, or fit a new model."
        )
    return y


def read_labels(y: Table) -> Array:
    """One class label for each row."""
    _refuse_missing(y)
    shape = np.shape(y) if hasattr(y, "shape") else np.asarray(y, object).shape
    if len(shape) == 2 and shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array of one label for each row, but has {shape[1]} "
            "columns. For several labels a row, wrap the classifier in scikit-learn's "
            "MultiOutputClassifier. For one-hot classes, pass y.argmax(axis=1)."
        )
    # scikit-learn would turn a categorical of booleans into floats.
    is_categorical = str(getattr(y, "dtype", "")) == "category"
    y = column_or_1d(np.asarray(y) if is_categorical else y, warn=True)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return y


def _refuse_missing(y: Table) -> None:
    if np.ma.is_masked(y):
        n_missing = np.ma.count_masked(y)
    elif isinstance(getattr(y, "null_count", None), int) and y.null_count:
        n_missing = y.null_count  # NumPy would get a level for each of Arrow's gaps
    else:
        values = np.asarray(y, None if hasattr(y, "__array__") else object)
        if values.dtype.kind == "f":
            n_missing = np.count_nonzero(np.isnan(values))
        elif values.dtype == object and values.ndim:
            n_missing = sum(map(is_missing, values.flat))
        else:
            return
    if n_missing:
        raise ValueError(
            f"y contains NaN, None or masked values, in {n_missing} of the targets. "
            "Leave out those rows. If several targets have gaps in different rows, fit "
            "a model for each."
        )


def find_classes(y: Table) -> Array:
    """The sorted classes of `y`. A Dask collection is not gathered."""
    if not is_dask(y):
        return np.unique(read_labels(y))
    parts = map_parts(lambda y: [find_classes(y)] if len(y) else [], y)
    return np.unique(np.concatenate([labels for part in parts for labels in part]))


def class_positions(y: Table, classes: Array) -> Array:
    """Each label's position in `classes`."""
    labels, inverse = np.unique(read_labels(y), return_inverse=True)
    known = classes.tolist()
    unknown = [label for label in labels.tolist() if label not in known]
    if unknown:
        raise ValueError(
            f"y holds the labels {unknown}, but the model's classes are {known}. Fit a "
            "new model on all classes."
        )
    return classes.searchsorted(labels)[inverse]


def one_hot(y: Table, classes: Array) -> Readable:
    """Shape (n_rows, n_classes), with a 1 in each row."""

    def indicators(positions: Array) -> Array:
        return (positions[:, None] == np.arange(len(classes))).astype(float)

    return derived(indicators, class_positions(y, classes), width=len(classes))


def read_groups(groups: Table, n_rows: int) -> Array | None:
    """A whole number for each row, which depends on its group's label alone."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise ValueError(
            f"groups has shape {np.shape(groups)}, but X has {n_rows} rows. Give one "
            "label for each row."
        )

    numbers = map_levels(digest_of, Column("groups", np.asarray(groups)))
    if np.isnan(numbers).any():
        raise ValueError("groups has missing values. Give every row a label.")
    return numbers.astype(np.int64)
