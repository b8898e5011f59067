"""Calibration: factors and offsets that turn scores into probabilities."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from .._data import Rows
from .._utils import Array
from .softmax import softmax

# A factor keeps this share of its start, so that the scores' order is kept.
_LEAST_SHARE = 0.005
# The offset of a class that has no weight is below this.
_IMPOSSIBLE = -25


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
    `start` with the precision `trust`. The offsets are
    `base`, unless they are fitted too: for None, if they gain clearly more than chance.
    """
    n_classes, n_kinds = scores.shape[1:]
    # Platt's smoothing: without it, rows that are all right ask for certainty. It adds
    # one row in all, with an equal share for each class that there is.
    is_possible = base > _IMPOSSIBLE
    smoothing = is_possible / is_possible.sum() / len(rows)
    targets = rows.weight[:, None] * (rows.y + smoothing)
    mass = targets.sum(axis=1, keepdims=True)
    center = np.r_[start, np.zeros(n_classes)]
    precision = np.r_[np.full(n_kinds, trust), np.full(n_classes, 0.01)]

    def cost(point: Array) -> tuple[float, Array]:
        shares = softmax(scores @ point[:n_kinds] + point[n_kinds:] + base)
        errors, pull = mass * shares - targets, precision * (point - center)
        slope = np.r_[np.tensordot(errors, scores), errors.sum(axis=0)] + pull
        return pull @ (point - center) / 2 - np.vdot(targets, np.log(shares)), slope

    def solve(point: Array, reach: float | None) -> Any:
        bounds: list[Any] = [(_LEAST_SHARE * factor, None) for factor in start]
        bounds += [(reach and -reach, reach)] * n_classes
        return minimize(cost, point, jac=True, bounds=bounds, options={"maxiter": 50})

    best = solve(center, 0)
    if with_offsets is not False:
        other = solve(best.x, None)
        if with_offsets or other.fun < best.fun - (n_classes - 1):  # by AIC
            best = other
    # Rounded, so that the last digits of the scores do not show in the model.
    point = best.x.round(4)
    return point[:n_kinds], base + point[n_kinds:]
