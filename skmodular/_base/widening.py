"""Fitting what levels, gaps and later dates do to the size of a regressor's errors."""

from collections.abc import Callable

import numpy as np

from .._data import UNSEEN, Rows, Schema, n_places, places_of, sample_size
from .._engine import Weights
from .._utils import Array

# Scales are mean absolute errors. This is the square of a standard normal one.
NORMAL_SQUARED_SCALE = 2 / np.pi
# The predictions that measure the cost of gaps, in all and for each column.
_BLANKED_ROWS = 4096
# Such a row counts as this many copies against the limit on memory.
_BLANKED_COPIES = 4
_ROWS_PER_COLUMN = 8, 256
# A wider table is blanked in this many blocks of columns.
_MOST_BLOCKS = 128
_N_DEFLATIONS = 3
_N_PASSES = 2
# One large error must not set a level's factor.
_LARGEST_RATIO = 5
# Levels get factors if they differ by this many standard errors of a chi-squared test.
_CLEARLY = 3
_TINY = 1e-12

# From cells to standardised predictions.
Predictor = Callable[[Array], Array]


def costs_of_ignorance(predict: Predictor, cells: Array, schema: Schema) -> Weights:
    """What a gap in each column, and an unseen level, add to the squared scale.

    The training rows may have neither, so some rows are predicted with and without.
    """
    predicted = predict(cells)
    all_columns = np.arange(schema.n_columns)
    categories = np.array(list(schema.levels), np.intp)
    gaps = _changes(predict, cells, predicted, all_columns, np.nan)
    unseen = _changes(predict, cells, predicted, categories, UNSEEN)
    # A new level differs from the mean of k others by more than they do themselves.
    n_levels = np.array([max(len(levels), 2) for levels in schema.levels.values()])
    unseen *= ((n_levels + 1) / (n_levels - 1))[:, None]
    return {"gaps": gaps, "unseen": unseen}


def n_blanked_rows(n_columns: int) -> int:
    """How many rows `costs_of_ignorance` needs."""
    total = sample_size(_BLANKED_COPIES * n_columns, _BLANKED_ROWS)
    return int(np.clip(total // min(n_columns, _MOST_BLOCKS), *_ROWS_PER_COLUMN))


def _changes(
    predict: Predictor, cells: Array, predicted: Array, columns: Array, blank: float
) -> Array:
    """The squared scale of the change in the predictions as each column is blanked."""
    changes = np.zeros((len(columns), predicted.shape[1]))
    if not len(columns):
        return changes
    blocks = np.array_split(np.arange(len(columns)), min(len(columns), _MOST_BLOCKS))
    blanked = np.repeat(cells[None], len(blocks), axis=0)
    for table, block in zip(blanked, blocks, strict=True):
        table[:, columns[block]] = blank
    outputs = _outputs_or_gaps(predict, blanked, predicted.shape)
    for block, squares in zip(blocks, (outputs - predicted) ** 2, strict=True):
        n_known = np.count_nonzero(~np.isnan(cells[:, columns[block]]))
        changes[block] = np.nansum(squares, axis=0) / max(n_known, 1)
    return NORMAL_SQUARED_SCALE * changes


def _outputs_or_gaps(
    predict: Predictor, tables: Array, shape: tuple[int, ...]
) -> Array:
    """Another library's member may refuse a table, and then never predicts for such."""
    try:
        return predict(tables.reshape(-1, tables.shape[-1])).reshape(-1, *shape)
    except Exception:  # each library has errors of its own
        if len(tables) == 1:
            return np.full((1, *shape), np.nan)
    return np.concatenate([_outputs_or_gaps(predict, t[None], shape) for t in tables])


def deflated(rows: Rows, variances: Array) -> Array:
    """The errors `y`, as large as they would be without the added `variances`."""
    errors = rows.y
    for _ in range(_N_DEFLATIONS):
        usual = np.average(np.abs(errors), axis=0, weights=rows.weight) ** 2 + _TINY
        errors = rows.y * np.sqrt(usual / (usual + variances))
    return errors


def level_factors(errors: Rows, schema: Schema) -> dict[int, Array]:
    """Factors for each category whose levels clearly differ in their errors.

    The rows have cells as `X`, and errors over their scale as `y`.
    """
    n_levels = {j: len(levels) for j, levels in schema.levels.items()}
    places = {j: places_of(errors.X[:, j], n) for j, n in n_levels.items()}
    return _backfitted(errors, places, {j: n_places(n) for j, n in n_levels.items()})


def gap_logs(errors: Rows) -> Array:
    """By column, the logarithm of what real gaps still do to the `errors`."""
    is_gap = np.isnan(errors.X)
    places = {j: 1 * is_gap[:, j] for j in np.flatnonzero(is_gap.any(axis=0)).tolist()}
    logs = np.zeros((is_gap.shape[1], errors.y.shape[1]))
    factors = _backfitted(errors, places, dict.fromkeys(places, 2))
    for j, (with_value, with_gap) in factors.items():
        logs[j] = np.log(with_gap / with_value)
    return logs


def _backfitted(
    errors: Rows, places: dict[int, Array], lengths: dict[int, int]
) -> dict[int, Array]:
    sizes = np.abs(errors.y) + _TINY
    factors: dict[int, Array] = {}
    for j in _N_PASSES * list(places):
        if j in factors:
            sizes = sizes * factors.pop(j)[places[j]]
        by_output = [
            _shrunken_ratios(column, errors.weight, places[j], lengths[j])
            for column in sizes.T
        ]
        found = np.column_stack(by_output)
        if (found != 1).any():
            factors[j] = found
            sizes = sizes / found[places[j]]
    return factors


def _shrunken_ratios(sizes: Array, weight: Array, places: Array, length: int) -> Array:
    """Each level's mean size over that of all, by empirical Bayes."""
    mass = np.bincount(places, weight, length)
    n_free = np.count_nonzero(mass) - 1

    def means_of(values: Array) -> Array:
        return np.bincount(places, weight * values, length) / np.maximum(mass, _TINY)

    sizes = np.minimum(sizes, _LARGEST_RATIO * np.maximum(means_of(sizes), 1)[places])
    ratios = sizes / np.average(sizes, weights=weight)
    excesses = means_of(ratios - 1)
    variance = np.average((ratios - 1) ** 2, weights=weight) + _TINY
    chi_squared = mass @ excesses**2 / variance
    if not n_free or chi_squared < n_free + _CLEARLY * np.sqrt(2 * n_free):
        return np.ones(length)
    spread_mass = mass.sum() - mass @ mass / mass.sum()
    prior_mass = spread_mass / (chi_squared - n_free)
    return 1 + excesses * mass / (mass + prior_mass)
