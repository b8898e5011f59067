"""Which long-tailed columns stay straight, because the target follows them."""

from dataclasses import replace

import numpy as np

from .._utils import Array
from .encoder import Encoder
from .rows import Rows
from .sampling import first_rows, sample_size
from .scaling import Scaling

# Going straight must explain this share more of what there is to explain. Each column's
# gain must also exceed `_CHANCE / n_rows`, which chance alone seldom gives.
_CLEAR_GAIN = 0.02
_CHANCE = 4
_SAMPLE_ROWS = 10_000
# Columns are judged together if a regression on them all is this small and determined.
_MOST_TERMS = 1000
_SPARE_ROWS = 10
_RIDGE = 1e-8
_TINY = 1e-300


def with_lines_that_fit(encoder: Encoder, rows: Rows) -> Encoder:
    """Take away each curve whose column predicts the training targets better without.

    A long tail is then no outlier: the target follows it.
    """
    if not (rows.has_values and encoder.has_curves):
        return encoder
    rows = first_rows(rows, sample_size(encoder.width, _SAMPLE_ROWS))
    curved = np.flatnonzero(encoder.curve_of >= 0)
    numbers = _curved_numbers(encoder, rows)
    line = Scaling.of(numbers, rows.weight)
    roots = np.sqrt(rows.weight / rows.weight.sum())[:, None]

    def normalized(X: Array) -> Array:
        return roots * np.nan_to_num(Scaling.of(X, rows.weight).apply(X))

    y = normalized(rows.y)
    lines = normalized(numbers)
    encoded = normalized(encoder.encode(rows.X))
    is_better = _better_alone(lines, encoded[:, curved], y)
    is_better |= _better_together(lines, encoded, curved, y)
    return _straightened(encoder, line, is_better)


def without_curves(encoder: Encoder, rows: Rows) -> Encoder:
    """The encoder with every column straight. Absurd values are still clipped."""
    rows = first_rows(rows, sample_size(encoder.width, _SAMPLE_ROWS))
    line = Scaling.of(_curved_numbers(encoder, rows), rows.weight)
    return _straightened(encoder, line, np.ones(len(line.mean), bool))


def _curved_numbers(encoder: Encoder, rows: Rows) -> Array:
    curved = np.flatnonzero(encoder.curve_of >= 0)
    return np.clip(encoder.expand(rows.X)[:, curved], *encoder.bounds[:, curved])


def _straightened(encoder: Encoder, line: Scaling, is_chosen: Array) -> Encoder:
    """`line` and `is_chosen` have an entry for each column that has a curve."""
    straight = np.flatnonzero(encoder.curve_of >= 0)[is_chosen]
    mean = np.array(encoder.mean)
    mean[straight] = line.mean[is_chosen]
    scale = np.array(encoder.scale)
    scale[straight] = line.scale[is_chosen]
    curve_of = np.array(encoder.curve_of)
    curve_of[straight] = -1
    return replace(encoder, mean=mean, scale=scale, curve_of=curve_of)


def _better_alone(lines: Array, curves: Array, y: Array) -> Array:
    gains = np.mean((lines.T @ y) ** 2 - (curves.T @ y) ** 2, axis=1)
    return gains > _CLEAR_GAIN + _CHANCE / len(y)


def _better_together(lines: Array, encoded: Array, curved: Array, y: Array) -> Array:
    """In a regression on both forms of all columns, whose line is missed more.

    One of many columns in a sum gains little alone, because the others are its noise.
    """
    n_lines = lines.shape[1]
    n_terms = n_lines + encoded.shape[1]
    n_degrees = len(y) - n_terms
    if n_terms > _MOST_TERMS or n_degrees < _SPARE_ROWS:
        return np.zeros(n_lines, bool)
    terms = np.hstack([lines, encoded])
    inverse = np.linalg.inv(terms.T @ terms + _RIDGE * np.eye(n_terms))
    coef = inverse @ (terms.T @ y)
    errors = y - terms @ coef
    residual = np.sum(errors**2, axis=0) + _TINY
    # How much the squared error would rise without each term, as a share of itself.
    rises = np.mean(coef**2 / residual, axis=1) / inverse.diagonal()
    gains = rises[:n_lines] - rises[n_lines + curved]
    is_better = gains > _CHANCE / n_degrees
    clear_gain = _CLEAR_GAIN + n_lines * _CHANCE / n_degrees
    return is_better & (gains[is_better].sum() > clear_gain)
