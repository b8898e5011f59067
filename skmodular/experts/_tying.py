"""The experts' normal equations, where some coefficients are shared by all.

Each expert's free coefficients are eliminated, which leaves one small system for the
shared ones: the Schur complement. The first axis of every array is that of the experts.
"""

import numpy as np

from .._numerics import solve_ridge
from .._utils import Array

_ROUNDING = 1e-12


def solve_tied(grams: Array, moments: Array, penalty: Array, is_shared: Array) -> Array:
    """Each expert's coefficients, of the shape of `moments`."""
    moments = moments[..., None]
    if not is_shared.any():
        return solve_ridge(grams, moments, penalty)[..., 0]
    solution = _solve_free(grams, moments, penalty, is_shared)
    responses, inverse = _eliminated(grams, penalty, is_shared)
    shared = inverse @ (responses.mT @ moments).sum(axis=0)
    return (solution + responses @ shared)[..., 0]


def tied_inverses(grams: Array, penalty: Array, is_shared: Array) -> Array:
    """Each expert's block of the inverse of the whole system."""
    identities = np.broadcast_to(np.eye(len(is_shared)), grams.shape)
    inverses = _solve_free(grams, identities, penalty, is_shared)
    if not is_shared.any():
        return inverses
    responses, inverse = _eliminated(grams, penalty, is_shared)
    return inverses + responses @ inverse @ responses.mT


def _solve_free(grams: Array, right: Array, penalty: Array, is_shared: Array) -> Array:
    """The solution with the shared coefficients held at zero."""
    is_free = ~is_shared
    among_free = grams[..., is_free, :][..., is_free]
    solution = np.zeros(right.shape)
    solution[..., is_free, :] = solve_ridge(
        among_free, right[..., is_free, :], penalty[is_free]
    )
    return solution


def _eliminated(grams: Array, penalty: Array, is_shared: Array) -> tuple[Array, Array]:
    """How all coefficients follow each shared one, and the inverse for those."""
    identity = np.eye(is_shared.sum())
    responses = -_solve_free(grams, grams[..., is_shared], penalty, is_shared)
    responses[..., is_shared, :] = identity
    complement = (grams[..., is_shared, :] @ responses).sum(axis=0)
    # Cancellation may leave a collinear column less than its rounding error.
    squares = grams.diagonal(axis1=-2, axis2=-1)[..., is_shared].sum(axis=0)
    ridge = len(grams) * penalty[is_shared] + _ROUNDING * squares
    identities = np.broadcast_to(identity, complement.shape)
    return responses, solve_ridge(complement, identities, ridge)
