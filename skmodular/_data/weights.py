"""The weights of rows and of classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight

from .._utils import Array, Table
from .rows import Rows


def check_weights(sample_weight: Table, n_rows: int) -> Array:
    """One finite, non-negative weight for each row, not all of them zero."""
    weight = as_weights(sample_weight, n_rows)
    require_weight(weight.max())
    return weight


def require_weight(greatest: float) -> None:
    if not greatest:
        raise ValueError("Every sample weight is zero. Give some row a positive one.")


def as_weights(sample_weight: Table, n_rows: int) -> Array:
    """One finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weight.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weight.shape}, but X has {n_rows} rows. "
            "Give one weight for each row."
        )
    return weight


def to_mean_one(weight: Array) -> Array:
    """Weights of mean one."""
    weight = weight / weight.max()
    return weight / weight.mean()


def discounted_for_groups(rows: Rows, predicted: Array) -> Rows:
    """The rows with less weight, as far as the errors within a group are alike.

    The divisor is the design effect of cluster sampling. It is the same for all rows,
    so that means and the classes' shares stay as they are.
    """
    if rows.subjects is None:
        return rows
    _, groups = np.unique(rows.subjects, return_inverse=True)
    squared_totals, squares = _errors_by_group(rows, predicted, groups)
    design_effect = squared_totals.sum() / (squares.sum() or 1)
    return replace(rows, weight=rows.weight / max(design_effect, 1))


def independent_weights(rows: Rows, predicted: Array) -> Array:
    """What each row tells of the errors' spread, by its own group's design effect.

    One large group then does not count as many, nor do many small ones count as few.
    """
    if rows.subjects is None:
        return rows.weight
    _, groups, sizes = np.unique(rows.subjects, return_inverse=True, return_counts=True)
    squared_totals, squares = _errors_by_group(rows, predicted, groups)
    n_others = sizes - 1
    has_pairs = n_others > 0
    covariance = np.sum((squared_totals - squares)[has_pairs] / n_others[has_pairs])
    correlation = max(covariance / (squares[has_pairs].sum() or 1), 0)
    return rows.weight / (1 + correlation * n_others[groups])


def _errors_by_group(
    rows: Rows, predicted: Array, groups: Array
) -> tuple[Array, Array]:
    """For each group, the square of its errors' sum, and the sum of their squares."""
    errors = rows.weight[:, None] * (rows.y - predicted)
    errors = errors / (np.abs(errors).max() or 1)
    totals = np.array([np.bincount(groups, column) for column in errors.T])
    return np.sum(totals**2, axis=0), np.bincount(groups, np.vecdot(errors, errors))


def mean_weight(rows: Any) -> float:
    """That of the rows that have one: the unit for a stream's later weights."""
    return float(rows.class_mass.sum() / rows.n_weighted)


def drop_zero_weights(rows: Rows) -> Rows:
    return rows if rows.weight.all() else rows.subset(rows.weight > 0)


def weigh_classes(rows: Rows, factors: Array) -> Rows:
    """Multiply each class's weights by its factor."""
    return drop_zero_weights(replace(rows, weight=rows.weight * rows.by_class(factors)))


class OpenClassWeight(dict[Any, float]):
    """A `class_weight` that may name classes which are yet to come."""

    def among(self, classes: Array) -> dict[Any, float]:
        """Drop the keys that are not classes yet, but are of the type to become one."""
        known = classes.tolist()
        is_text = isinstance(classes[0], str)
        return {
            key: factor
            for key, factor in self.items()
            if key in known or isinstance(key, str) != is_text
        }


def class_factors(class_weight: Any, classes: Array | None, mass: Array) -> Array:
    """Each class's factor, where `mass` is the total weight of its rows."""
    if class_weight is None or classes is None:
        return np.ones(len(mass))
    if isinstance(class_weight, OpenClassWeight):
        class_weight = class_weight.among(classes)
    factors = compute_class_weight(
        class_weight,
        classes=classes,
        y=classes,
        sample_weight=np.where(mass > 0, mass, mass.max()),
    )
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ mass > 0):
        raise ValueError(
            "class_weight must be finite and not negative, and leave some row a "
            f"weight. Got {class_weight}."
        )
    return factors
