"""Filling a gap from the other numeric columns, where they explain its column.

The columns are taken to be a few common factors plus noise, which is probabilistic PCA
(Tipping and Bishop, 1999). A gap gets its expected value, given the rest of its row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from .._utils import Array
from .blocks import map_blocks
from .curves import medians_of, robust_scales
from .record import Record
from .scaling import Scaling

_MOST_FACTORS = 24
_ROWS_PER_FACTOR = 3
_MIN_ROWS = 20
_MOST_ROWS = 1000
_MOST_TESTED_ROWS = 100
_N_PASSES = 5
# Beyond this, an approximate decomposition is quicker.
_MOST_EXACT_COLUMNS = 200
# A column is filled if the others explain this share of it on rows that were held out.
# One with the smaller share may still help to explain another.
_EXPLAINED = 0.5
_INVOLVED = 0.1
# Values this many robust standard deviations out would decide the factors alone.
_FENCE = 10
# Keeps the equations solvable where columns are exact sums of others.
_LEAST_NOISE = 1e-9


@dataclass(frozen=True, eq=False)
class Imputer(Record):
    """A factor model of some `columns`, of which it fills those that are `explained`.

    `loadings`, of shape (n_columns, n_factors), are in multiples of the noise.
    """

    columns: Array
    explained: Array
    mean: Array
    scale: Array
    loadings: Array

    def fill(self, numbers: Array, bounds: Array) -> Array:
        """The numeric columns, with some gaps filled. Other gaps stay."""
        rows = self._rows_to_fill(numbers)
        if not len(rows):
            return numbers
        cells = np.ix_(rows, self.columns)
        given = numbers[cells]
        expected = np.clip(self._expected(given, bounds), *bounds[:, self.columns])
        filled = np.array(numbers)
        filled[cells] = np.where(np.isnan(given) & self.explained, expected, given)
        return filled

    def backward(self, numbers: Array, bounds: Array, grad: Array) -> Array:
        """From the gradient along the filled columns to that along the given ones."""
        rows = self._rows_to_fill(numbers)
        if not len(rows):
            return grad
        cells = np.ix_(rows, self.columns)
        given = numbers[cells]
        is_gap = np.isnan(given)
        expected = self._expected(given, bounds)
        lower, upper = bounds[:, self.columns]
        follows = is_gap & self.explained & (lower < expected) & (expected < upper)
        pulls = _projected(self.loadings, is_gap, grad[cells] * follows * self.scale)
        total = np.array(grad)
        total[cells] += pulls / self.scale * ((lower <= given) & (given <= upper))
        return total

    def residuals(self, numbers: Array) -> Array:
        """What the factors leave of each of the `columns`, in standard deviations."""
        scores = (numbers[:, self.columns] - self.mean) / self.scale
        expected = _projected(self.loadings, np.isnan(scores), np.nan_to_num(scores))
        return np.nan_to_num(scores - expected)

    def select(self, columns: list[int]) -> Self | None:
        """The model of some of the numeric columns, which are numbered anew."""
        places = {column: k for k, column in enumerate(self.columns.tolist())}
        chosen = [i for i, column in enumerate(columns) if column in places]
        index = [places[columns[i]] for i in chosen]
        if len(index) < 2:
            return None
        return type(self)(
            np.array(chosen),
            self.explained[index],
            self.mean[index],
            self.scale[index],
            self.loadings[index],
        )

    def _rows_to_fill(self, numbers: Array) -> Array:
        is_gap = np.isnan(numbers[:, self.columns[self.explained]])
        return np.flatnonzero(is_gap.any(axis=1))

    def _expected(self, given: Array, bounds: Array) -> Array:
        scores = (np.clip(given, *bounds[:, self.columns]) - self.mean) / self.scale
        expected = _projected(self.loadings, np.isnan(scores), np.nan_to_num(scores))
        return self.mean + self.scale * expected


def fit_imputer(numbers: Array) -> Imputer | None:
    """From a sample of the numeric columns. None if none is explained."""
    if len(numbers) < _MIN_ROWS or numbers.shape[1] < 2:
        return None
    # A stream's rows come in the user's order.
    numbers = numbers[np.random.default_rng(0).permutation(len(numbers))[:_MOST_ROWS]]
    ordered = np.sort(numbers.T).T
    medians = medians_of(ordered)
    spreads = robust_scales(ordered, medians)
    with np.errstate(over="ignore"):
        numbers = np.where(abs(numbers - medians) <= _FENCE * spreads, numbers, np.nan)
    has_values = np.count_nonzero(~np.isnan(numbers), axis=0) >= _MIN_ROWS
    columns = np.flatnonzero(has_values)
    mean, scale = Scaling.of(numbers[:, columns], np.ones(len(numbers)))
    varies = scale > 0
    columns = columns[varies]
    if len(columns) < 2:
        return None
    scores = (numbers[:, columns] - mean[varies]) / scale[varies]
    shares = _explained_shares(scores)
    used = shares > _INVOLVED
    if shares.max() <= _EXPLAINED or used.sum() < 2:
        return None
    center, loadings = _fit_factors(scores[:, used])
    scale = scale[varies][used]
    mean = mean[varies][used] + scale * center
    return Imputer(columns[used], shares[used] > _EXPLAINED, mean, scale, loadings)


def _explained_shares(scores: Array) -> Array:
    """For each column, the R-squared of its values from the rest of held-out rows."""
    n_tested = min(len(scores) // 3, _MOST_TESTED_ROWS)
    center, loadings = _fit_factors(scores[n_tested:])
    is_gap = np.isnan(scores[:n_tested])
    tested = np.nan_to_num(scores[:n_tested] - center)
    inverses = np.linalg.inv(_precisions(loadings, is_gap))
    spread = loadings @ inverses
    fitted = np.vecdot(spread, (tested @ loadings)[:, None])
    leverages = np.vecdot(spread, loadings)
    # The usual shortcut for leaving one value out of a ridge regression.
    errors = (tested - fitted) / np.maximum(1 - leverages, _LEAST_NOISE**2) * ~is_gap
    variation = np.sum(tested**2, axis=0)
    unexplained = np.sum(errors**2, axis=0) / np.where(variation > 0, variation, np.nan)
    return np.nan_to_num(1 - unexplained)


def _fit_factors(scores: Array) -> tuple[Array, Array]:
    """The centre and the loadings. Gaps are filled from the last pass's factors."""
    is_gap = np.isnan(scores)
    filled = np.nan_to_num(scores)
    center, loadings = _principal_factors(filled)
    rows = is_gap.any(axis=1)
    for _ in range(_N_PASSES * rows.any()):
        known = np.nan_to_num(scores[rows] - center)
        expected = center + _projected(loadings, is_gap[rows], known)
        filled[rows] = np.where(is_gap[rows], expected, scores[rows])
        center, loadings = _principal_factors(filled)
    return center, loadings


