"""The start of a stream, and its extreme targets."""

from dataclasses import replace

import numpy as np

from .._data import Rows, sample_size
from .._utils import Array, State

# A first batch fixes the scaling and the units. Until this many rows have come they are
# kept, and the model starts anew from all of them each time that their number doubles.
_WARM_UP_ROWS = 1000
# A target counts as at most this many times as far out as any before it. One absurd
# value then does little harm, while large values that recur soon count in full.
_GROWTH = 3.0


def warm_up(stream: State, rows: Rows, must_start: bool) -> tuple[State, Rows | None]:
    """The stream's new state, and the rows to start anew from, if it is time to."""
    if stream and "kept" not in stream:
        return stream, None
    limit = sample_size(rows.X.shape[1], _WARM_UP_ROWS)
    if stream and len(rows) < 10 * limit:
        new = rows.X[:], rows.y[:], rows.weight
        X, y, weight = map(np.concatenate, zip(stream["kept"], new, strict=True))
        rows = Rows(X, y, weight, rows.has_classes)
    if len(rows) >= limit:
        return {"n_started": len(rows)}, rows
    kept = np.array(rows.X[:]), np.array(rows.y[:]), rows.weight.copy()
    if must_start or len(rows) >= 2 * stream.get("n_started", 0):
        return {"n_started": len(rows), "kept": kept}, rows
    return stream | {"kept": kept}, None


def first_target_bounds(y: Array) -> Array:
    """Each target's centre, and how far from it more than one row lies."""
    center = np.median(y, axis=0)
    return np.array([center, np.sort(np.abs(y - center), axis=0)[-min(2, len(y))]])


def within_target_bounds(rows: Rows, bounds: Array) -> tuple[Rows, Array]:
    """The rows with lone extreme targets drawn in, and the bounds after them."""
    y, (center, reach) = rows.y.copy(), bounds.copy()
    for column, own in enumerate(np.abs(y - center).T):
        beyond = np.flatnonzero(own > reach[column])
        for row in beyond[np.argsort(own[beyond])]:
            reach[column] = min(own[row], _GROWTH * reach[column] or np.inf)
            if reach[column] < own[row]:
                side = np.sign(y[row, column] - center[column])
                y[row, column] = center[column] + side * reach[column]
    return replace(rows, y=y), np.array([center, reach])
