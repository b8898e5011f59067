"""Monotone curves that draw in a column's outliers and long tails.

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
# In robust standard deviations from the median: no value within the fence is an
# outlier, and outliers come at most this much further out.
_FENCE, _BEYOND = 6.0, 2.0
# A normal column's 2nd and 98th percentiles are 2 of those from the median, and a
# log-normal's 6. Between these distances, the curve turns towards the normal scores.
_LIGHT_TAIL, _HEAVY_TAIL = 3.0, 5.0
# The rest of the curve stays linear, so that a larger value is always a larger input.
_MOST_NORMAL = 0.8

# Standardised in full, a column of nearly all zeros would get its outliers back.
_LEAST_SPREAD = 0.7

# A step between quantiles that is this many times both its neighbours parts two
# clusters, if each side has a few rows.
_VOID, _MIN_CLUSTER = 3.0, 5
# A new value may lie this many of its column's ranges outside that range. Further out,
# it counts as that far.
MARGIN = 1.0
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
    return np.nan_to_num(quantiles_of(distances, np.array([0.5]))[0] / ndtri(0.75))


def robust_scales(ordered: Array, medians: Array) -> Array:
    """As `median_scales`, but across a column's clusters: far ones are no outliers."""
    scales = median_scales(ordered, medians)
    quantiles = quantiles_of(ordered, ndtr(_SCORES))
    steps = np.diff(quantiles, axis=0)
    below, above = steps[:-2], steps[2:]
    # A side whose values are all one, such as -999, is a placeholder.
    is_void = (
        (steps[1:-1] > _VOID * np.maximum(below, above)) & (below > 0) & (above > 0)
    )
    outer = np.maximum(np.abs(_SCORES[1:-2]), np.abs(_SCORES[2:-1]))
    is_void &= (len(ordered) * ndtr(-outer) >= _MIN_CLUSTER)[:, None]
    span = np.ptp(quantiles[np.abs(_SCORES) <= 2], axis=0)
    return np.where(is_void.any(axis=0), np.maximum(scales, span / _LIGHT_TAIL), scales)


def needs_curve(ordered: Array, bounds: Array, medians: Array, scales: Array) -> Array:
    """For columns that are each sorted, with gaps last, which ones are ill-behaved."""
    tails = np.abs(quantiles_of(ordered, ndtr(np.array([-2, 2]))) - medians).max(axis=0)
    reach = np.abs(bounds - medians).max(axis=0)
    return (scales > 0) & ((tails > _LIGHT_TAIL * scales) | (reach > _FENCE * scales))


def quantiles_of(ordered: Array, levels: Array) -> Array:
    """Shape (n_levels, n_columns), of sorted columns; NaN for one that is all gaps."""
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    return np.take_along_axis(ordered, np.rint(levels[:, None] * last).astype(int), 0)


def fit_curve(ordered: Array, scale: float, lowest: float, highest: float) -> Curve:
    """From a sorted sample of a column without its gaps, and the bounds of all rows."""
    quantiles = quantiles_of(ordered[:, None], ndtr(_SCORES))[:, 0]
    center = quantiles[len(_SCORES) // 2]
    ends = np.clip((np.array([lowest, highest]) - center) / scale, -FARTHEST, FARTHEST)
    inner = np.clip((quantiles - center) / scale, *ends)
    fences = np.clip(np.outer([-1, 1], [_FENCE, 2 * _FENCE]).ravel(), *ends)
    knots = np.unique(np.r_[ends, inner, fences])
    excess = np.maximum(np.abs(knots) - _FENCE, 0)
    linear = np.clip(knots, -_FENCE, _FENCE) + np.sign(knots) * excess / (
        1 + excess / _BEYOND
    )
    # Tied quantiles share the mean of their scores.
    distinct, first = np.unique(np.r_[ends[0], inner, ends[1]], return_index=True)
    scores = np.r_[_SCORES[0] - 0.5, _SCORES, _SCORES[-1] + 0.5]
    shares = np.exp(-0.5 * scores**2)
    scores = np.add.reduceat(scores * shares, first) / np.add.reduceat(shares, first)
    tail = np.abs(inner[np.abs(_SCORES) <= 2]).max()
    blend = _MOST_NORMAL * np.interp(tail, [_LIGHT_TAIL, _HEAVY_TAIL], [0, 1])
    values = (1 - blend) * linear + blend * np.interp(knots, distinct, scores)
    return Curve(center, scale, knots, values)


def extended(curve: Curve, lowest: float, highest: float) -> tuple[Array, Array]:
    """`N_KNOTS` knots and values, which go on straight to new bounds."""
    knots, values = curve.knots, curve.values
    ends = np.clip(
        (np.array([lowest, highest]) - curve.center) / curve.scale,
        -2 * FARTHEST,
        2 * FARTHEST,
    )
    slopes = (np.diff(values) / np.diff(knots))[[0, -1]]
    reach = np.ptp(values) * MARGIN
    tips = values[[0, -1]] + np.clip((ends - knots[[0, -1]]) * slopes, -reach, reach)
    padding = 0, N_KNOTS - len(knots) - 2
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
        own, heights = knots[curve_of[j]], values[curve_of[j]]
        for i in range(len(X)):
            x, k = X[i, j], 0
            for inner in range(1, len(own) - 1):
                k += x > own[inner]
            if x >= own[k + 1]:
                X[i, j] = heights[k + 1]
            elif x <= own[k]:
                X[i, j] = heights[k]
            else:
                share = (x - own[k]) / (own[k + 1] - own[k])
                X[i, j] = heights[k] + share * (heights[k + 1] - heights[k])


def fit_curves(
    ordered: Array, scales: Array, bounds: Array, limits: Array, to_unit_range: bool
) -> tuple[Scaling, Array, Array]:
    """Each sorted column's scaling, and the knots and values of the curve after it.

    `bounds` are those of all rows, and `limits` those of the values yet to come.
    """
    centers, tables = np.empty(len(scales)), np.empty((2, len(scales), N_KNOTS))
    for j, column in enumerate(ordered.T):
        sample = column[~np.isnan(column)]
        center, scale, knots, values = curve = fit_curve(
            sample, scales[j], *bounds[:, j]
        )
        if to_unit_range:
            origin, size = values[0], np.ptp(values)
        else:
            image = np.interp((sample - center) / scale, knots, values)
            origin, size = image.mean(), max(image.std(), _LEAST_SPREAD)
        curve = curve._replace(values=(values - origin) / size)
        centers[j], tables[:, j] = center, extended(curve, *limits[:, j])
    return Scaling(centers, scales), tables[0], tables[1]