def _principal_factors(scores: Array) -> tuple[Array, Array]:
    n_rows, n_columns = scores.shape
    n_factors = min(_MOST_FACTORS, n_columns - 1, n_rows // _ROWS_PER_FACTOR)
    center = scores.mean(axis=0)
    centered = (scores - center) / np.sqrt(n_rows)
    if n_columns <= _MOST_EXACT_COLUMNS:
        variances, axes = np.linalg.eigh(centered.T @ centered)
        variances = variances[-n_factors:]
        axes = axes[:, -n_factors:]
    else:
        axes, sizes, _ = randomized_svd(centered.T, n_factors, n_iter=2, random_state=0)
        variances = sizes**2
    rest = np.vdot(centered, centered) - variances.sum()
    noise = max(rest / (n_columns - n_factors), _LEAST_NOISE)
    return center, axes * np.sqrt(np.maximum(variances / noise - 1, 0))


def _precisions(loadings: Array, is_gap: Array) -> Array:
    """For each row, the precision matrix of its factors, given its known columns."""
    n_factors = loadings.shape[1]
    known = loadings.T * ~is_gap[:, None]
    return known @ loadings + np.eye(n_factors)


def _projected(loadings: Array, is_gap: Array, values: Array) -> Array:
    """Each row's `values`, taken to its factors and back to all columns."""

    def of_block(is_gap: Array, values: Array) -> Array:
        precisions = _precisions(loadings, is_gap)
        factors = np.linalg.solve(precisions, (values @ loadings)[..., None])
        return factors[..., 0] @ loadings.T

    return map_blocks(of_block, is_gap, values, width=loadings.size)
