"""Monotone curves that compress a column's outliers and long tails.

A well-behaved column has no curve: a different one for each column would spoil the
small differences between the columns of a spectrum.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .._utils import Array, exact_kernel
from .scaling import FARTHEST, Scaling

# The normal scores at which a column's quantiles are taken.
_SCORES = np.linspace(-3, 3, 25)
# The scores from the 2nd to the 98th percentile.
_IS_CENTRAL = np.abs(_SCORES) <= 2

# The distances below are in robust standard deviations from the median.
# A value beyond the fence is an outlier, and is mapped to at most `_BEYOND` past it.
_FENCE = 6.0
_BEYOND = 2.0
# The 98th percentile is at 2 in a normal column, and at 6 in a log-normal one. As it
# goes from light to heavy, the curve turns from a line towards the normal scores.
_LIGHT_TAIL = 3.0
_HEAVY_TAIL = 5.0
# The rest of the curve stays linear, so that a larger value is always a larger input.
_MOST_NORMAL = 0.8

# Standardised in full, a column of nearly all zeros would get its outliers back.
_LEAST_SPREAD = 0.7

# A step between quantiles that is this many times both its neighbours separates two
# clusters, if each side has `_MIN_CLUSTER` rows.
_JUMP = 3.0
_MIN_CLUSTER = 5

# New values are clipped to the training range, widened at each end by this share.
MARGIN = 1.0
# The quantiles, and on each side two fences, the extreme value and the limit.
N_KNOTS = len(_SCORES) + 8


class Curve(NamedTuple):
    """Piecewise linear from ``(x - center) / scale`` at the `knots` to the `values`."""

    center: float
    scale: float
    knots: Array
    values: Array


def median_scales(values: Array, medians: Array) -> Array:
    """Each column's median distance from its median, as a standard deviation.

    Values at the median are left out, since a column may be nearly all zeros.
    """
    distances = np.abs(values - medians)
    distances = np.sort(np.where(distances > 0, distances, np.nan).T).T
    upper_quartile = ndtri(0.75)
    return np.nan_to_num(medians_of(distances) / upper_quartile)


def robust_scales(ordered: Array, medians: Array) -> Array:
    """As `median_scales`, but wide enough that a distant cluster is no outlier."""
    scales = median_scales(ordered, medians)
    quantiles = quantiles_of(ordered, ndtr(_SCORES))
    span = np.ptp(quantiles[_IS_CENTRAL], axis=0)
    widened = np.maximum(scales, span / _LIGHT_TAIL)
    return np.where(_has_clusters(quantiles, len(ordered)), widened, scales)


def _has_clusters(quantiles: Array, n_rows: int) -> Array:
    """Whether each column's quantiles jump from one cluster of values to another."""
    steps = np.diff(quantiles, axis=0)
    below = steps[:-2]
    above = steps[2:]
    is_jump = steps[1:-1] > _JUMP * np.maximum(below, above)
    # A side whose values are all equal, such as -999, is a placeholder.
    both_vary = (below > 0) & (above > 0)
    outer_scores = np.maximum(np.abs(_SCORES[1:-2]), np.abs(_SCORES[2:-1]))
    has_enough_rows = n_rows * ndtr(-outer_scores) >= _MIN_CLUSTER
    return (is_jump & both_vary & has_enough_rows[:, None]).any(axis=0)


def needs_curve(ordered: Array, bounds: Array, medians: Array, scales: Array) -> Array:
    """Which of the sorted columns, whose gaps are last, have long tails or outliers."""
    central_ends = quantiles_of(ordered, ndtr(np.array([-2, 2])))
    tails = np.abs(central_ends - medians).max(axis=0)
    reach = np.abs(bounds - medians).max(axis=0)
    return (scales > 0) & ((tails > _LIGHT_TAIL * scales) | (reach > _FENCE * scales))


def quantiles_of(ordered: Array, levels: Array) -> Array:
    """Shape (n_levels, n_columns), of sorted columns; NaN for one that is all gaps."""
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    ranks = np.rint(levels[:, None] * last).astype(int)
    return np.take_along_axis(ordered, ranks, axis=0)


def medians_of(ordered: Array) -> Array:
    """The median of each sorted column."""
    return quantiles_of(ordered, np.array([0.5]))[0]


