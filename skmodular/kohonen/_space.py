"""The space in which a map measures: encoded columns, their weights and a metric."""

from dataclasses import replace
from typing import Any, NamedTuple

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
from .._utils import Array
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
    encoding = ColumnNeeds(
        "standard" if standardize else "isotropic",
        metric.has_origin,
        "keep",
        "distance",
    )
    encoder = fit_encoder(schema, rows, encoding, table, is_batch)
    if not metric.has_origin:
        return encoder
    scale = (
        encoder.scaling.open_ended().scale
        if metric.is_scaled
        else np.ones(encoder.width)
    )
    return replace(encoder, mean=0 * scale, scale=scale)


def column_factors(feature_weights: Any, encoder: Encoder, metric: Euclidean) -> Array:
    """The factor of each encoded column. The columns of a block share its weight."""
    schema, weights = encoder.schema, np.ones(encoder.schema.n_columns)
    if isinstance(feature_weights, dict):
        for key, weight in feature_weights.items():
            block = key if isinstance(key, tuple | range) else [key]
            columns = column_positions(
                block, schema.n_columns, schema.names, "feature_weights"
            )
            weights[columns] = weight / max(len(columns), 1)
    elif feature_weights is not None:
        weights = np.asarray(feature_weights, float)
    if weights.shape != (schema.n_columns,) or not (
        np.isfinite(weights).all() and weights.min() >= 0 < weights.max()
    ):
        raise ValueError(
            f"feature_weights must give the {schema.n_columns} columns weights that "
            "are "
            f"not negative, and not all zero. Got {feature_weights}."
        )
    return np.maximum(weights, _LEAST_WEIGHT * weights.max())[encoder.sources] ** (
        1 / metric.power
    )
