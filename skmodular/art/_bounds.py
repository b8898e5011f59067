"""The ranges of the columns, which ART scales to the unit cube."""

import numpy as np

from .._data import (
    CATEGORY,
    AllRows,
    ColumnNeeds,
    Encoder,
    Readable,
    Schema,
    column_bounds,
    fit_encoder,
    gather,
)
from .._utils import Array, Table


def extremes(rows: AllRows) -> Array:
    """A few rows that have the same least and greatest values as all."""
    (bounds_of_parts,) = rows.total(lambda part: ([column_bounds(part.X)],))
    return np.vstack(bounds_of_parts)


def check_bounds(bounds: Table, X: Readable) -> Array:
    """The lower and upper bound of each column."""
    if bounds is None:
        lower, upper = np.nan_to_num(column_bounds(X))
        # A constant column needs some range, for later rows to be measured in.
        fallback = lower + np.where(lower == 0, 1, np.abs(lower))
        return np.array([lower, np.where(upper > lower, upper, fallback)])
    try:
        lower, upper = bounds
        lower = np.broadcast_to(np.asarray(lower, float), X.shape[1])
        upper = np.broadcast_to(np.asarray(upper, float), X.shape[1])
        if np.isfinite([lower, upper]).all() and (lower < upper).all():
            return np.array([lower, upper])
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "bounds must be (lower, upper) with lower < upper, each a finite number or one "
        f"for each of the {X.shape[1]} columns. Got {bounds!r}."
    )


def fit_art_encoder(
    schema: Schema, rows: AllRows, needs: ColumnNeeds, bounds: Table, is_batch: bool
) -> tuple[Encoder, Array]:
    """The encoder, and the bounds of the user's columns that it scales by."""
    bounds = check_bounds(bounds, extremes(rows))
    numeric = [j for j, kind in enumerate(schema.kinds) if kind != CATEGORY]
    needs = needs._replace(bounds=bounds[:, numeric])
    sample = gather(rows, np.random.default_rng(0))
    return fit_encoder(schema, sample, needs, rows, is_batch), bounds
