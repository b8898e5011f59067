"""Each level's own slope along a numeric column, for levels that have no indicator.

A target mean lets such a level shift the prediction. Its slope, as one more input, lets
it change how the prediction follows a number.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._utils import Array
from .blocks import Sums, map_blocks
from .categories import level_mass, n_places, places_of
from .chunks import AllRows
from .encoder import Encoder
from .rows import Rows
from .sampling import first_rows, sample_size
from .scaling import Scaling

N_FOLDS = 5
_SAMPLE_ROWS = 50_000
_MOST_NUMBERS = 100
_MOST_TARGETS = 3
_MOST_SLOPES = 4
# Fewer rows than this say nothing of a level's slope.
_MIN_ROWS = 10
# Slopes are added if, out of fold, they explain this share of the variation within the
# levels, and this many standard errors.
_CLEAR_GAIN = 0.01
_STANDARD_ERRORS = 3
# Slopes are shrunk towards the common one with the strength of one of these many rows.
_STRENGTHS = np.array([1.0, 4, 16, 64])
# Keeps divisions finite for a level without rows.
_LEAST_MASS = 1e-9


class Slope(NamedTuple):
    """The slope of a target along a numeric column, and how much it is shrunk."""

    column: int
    target: int
    strength: float


def slopes_that_differ(encoder: Encoder, rows: Rows) -> dict[int, list[Slope]]:
    """For each category that needs any, the slopes that differ between its levels."""
    if not (encoder.categories and len(encoder.numeric_columns)):
        return {}
    rows = first_rows(rows, sample_size(encoder.width, _SAMPLE_ROWS))
    columns = [j for j in encoder.categories if _lacks_indicators(encoder, j, rows)]
    if not columns:
        return {}
    x = _numbers(encoder, rows.X)[:, :_MOST_NUMBERS]
    x = x - np.average(x, axis=0, weights=rows.weight)
    targets = np.argsort(-rows.class_mass, kind="stable")[: rows.y.shape[1] - 1]
    if not rows.has_classes:
        targets = np.arange(rows.y.shape[1])
    targets = targets[:_MOST_TARGETS]
    y = Scaling.of(rows.y, rows.weight).apply(rows.y)[:, targets]
    # What the numbers explain together would otherwise be noise to each of them.
    residuals = y - x @ np.linalg.lstsq(x, y)[0]
    found = {}
    for j in columns:
        candidates = []
        for target, residual in zip(targets.tolist(), residuals.T, strict=True):
            sums = _sums(encoder, j, rows, x, residual[:, None])
            gains, strengths = _gains(sums)
            candidates += [
                (gains[k], Slope(k, target, strengths[k]))
                for k in np.flatnonzero(gains > _CLEAR_GAIN).tolist()
            ]
        if candidates:
            found[j] = [slope for _, slope in sorted(candidates)[-_MOST_SLOPES:]]
    return found


def fit_slopes(
    encoder: Encoder,
    column: int,
    slopes: list[Slope],
    rows: AllRows,
    y_scaling: Scaling,
) -> Array:
    """Each level's offset from the common slope, as `_fit_means` gives the means."""
    numbers = [slope.column for slope in slopes]
    targets = [slope.target for slope in slopes]

    def statistics(part: Rows) -> Sums:
        x = map_blocks(lambda X: _numbers(encoder, X)[:, numbers], part.X)
        y = map_blocks(lambda y: y_scaling.apply(y)[:, targets], part.y)
        return (_sums(encoder, column, part, x, y),)

    (by_fold,) = rows.total(statistics)
    total = by_fold.sum(axis=1, keepdims=True)
    xx, xy, _ = _centered(np.concatenate([total - by_fold, total], axis=1))
    strengths = np.array([slope.strength for slope in slopes])
    return (xy - _common(xx, xy) * xx) / (xx + strengths)


def _lacks_indicators(encoder: Encoder, column: int, rows: Rows) -> bool:
    """Whether some level with enough rows shares its indicator with others."""
    slots = encoder.categories[column]["slots"]
    n_levels = len(encoder.schema.levels[column])
    counts = level_mass(rows.X[:, column], np.ones(len(rows)), n_levels)
    is_shared = (np.bincount(slots)[slots] > 1) & (counts >= _MIN_ROWS)
    return bool(is_shared[:-1].any())


def _numbers(encoder: Encoder, cells: Array) -> Array:
    return encoder.encode(cells)[:, : len(encoder.numeric_columns)]


def _sums(encoder: Encoder, column: int, rows: Rows, x: Array, y: Array) -> Array:
    """The weighted sums of 1, x, y, xx, xy and yy, by fold, level and column of x."""
    n_levels = len(encoder.schema.levels[column])
    size = n_places(n_levels)
    levels = map_blocks(lambda X: places_of(X[:, column], n_levels), rows.X)
    bins = rows.groups % N_FOLDS * size + levels
    shape = N_FOLDS * size, len(rows)
    members = csr_array((rows.weight, (bins, np.arange(len(rows)))), shape)
    terms = np.ones((len(x), 1)), x, y, x * x, x * y, y * y
    sums = np.broadcast_arrays(*(members @ term for term in terms))
    return np.reshape(sums, (len(terms), N_FOLDS, size, -1))


def _centered(sums: Array) -> tuple[Array, Array, Array]:
    """The sums of squares and products about each level's own means."""
    mass, x, y, xx, xy, yy = sums
    mass = np.maximum(mass, _LEAST_MASS)
    return np.maximum(xx - x * x / mass, 0), xy - x * y / mass, yy - y * y / mass


def _common(xx: Array, xy: Array) -> Array:
    return xy.sum(axis=1, keepdims=True) / (xx.sum(axis=1, keepdims=True) + _LEAST_MASS)


def _gains(by_fold: Array) -> tuple[Array, Array]:
    """For each number, what the levels' slopes explain, and their best strength."""
    # A level with fewer rows cannot be both fitted and tested.
    by_fold = by_fold[:, :, by_fold[0, :, :, 0].sum(axis=0) > 2]
    xx, xy, _ = _centered(by_fold.sum(axis=1, keepdims=True) - by_fold)
    common = _common(xx, xy)
    offsets = (xy - common * xx) / (xx + _STRENGTHS[:, None, None, None])
    xx, xy, yy = _centered(by_fold)
    by_level = np.sum(2 * offsets * (xy - common * xx) - offsets**2 * xx, axis=1)
    gains = by_level.sum(axis=1)
    is_clear = gains > _STANDARD_ERRORS * np.sqrt(
        by_level.shape[1] * by_level.var(axis=1)
    )
    shares = gains * is_clear / (yy.sum(axis=(0, 1)) + _LEAST_MASS)
    return shares.max(axis=0), _STRENGTHS[gains.argmax(axis=0)]
