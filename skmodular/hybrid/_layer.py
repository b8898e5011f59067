"""The clustering layer: where a hybrid network's units come from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .._base import Job, NetworkEstimator
from .._data import (
    ORDERED,
    Encoder,
    Rows,
    first_rows,
    is_one_row,
    sample_size,
    weighted_sample,
)
from .._engine import FEATURES
from .._numerics import distances_to_own, kmeans, nearest, start_centers
from .._utils import (
    ESTIMATOR,
    N_JOBS,
    RATE,
    UNITS,
    Array,
    Constraints,
    Rng,
    seeded_clone,
)
from ..kohonen import KohonenMap

# The default layer's k-means sees this many rows for each unit, and at least so many.
_ROWS_PER_UNIT = 100
_MIN_ROWS = 2000
# Centres that will be refined need only a rough start.
_START_ROWS_PER_UNIT = 20
_MIN_START_ROWS = 1000

# For a layer that takes no sample weights, rows are resampled if the largest weight is
# more than this many times the median.
_MAX_IGNORED_WEIGHT = 10

_ADAPTIVE_ROUNDS = 4
# A tile's size is padded by this share of the mean size, and is never zero.
_SIZE_PADDING = 1e-3
_LEAST_SIZE = 1e-12
# Rows where the target is flat keep this share of their weight.
_LEAST_EMPHASIS = 0.003

AnySettings = TypeVar("AnySettings", bound="LayerSettings")

CONSTRAINTS: Constraints = {
    **NetworkEstimator._parameter_constraints,
    "layer": [ESTIMATOR, None],
    "n_units": [UNITS, None],
    "refine": ["boolean"],
    "early_stopping": ["boolean"],
    "delta_rate": [RATE],
    "n_jobs": N_JOBS,
}


@dataclass(frozen=True)
class LayerSettings:
    """The settings that all hybrid networks have."""

    layer: Any
    n_units: int | None
    refine: bool

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.layer, FrozenEstimator)

    def refuse_if_frozen(self, setting: str) -> None:
        if self.is_frozen:
            raise ValueError(
                f"{setting} would move the centres of a frozen layer. Leave it at its "
                "default, or pass the layer unfrozen."
            )


def for_first_batch(
    job: Job, settings: AnySettings, is_textbook: bool
) -> tuple[Job, AnySettings]:
    """A stream's first batch is shuffled, and fitted without refinement."""
    if not job.is_batch:
        return job, settings
    # With other settings, the stream is refitted as more rows come.
    if is_textbook and not settings.is_frozen and is_one_row(job.rows.X):
        raise ValueError(
            "The first batch places the units, but has only one distinct row. Start "
            "with a larger batch, or give a frozen layer."
        )
    rows = job.rows.subset(job.rng.permutation(len(job.rows)))
    return replace(job, rows=rows), replace(settings, refine=False)


def place_centers(
    job: Job, settings: LayerSettings, rows: Rows, default_size: int, n_iter: int = 20
) -> Array:
    """The layer's centres for `rows`, which are the job's or derived from them."""
    if settings.is_frozen:
        return _frozen_centers(settings.layer, job.encoder)
    if settings.layer is not None:
        return centers_of(fitted_layer(settings.layer, rows, job.rng))
    n_units = settings.n_units or default_size
    rows = first_rows(rows, max(_MIN_ROWS, _ROWS_PER_UNIT * n_units))
    return kmeans(rows.X, rows.weight, n_units, job.rng, n_iter)


def center_placer(
    job: Job, settings: LayerSettings, default_size: int
) -> Callable[[Rows], Array]:
    """A function from a split's rows to starting centres, equally many for each.

    The default layer is fitted anew for each, and a layer of the user's only once.
    """
    if settings.layer is not None:
        centers = place_centers(job, settings, job.rows, default_size)
        return lambda rows: centers
    sizes = [len(split.training) for split in job.splits] or [len(job.rows)]
    n_units = min(settings.n_units or default_size, *sizes)

    def place(rows: Rows) -> Array:
        rows = first_rows(rows, max(_MIN_START_ROWS, _START_ROWS_PER_UNIT * n_units))
        return start_centers(rows.X, rows.weight, n_units, job.rng, n_iter=2)

    return place


def decoded_centers(estimator: NetworkEstimator) -> Array:
    """A fitted network's centres, in the user's columns."""
    centers = estimator._graph.weights_of(FEATURES)["centers"]
    return estimator.encoder_.decode(centers)


