"""The clustering layer: where a hybrid network's units come from."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .._core.base import seeded_clone
from .._core.prototypes import distances_to_own, nearest
from .._core.rows import Rows, sample_size
from .._core.types import Array, Rng
from ..cluster import KohonenMap
from ..modules._job import Job

_ADAPTIVE_ROUNDS = 4


def fitted_layer(layer: Any, rows: Rows, rng: Rng) -> Any:
    """A clone of `layer`, fitted on scaled columns."""
    rows = rows.sample(sample_size(rows.X.shape[1]), rng)
    X, weight = rows.X, rows.weight
    layer = seeded_clone(layer, rng)
    if isinstance(layer, KohonenMap):
        layer.set_params(standardize=False)  # or it would undo the target's weight
    if get_tags(layer).target_tags.required:
        raise ValueError(f"layer={layer!r} needs a target. Use a clusterer.")
    if not get_tags(layer).input_tags.allow_nan:
        X = np.nan_to_num(X)
    if has_fit_parameter(layer, "sample_weight"):
        return layer.fit(X, sample_weight=weight)
    if weight.max() > 10 * np.median(weight):
        X = X[rng.choice(len(X), len(X), p=weight / weight.sum())]
    return layer.fit(X)


def frozen_centers(layer: FrozenEstimator, job: Job) -> Array:
    """A frozen layer's centres, taken from the user's units to the scaled columns."""
    centers = centers_of(layer)
    if centers.shape[1] != job.rows.X.shape[1]:
        raise ValueError(
            f"The frozen layer has {centers.shape[1]} columns, but X has "
            f"{job.rows.X.shape[1]}. Fit the layer on the same columns."
        )
    names = list(getattr(layer, "feature_names_in_", []))
    if names and job.feature_names and names != job.feature_names:
        raise ValueError(
            f"The frozen layer was fitted on the columns {names}, but X has "
            f"{job.feature_names}. Pass the same columns in the same order."
        )
    return job.x_scaling.apply(centers)


def adaptive_centers(
    rows: Rows, place: Callable[[Rows], Array], predict: Callable[[Array], Array]
) -> Array:
    """Centres that crowd where the target varies (Rojas's figure 16.9, exercise 4).

    A tile's error over its size measures the slope that it leaves unexplained.
    Weighting the rows by its square turns the layer's own cost into the network's
    error. `predict` gives the training predictions of hard tiles on some centres.
    """
    centers = place(rows)
    slopes = np.zeros(len(rows))
    for _ in range(_ADAPTIVE_ROUNDS):
        labels, errors = nearest(rows.X, centers), rows.y - predict(centers)
        error, size = (
            np.bincount(labels, rows.weight * squares)
            for squares in (
                np.vecdot(errors, errors),
                distances_to_own(rows.X, centers, labels),
            )
        )
        slopes = slopes / 2 + (error / (size + 1e-3 * size.mean() + 1e-12))[labels]
        emphasis = 0.003 + slopes / (slopes.mean() or 1)
        centers = place(replace(rows, weight=rows.weight * emphasis))
    return centers


def centers_of(layer: Any) -> Array:
    if not hasattr(layer, "cluster_centers_"):
        raise ValueError(
            f"layer={layer!r} has no cluster_centers_ once fitted. Use a clusterer "
            "that has, such as KohonenMap, KMeans, ARTClusterer or MaxEntropyClusterer."
        )
    return np.array(layer.cluster_centers_, dtype=np.float64, order="C")
