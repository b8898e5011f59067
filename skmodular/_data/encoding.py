"""Fitting an encoder."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._utils import Array
from .chunks import AllRows
from .encoder import Encoder
from .rows import Rows
from .scaling import Scaling, fit_scaling
from .schema import Schema
from .views import derived


class Encoding(NamedTuple):
    """What a model needs of its inputs.

    `scaling` is "standard" for equal variances, "center" for zero means alone,
    "isotropic" for one scale that keeps the geometry, "range" for the unit cube, "size"
    for values between -1 and 1 without a shift, or "none". The two for ART take their
    `bounds` from the data unless these are given.
    """

    scaling: str = "standard"
    bounds: Array | None = None


def fit_encoder(
    schema: Schema, rows: AllRows, encoding: Encoding, is_batch: bool = False
) -> Encoder:
    """Fit on all rows, or on the first batch of a stream."""
    if encoding.scaling == "none":
        return Encoder(schema, *Scaling.identity(schema.n_columns))
    if encoding.bounds is not None:
        lower, upper = encoding.bounds
        if encoding.scaling == "range":
            return Encoder(schema, lower, upper - lower)
        return Encoder(schema, 0 * lower, np.maximum(np.abs(lower), np.abs(upper)))
    scaling = fit_scaling(rows, lambda rows: rows.X)
    if encoding.scaling == "center":
        # Centring changes no distance or slope, and spares single precision.
        scaling = Scaling(scaling.mean, np.ones(schema.n_columns))
    elif encoding.scaling == "isotropic":
        scaling = scaling.isotropic()
    return Encoder(schema, *(scaling.open_ended() if is_batch else scaling))


def encode_rows(encoder: Encoder, rows: Rows) -> Rows:
    return replace(rows, X=derived(encoder.encode, rows.X, width=encoder.width))
