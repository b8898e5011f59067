"""Shapley values of the user's columns, from walks between rows.

A walk goes from a background row to the row to explain, one column at a time, and
credits each column with the change in the output. The mean over random orders is the
Shapley value (Castro, Gomez and Tejada, 2009). Each order is also walked in reverse,
which cancels much of the error.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._data import UNSEEN, Readable, evenly_spaced, map_blocks
from .._utils import Array, Table, require_at_most
from .methods import row_by_row

# A row gets this many pairs of walks over the square of its columns, within bounds.
# With more columns, each matters less, and a walk takes longer.
_WORK = 3600
_N_PAIRS = 8, 128
_DEFAULT_BACKGROUND_ROWS = 128
_MOST_BACKGROUND_ROWS = 2000
_MOST_COLUMNS = 5000
# Bounds the memory for the rows along the walks.
_CELLS_AT_ONCE = 2**21

Outputs = Callable[[Array], Array]


@row_by_row
def predict_contributions(self: Any, X: Table, background: Table = None) -> Array:
    """Return how much each column adds to each row's prediction: its Shapley value.

    A row's contributions and the baseline add up to its prediction or, for a
    classifier, to each of its probabilities.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    background : array-like of shape (n_rows, n_features), default=None
        The rows to compare with. Of more than 2,000, a sample is used. None means rows
        that are drawn from each column's training distribution, column by column.

    Returns
    -------
    ndarray of shape (n_samples, n_features + 1)
        The last column is the baseline: the mean prediction for the background. Classes
        or several outputs are a third axis.
    """
    cells = self._read(X)
    what = "For predict_contributions, the number of columns"
    require_at_most(cells.shape[1], _MOST_COLUMNS, what)
    rng = np.random.default_rng(0)
    if background is None:
        marginals = self.encoder_.marginals
        n_rows = min(len(marginals), _DEFAULT_BACKGROUND_ROWS)
        reference = rng.permuted(evenly_spaced(marginals, n_rows), axis=0)
    else:
        reference = self._read(background)
        reference = reference[rng.permutation(len(reference))[:_MOST_BACKGROUND_ROWS]]
    values = _shapley_values(self._outputs, cells, reference)
    if self._may_read_text:
        values = _with_unseen_text(values, cells[:], self._evaluate(X))
    return values[..., 0] if self._y_is_flat else values


def _shapley_values(outputs: Outputs, cells: Readable, background: Array) -> Array:
    """Shape (n_rows, n_columns + 1, n_outputs). A row's batch makes no difference."""
    n_columns = background.shape[1]
    n_walks = 2 * int(np.clip(_WORK // n_columns**2, *_N_PAIRS))
    at_background = outputs(background)
    order = np.argsort(at_background[:, 0], kind="stable")
    chosen = evenly_spaced(order, min(n_walks, len(order)))
    correction = _sampling_error(outputs, background, chosen)
    baseline = at_background.mean(axis=0)
    # Each start has as many walks as any other.
    rng = np.random.default_rng(0)
    starts = background[rng.permutation(np.tile(chosen, n_walks // len(chosen)))]
    turns = rng.permuted(np.tile(np.arange(n_columns), (len(starts), 1)), axis=1)
    turns[1::2] = n_columns - 1 - turns[:-1:2]

    def of_block(rows: Array) -> Array:
        credits = _mean_credits(outputs, starts, turns, rows)
        baselines = np.broadcast_to(baseline, (len(rows), 1, len(baseline)))
        return np.concatenate([credits - correction, baselines], axis=1)

    return map_blocks(of_block, cells, width=turns.size)


def _sampling_error(
    outputs: Outputs, background: Array, chosen: Array
) -> Array | float:
    """By how much each column's credit is too high, if only the `chosen` rows start.

    Walks from one row to all the others show how those rows differ from the rest. That
    control variate is exact for an additive model.
    """
    if len(chosen) == len(background):
        return 0.0
    middle = background[[chosen[len(chosen) // 2]]]
    turns = np.arange(background.shape[1])[None]
    credits = _mean_credits(outputs, middle, turns, background)
    return credits.mean(axis=0) - credits[chosen].mean(axis=0)


def _mean_credits(outputs: Outputs, starts: Array, turns: Array, ends: Array) -> Array:
    """For each end, each column's change of the output, averaged over the walks.

    Each walk has a start, and a turn at which each column takes the end's value.
    """
    n_walks, n_columns = turns.shape
    n_steps = max(1, _CELLS_AT_ONCE // (n_walks * n_columns))
    n_ends = max(1, n_steps // n_columns)
    at_starts = outputs(starts)[None, :, None]
    credits = []
    for first in range(0, len(ends), n_ends):
        chosen = ends[first : first + n_ends]
        along = [np.repeat(at_starts, len(chosen), axis=0)]
        for step in range(0, n_columns, n_steps):
            steps = np.arange(step, min(step + n_steps, n_columns))
            has_moved = turns[:, None] <= steps[:, None]
            points = np.where(has_moved, chosen[:, None, None], starts[:, None])
            values = outputs(points.reshape(-1, n_columns))
            along.append(values.reshape(*points.shape[:-1], -1))
        changes = np.diff(np.concatenate(along, axis=2), axis=2)
        by_column = np.take_along_axis(changes, turns[None, ..., None], axis=2)
        credits.append(by_column.mean(axis=1))
    return np.concatenate(credits)


def _with_unseen_text(values: Array, cells: Array, predicted: Array) -> Array:
    """Cells cannot hold new text, so the columns that have some share what it adds."""
    is_unseen = cells == UNSEEN
    shares = is_unseen / np.maximum(is_unseen.sum(axis=1, keepdims=True), 1)
    unexplained = predicted - values.sum(axis=1)
    values[:, :-1] += shares[..., None] * unexplained[:, None]
    return values
