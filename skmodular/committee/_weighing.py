"""The members' weights, from their out-of-fold predictions.

The rows have those predictions as `X`, by row, output and member.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from .._base import expected_power
from .._data import Rows, Scaling
from .._numerics import fit_calibration
from .._utils import Array

# A member with less weight than this is not worth its time at prediction.
_LEAST_WEIGHT = 0.03
# Shrink the weights towards equal ones, with the strength of this many rows.
_PRIOR_ROWS = 10
# A member that is sure and wrong must not veto the others.
FLOOR = 1e-5
# Keeps the system solvable where members make no error at all.
_RIDGE = 1e-12


def least_squares_weights(rows: Rows) -> Array:
    """The shares of least squared error."""
    n_members = rows.X.shape[2]
    scale = Scaling.of(rows.y, rows.weight).open_ended().scale
    errors = (rows.X - rows.y[..., None]) / scale[:, None]
    errors = (errors * np.sqrt(rows.weight)[:, None, None]).reshape(-1, n_members)
    products = errors.T @ errors
    products += np.diag(products.diagonal() * _PRIOR_ROWS / rows.weight.sum() + _RIDGE)
    root = np.linalg.cholesky(products / products.diagonal().min()).T

    def solve(is_used: Array) -> Array:
        # Up to a factor, the minimum on the simplex is that with a pull towards sum 1.
        design = np.vstack([root * is_used, is_used])
        weights, _ = nnls(design, np.eye(len(design))[-1])
        return weights * is_used

    weights = solve(_worth_using(solve, n_members))
    return weights / weights.sum()


def pooling_factors(rows: Rows, prior: Array) -> tuple[Array, Array]:
    """The factors of the members' log probabilities, and the classes' offsets."""
    scores = np.log(rows.X) - prior[:, None]
    n_members = scores.shape[2]
    offsets = prior

    def solve(is_used: Array) -> Array:
        nonlocal offsets
        equal = np.full(is_used.sum(), expected_power(rows) / is_used.sum())
        factors[:] = 0
        factors[is_used], offsets = fit_present_classes(
            scores[..., is_used], rows, prior, equal, _PRIOR_ROWS
        )
        return factors

    factors = np.zeros(n_members)
    _worth_using(solve, n_members)
    return factors, offsets - factors.sum() * prior


def fit_present_classes(
    scores: Array, rows: Rows, prior: Array, start: Array, trust: float
) -> tuple[Array, Array]:
    """Calibrate among the classes that the rows have. The others keep their prior.

    A class of a few rows may be missing from a sample, however much weight it has.
    """
    is_present = rows.class_mass > 0
    one_hot = rows.y[:]
    rows = replace(rows, y=one_hot[:, is_present])
    offsets = prior.copy()
    factors, offsets[is_present] = fit_calibration(
        scores[:, is_present], rows, prior[is_present], start, trust
    )
    return factors, offsets


def _worth_using(solve: Callable[[Array], Array], n_members: int) -> Array:
    """Leave out members until none has a tiny share. The last solve is of the rest."""
    is_used = np.ones(n_members, bool)
    while True:
        weights = solve(is_used)
        shares = weights / weights.sum()
        is_small = is_used & (shares < min(_LEAST_WEIGHT, shares.max()))
        if not is_small.any():
            return is_used
        is_used &= ~is_small