def fitted_layer(layer: BaseEstimator, rows: Rows, rng: Rng) -> BaseEstimator:
    """A clone of `layer`, fitted on scaled columns."""
    rows = weighted_sample(rows, sample_size(rows.X.shape[1]), rng)
    layer = seeded_clone(layer, rng)
    if isinstance(layer, KohonenMap):
        _require_plain_distance(layer)
        layer.set_params(standardize=False)  # or it would undo the target's weight
    tags = get_tags(layer)
    if tags.target_tags.required:
        raise ValueError(f"layer={layer!r} needs a target. Use a clusterer.")
    X = rows.X if tags.input_tags.allow_nan else np.nan_to_num(rows.X)
    weight = rows.weight
    if has_fit_parameter(layer, "sample_weight"):
        return layer.fit(X, sample_weight=weight)
    if weight.max() > _MAX_IGNORED_WEIGHT * np.median(weight):
        X = X[rng.choice(len(X), len(X), p=weight / weight.sum())]
    return layer.fit(X)


def _require_plain_distance(layer: KohonenMap) -> None:
    is_euclidean = layer.metric == "euclidean" and layer.feature_weights is None
    if not is_euclidean or not isinstance(layer.init, str):
        raise ValueError(
            "The network picks winners by its own Euclidean distance on the scaled "
            "columns. Leave the layer's metric, feature_weights and init at their "
            "defaults."
        )


def _frozen_centers(layer: FrozenEstimator, encoder: Encoder) -> Array:
    """A frozen layer's centres, taken from the user's scale to the scaled columns."""
    centers = centers_of(layer)
    if centers.shape[1] != encoder.schema.n_columns:
        raise ValueError(
            f"The frozen layer has {centers.shape[1]} columns, but X has "
            f"{encoder.schema.n_columns}. Fit the layer on the same columns."
        )
    names = list(getattr(layer, "feature_names_in_", []))
    if names and encoder.schema.names and names != encoder.schema.names:
        raise ValueError(
            f"The frozen layer was fitted on the columns {names}, but X has "
            f"{encoder.schema.names}. Pass the same columns in the same order."
        )
    if not encoder.schema.levels:
        return encoder.encode(centers)
    if not isinstance(getattr(layer, "encoder_", None), Encoder):
        raise ValueError(
            "X has categories, which the centres of the frozen layer cannot hold. Use "
            "one of this library's clusterers, fitted on the same columns."
        )
    schema = layer.encoder_.schema
    table = schema.to_table(centers)
    cells = encoder.schema.read(table)
    ordered = [j for j, kind in enumerate(schema.kinds) if kind == ORDERED]
    cells[:, ordered] = centers[:, ordered]
    return np.nan_to_num(encoder.encode(cells))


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
        errors = rows.y - predict(centers)
        slopes = slopes / 2 + _unexplained_slopes(rows, centers, errors)
        emphasis = _LEAST_EMPHASIS + slopes / (slopes.mean() or 1)
        centers = place(replace(rows, weight=rows.weight * emphasis))
    return centers


def _unexplained_slopes(rows: Rows, centers: Array, errors: Array) -> Array:
    """For each row, its tile's sum of squared errors over that of squared distances."""
    labels = nearest(rows.X, centers)
    squares = distances_to_own(rows.X, centers, labels)
    error = np.bincount(labels, rows.weight * np.vecdot(errors, errors))
    size = np.bincount(labels, rows.weight * squares)
    padded_size = size + _SIZE_PADDING * size.mean() + _LEAST_SIZE
    return (error / padded_size)[labels]


def centers_of(layer: BaseEstimator) -> Array:
    if not hasattr(layer, "cluster_centers_"):
        raise ValueError(
            f"layer={layer!r} has no cluster_centers_ once fitted. Use a clusterer "
            "that has, such as KohonenMap, KMeans, ARTClusterer or MaxEntropyClusterer."
        )
    return np.array(layer.cluster_centers_, dtype=np.float64, order="C")


def centers_frame(self: NetworkEstimator) -> Any:
    """Return ``centers_`` as a data frame, with the columns' names, levels and dates.

    Returns
    -------
    DataFrame of shape (n_units, n_features)
        A categorical column has the level that is strongest there.
    """
    self._require_fitted()
    return self.encoder_.schema.to_frame(self.centers_)
