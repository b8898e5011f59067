"""The start of a stream, and its extreme targets."""

from dataclasses import replace

import numpy as np

from .._data import Rows, Schema, after_warm_up, sample_size
from .._utils import Array
from .stream_state import KeptRows, Stream, TargetBounds

# A first batch fixes the scaling and the units. Until this many rows have come they are
# kept, and the model starts anew from all of them each time that their number doubles.
_WARM_UP_ROWS = 1000
# A batch of this many warm-ups gains nothing from the rows that were kept.
_LARGE_BATCH = 10
# A target counts as at most this many times as far out as any before it. One absurd
# value then does little harm, while large values that recur soon count in full.
_GROWTH = 3.0


def warm_up(
    stream: Stream | None, schema: Schema, rows: Rows, must_start: bool
) -> tuple[Stream, Schema, Rows | None]:
    """The stream's new state, and what to start anew from, if it is time to."""
    if stream and not stream.kept:
        return stream, schema, None
    limit = sample_size(rows.X.shape[1], _WARM_UP_ROWS)
    if stream and stream.kept and len(rows) < _LARGE_BATCH * limit:
        rows = _after(stream.kept, rows)
    if len(rows) >= limit:
        schema, X = after_warm_up(schema, rows.X)
        return Stream(n_started=len(rows)), schema, replace(rows, X=X)
    kept = KeptRows(np.array(rows.X[:]), np.array(rows.y[:]), rows.weight.copy())
    if must_start or not stream or len(rows) >= 2 * stream.n_started:
        return Stream(n_started=len(rows), kept=kept), schema, rows
    return replace(stream, kept=kept), schema, None


def _after(kept: KeptRows, rows: Rows) -> Rows:
    X = np.concatenate([kept.X, rows.X[:]])
    y = np.concatenate([kept.y, rows.y[:]])
    return Rows(X, y, np.concatenate([kept.weight, rows.weight]), rows.has_classes)


def first_target_bounds(y: Array) -> TargetBounds:
    """Each target's centre, and how far from it more than one row lies."""
    center = np.median(y, axis=0)
    distances = np.sort(np.abs(y - center), axis=0)
    return TargetBounds(center, distances[-min(2, len(y))].copy())


def within_target_bounds(rows: Rows, bounds: TargetBounds) -> tuple[Rows, TargetBounds]:
    """The rows with lone extreme targets drawn in, and the bounds after them."""
    y = rows.y.copy()
    center = bounds.center
    reach = bounds.reach.copy()
    for column, distances in enumerate(np.abs(y - center).T):
        beyond = np.flatnonzero(distances > reach[column])
        for row in beyond[np.argsort(distances[beyond])]:
            reach[column] = min(distances[row], _GROWTH * reach[column] or np.inf)
            if reach[column] < distances[row]:
                side = np.sign(y[row, column] - center[column])
                y[row, column] = center[column] + side * reach[column]
    return replace(rows, y=y), TargetBounds(center, reach)
