"""The members' weights, from their out-of-fold predictions."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from .._data import Rows, Scaling
from .._numerics import fit_calibration
from .._utils import Array

# A member with less weight than this is not worth its time at prediction.
_LEAST_WEIGHT = 0.03
# Weights are drawn towards equal ones, as by this many rows on which all erred apart.
_PRIOR_ROWS = 10
# A member that is sure and wrong must not veto the others.
FLOOR = 1e-5


def least_squares_weights(predicted: Array, rows: Rows) -> Array:
    """Shares of least squared error. `predicted` is by row, output and member."""
    errors = (predicted - rows.y[..., None]) / Scaling.of(
        rows.y, rows.weight
    ).open_ended().scale[:, None]
    errors = (errors * np.sqrt(rows.weight)[:, None, None]).reshape(
        -1, predicted.shape[2]
    )
    products = errors.T @ errors
    products += np.diag(products.diagonal() * _PRIOR_ROWS / rows.weight.sum() + 1e-12)
    root = np.linalg.cholesky(products / products.diagonal().min()).T

    def solve(is_used: Array) -> Array:
        # Up to a factor, the minimum on the simplex is that with a pull towards sum 1.
        design = np.vstack([root * is_used, is_used])
        return nnls(design, np.eye(len(design))[-1])[0] * is_used

    return _without_the_least(solve, predicted.shape[2])


# The weight, in rows, of the belief that the members count alike.
_TRUST = 20.0


def pooling_factors(predicted: Array, rows: Rows, prior: Array) -> tuple[Array, Array]:
    """The factors of the members' log probabilities, and the classes' offsets."""
    scores, n_members = np.log(predicted) - prior[:, None], predicted.shape[2]
    found: dict[str, Array] = {}

    def solve(is_used: Array) -> Array:
        factors, center = np.zeros(n_members), np.full(is_used.sum(), 1 / is_used.sum())
        factors[is_used], offsets = fit_calibration(
            scores[..., is_used], rows, prior, center, _TRUST, None
        )
        found.update(factors=factors, offsets=offsets - factors.sum() * prior)
        return factors

    _without_the_least(solve, n_members)
    return found["factors"], found["offsets"]


def _without_the_least(solve: Callable[[Array], Array], n_members: int) -> Array:
    is_used = np.ones(n_members, bool)
    while True:
        weights = solve(is_used)
        weights = weights / weights.sum()
        if not (
            is_small := is_used & (weights < min(_LEAST_WEIGHT, weights.max()))
        ).any():
            return weights
        is_used &= ~is_small
