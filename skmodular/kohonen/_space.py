"""The space in which a map measures: encoded columns, their weights and a metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data import (
    AllRows,
    ColumnNeeds,
    Encoder,
    Rows,
    Schema,
    column_positions,
    derived,
    fit_encoder,
)
from .._utils import Array, Table
from ._metrics import Euclidean

# A column of no weight keeps this much, so that the units still have its means.
_LEAST_WEIGHT = 1e-12


class Space(NamedTuple):
    encoder: Encoder
    factors: Array
    metric: Euclidean

    def encode(self, cells: Array) -> Array:
        return self.of_encoded(self.encoder.encode(cells))

    def of_encoded(self, encoded: Array) -> Array:
        encoded *= self.factors
        return self.metric.prepared(encoded)

    def unscale(self, centers: Array) -> Array:
        """Take centres to expanded columns in the user's scale."""
        return self.encoder.unscale(centers / self.factors)

    def rows(self, rows: Rows, dtype: type = np.float64) -> Rows:
        X = derived(
            lambda X: self.encode(X).astype(dtype, copy=False),
            rows.X,
            width=self.encoder.width,
        )
        return replace(rows, X=X)


def fit_map_encoder(
    schema: Schema,
    rows: Rows,
    table: AllRows,
    metric: Euclidean,
    standardize: bool,
    is_batch: bool,
) -> Encoder:
    """Angles and overlaps are measured from zero, so they get no centring or curve."""
    needs = ColumnNeeds(
        scaling="standard" if standardize else "isotropic",
        is_linear=metric.has_origin,
        gaps="keep",
        categories="distance",
        derives_inputs=False,
    )
    encoder = fit_encoder(schema, rows, needs, table, is_batch)
    if not metric.has_origin:
        return encoder
    if metric.is_scaled:
        scale = encoder.scaling.open_ended().scale
    else:
        scale = np.ones(encoder.width)
    return replace(encoder, mean=0 * scale, scale=scale)


def column_factors(
    feature_weights: Table, encoder: Encoder, metric: Euclidean
) -> Array:
    """The factor of each encoded column."""
    n_columns = encoder.schema.n_columns
    weights = _column_weights(feature_weights, encoder.schema)
    is_valid = (
        weights.shape == (n_columns,)
        and np.isfinite(weights).all()
        and weights.min() >= 0
        and weights.max() > 0
    )
    if not is_valid:
        raise ValueError(
            f"feature_weights must give the {n_columns} columns weights that are not "
            f"negative, and not all zero. Got {feature_weights}."
        )
    weights = np.maximum(weights, _LEAST_WEIGHT * weights.max())
    return weights[encoder.sources] ** (1 / metric.power)


def _column_weights(feature_weights: Table, schema: Schema) -> Array:
    """The weight of each of the user's columns. Those of a block share its weight."""
    if feature_weights is None:
        return np.ones(schema.n_columns)
    if not isinstance(feature_weights, dict):
        return np.asarray(feature_weights, float)
    weights = np.ones(schema.n_columns)
    for key, weight in feature_weights.items():
        block = key if isinstance(key, tuple | range) else [key]
        columns = column_positions(
            block, schema.n_columns, schema.names, "feature_weights"
        )
        weights[columns] = weight / max(len(columns), 1)
    return weights
