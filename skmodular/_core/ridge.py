"""Weighted ridge regression, from statistics that add up over blocks of rows."""

from collections.abc import Callable

import numpy as np

from .blocks import sum_blocks
from .rows import Rows
from .types import Array

# Keeps repeated columns solvable without a penalty, and moves nothing else.
_JITTER = 1e-12


def with_ones(X: Array) -> Array:
    """`X` and a last column of ones, whose coefficient is the intercept."""
    design = np.ones((len(X), X.shape[1] + 1), X.dtype)
    design[:, :-1] = X
    return design


def normal_equations(design: Array, y: Array, weight: Array) -> tuple[Array, Array]:
    """The weighted Gram matrix of `design`, and its moments with `y`."""
    root = np.sqrt(weight)[:, None]
    weighted = design * root
    return weighted.T @ weighted, weighted.T @ (y * root)


def solve_ridge(gram: Array, moments: Array, penalty: float | Array) -> Array:
    """Coefficients for one system or a stack of them.

    `penalty` is one number, or one for each column of the design.
    """
    diagonal = np.arange(gram.shape[-1])
    penalized = gram.copy()
    squares = penalized[..., diagonal, diagonal]
    penalized[..., diagonal, diagonal] += penalty + _JITTER * squares + (squares == 0)
    return np.linalg.solve(penalized, moments)


def slopes_only(alpha: float, n_columns: int) -> Array:
    """A penalty that spares the last column, the intercept."""
    return np.append(np.full(n_columns - 1, float(alpha)), 0.0)


def fit_ridge(
    features: Callable[[Array], Array], rows: Rows, alpha: float, width: int
) -> tuple[Array, Array]:
    """Coefficients and intercept on `features(X)`, which has `width` columns."""
    gram, moments = sum_blocks(
        lambda X, y, weight: normal_equations(with_ones(features(X)), y, weight),
        rows.X,
        rows.y,
        rows.weight,
        width=width,
    )
    solution = solve_ridge(gram, moments, slopes_only(alpha, width + 1))
    return solution[:-1], solution[-1]