def fit_curve(ordered: Array, scale: float, lowest: float, highest: float) -> Curve:
    """From a sorted sample of a column without its gaps, and the bounds of all rows."""
    quantiles = quantiles_of(ordered[:, None], ndtr(_SCORES))[:, 0]
    center = quantiles[len(_SCORES) // 2]
    ends = np.clip((np.array([lowest, highest]) - center) / scale, -FARTHEST, FARTHEST)
    inner = np.clip((quantiles - center) / scale, *ends)
    fences = np.clip(np.outer([-1, 1], [_FENCE, 2 * _FENCE]).ravel(), *ends)
    knots = np.unique(np.r_[ends, inner, fences])
    normal = _normal_scores(knots, np.r_[ends[0], inner, ends[1]])
    tail = np.abs(inner[_IS_CENTRAL]).max()
    blend = _MOST_NORMAL * np.interp(tail, [_LIGHT_TAIL, _HEAVY_TAIL], [0, 1])
    values = (1 - blend) * _soft_clip(knots) + blend * normal
    return Curve(center, scale, knots, values)


def _soft_clip(knots: Array) -> Array:
    """The identity within the fence, which levels off beyond it."""
    excess = np.maximum(np.abs(knots) - _FENCE, 0)
    overshoot = np.sign(knots) * excess / (1 + excess / _BEYOND)
    return np.clip(knots, -_FENCE, _FENCE) + overshoot


def _normal_scores(knots: Array, quantiles: Array) -> Array:
    """The score of each knot. `quantiles` are at `_SCORES`, between the extremes."""
    scores = np.r_[_SCORES[0] - 0.5, _SCORES, _SCORES[-1] + 0.5]
    # Tied quantiles share the mean of their scores.
    distinct, first = np.unique(quantiles, return_index=True)
    density = np.exp(-0.5 * scores**2)
    means = np.add.reduceat(scores * density, first) / np.add.reduceat(density, first)
    return np.interp(knots, distinct, means)


def extended(curve: Curve, lowest: float, highest: float) -> tuple[Array, Array]:
    """`N_KNOTS` knots and values, which extrapolate linearly to new bounds."""
    center, scale, knots, values = curve
    ends = (np.array([lowest, highest]) - center) / scale
    ends = np.clip(ends, -2 * FARTHEST, 2 * FARTHEST)
    outermost = [0, -1]
    slopes = (np.diff(values) / np.diff(knots))[outermost]
    reach = np.ptp(values) * MARGIN
    rises = np.clip((ends - knots[outermost]) * slopes, -reach, reach)
    tips = values[outermost] + rises
    padding = (0, N_KNOTS - len(knots) - 2)
    return (
        np.pad(np.r_[ends[0], knots, ends[1]], padding, "edge"),
        np.pad(np.r_[tips[0], values, tips[1]], padding, "edge"),
    )


@exact_kernel
def apply_curves(X: Array, curve_of: Array, knots: Array, values: Array) -> None:
    """Take each column that has a curve along it, in place. NaN stays."""
    for j in range(X.shape[1]):
        if curve_of[j] < 0:
            continue
        edges = knots[curve_of[j]]
        heights = values[curve_of[j]]
        for i in range(len(X)):
            value = X[i, j]
            k = 0
            for inner in range(1, len(edges) - 1):
                k += value > edges[inner]
            if value >= edges[k + 1]:
                X[i, j] = heights[k + 1]
            elif value <= edges[k]:
                X[i, j] = heights[k]
            else:
                share = (value - edges[k]) / (edges[k + 1] - edges[k])
                X[i, j] = heights[k] + share * (heights[k + 1] - heights[k])


def fit_curves(
    ordered: Array, scales: Array, bounds: Array, limits: Array, to_unit_range: bool
) -> tuple[Scaling, Array, Array]:
    """Each sorted column's scaling, and the knots and values of the curve after it.

    `bounds` are those of all rows, and `limits` those of the values yet to come.
    """
    centers = np.empty(len(scales))
    knots = np.empty((len(scales), N_KNOTS))
    values = np.empty((len(scales), N_KNOTS))
    for j, column in enumerate(ordered.T):
        sample = column[~np.isnan(column)]
        curve = fit_curve(sample, scales[j], *bounds[:, j])
        curve = _in_unit_range(curve) if to_unit_range else _standardized(curve, sample)
        centers[j] = curve.center
        knots[j], values[j] = extended(curve, *limits[:, j])
    return Scaling(centers, scales), knots, values


def _in_unit_range(curve: Curve) -> Curve:
    values = curve.values
    return curve._replace(values=(values - values[0]) / np.ptp(values))


def _standardized(curve: Curve, sample: Array) -> Curve:
    """The curve, shifted and scaled so that it standardises the sample."""
    center, scale, knots, values = curve
    mapped = np.interp((sample - center) / scale, knots, values)
    spread = max(mapped.std(), _LEAST_SPREAD)
    return curve._replace(values=(values - mapped.mean()) / spread)
