"""Calibration: factors and offsets that turn scores into probabilities."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from .._data import Rows
from .._utils import Array
from .softmax import softmax

# A factor keeps this share of its start, so that the scores' order is kept.
_LEAST_SHARE = 0.005
# The offset of a class that has no weight is below this.
_IMPOSSIBLE = -25
_OFFSET_PRECISION = 0.01
_MAX_ITERATIONS = 50
_DECIMALS = 4

Bounds = tuple[float | None, float | None]


def _smoothing(rows: Rows, base: Array) -> Array:
    """What to add to each one-hot target, so that none asks for certainty (Platt).

    It adds up to one row, of which each class that there is has an equal share.
    """
    is_possible = base > _IMPOSSIBLE
    return _usual_weights(rows) * is_possible / is_possible.sum() / rows.weight.sum()


def _usual_weights(rows: Rows) -> Array:
    """The mean weight of each class's rows, or of all rows if a class has none."""
    n_rows = rows.y.sum(axis=0)
    means = rows.weight @ rows.y / np.maximum(n_rows, 1)
    return np.where(n_rows, means, rows.weight.mean())


def fit_calibration(
    scores: Array,
    rows: Rows,
    base: Array,
    start: Array,
    trust: float,
    with_offsets: bool | None = None,
) -> tuple[Array, Array]:
    """Minimise the cross-entropy of ``scores @ factors + offsets``.

    `scores` has shape (n_rows, n_classes, n_kinds). The factors are drawn towards
    `start` with the precision `trust`. The offsets are `base`, unless they are fitted
    too: for None, if they gain clearly more than chance.
    """
    n_classes, n_kinds = scores.shape[1:]
    targets = rows.weight[:, None] * (rows.y + _smoothing(rows, base))
    mass = targets.sum(axis=1, keepdims=True)
    center = np.r_[start, np.zeros(n_classes)]
    # A row that stands for many observations is still a single random draw.
    trust *= max(rows.weight.mean(), 1)
    precision = np.r_[np.full(n_kinds, trust), np.full(n_classes, _OFFSET_PRECISION)]

    def cost(point: Array) -> tuple[float, Array]:
        shares = softmax(scores @ point[:n_kinds] + point[n_kinds:] + base)
        errors = mass * shares - targets
        pull = precision * (point - center)
        slope = np.r_[np.tensordot(errors, scores), errors.sum(axis=0)] + pull
        return pull @ (point - center) / 2 - np.vdot(targets, np.log(shares)), slope

    def solve(point: Array, offset_bounds: Bounds) -> OptimizeResult:
        bounds: list[Bounds] = [(_LEAST_SHARE * factor, None) for factor in start]
        bounds += [offset_bounds] * n_classes
        options = {"maxiter": _MAX_ITERATIONS}
        return minimize(cost, point, jac=True, bounds=bounds, options=options)

    best = solve(center, offset_bounds=(0, 0))
    if with_offsets is not False:
        free = solve(best.x, offset_bounds=(None, None))
        # By AIC. A class of light rows holds more evidence than their weight says.
        lightest = min(_usual_weights(rows).min() / rows.weight.mean(), 1)
        if with_offsets or free.fun < best.fun - lightest * (n_classes - 1):
            best = free
    # Rounded, so that the last digits of the scores do not show in the model.
    point = best.x.round(_DECIMALS)
    return point[:n_kinds], base + point[n_kinds:]
