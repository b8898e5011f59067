"""Weighted ridge regression, from statistics that add up over blocks of rows."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from .._data import AllRows, Rows
from .._utils import Array

# Keeps repeated columns solvable without a penalty, and moves nothing else.
_JITTER = 1e-12
# Keeps logarithms and quotients of sums of squares finite.
_TINY = 1e-12

# The penalties among which the evidence chooses.
_N_PENALTIES = 40
_MIN_PENALTY = 1e-4
_MAX_PENALTY_PER_ROW = 10

# Lets a column whose weights were driven to zero come back.
_MIN_RELEVANCE = 0.01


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
    features: Callable[[Array], Array], rows: AllRows, alpha: float, width: int
) -> tuple[Array, Array]:
    """Coefficients and intercept on `features(X)`, which has `width` columns."""

    def statistics(X: Array, y: Array, weight: Array) -> tuple[Array, Array]:
        return normal_equations(with_ones(features(X)), y, weight)

    gram, moments = rows.sum(statistics, width)
    solution = solve_ridge(gram, moments, slopes_only(alpha, width + 1))
    return solution[:-1], solution[-1]


def most_probable_penalty(rows: Rows) -> tuple[float, float]:
    """The ridge penalty and prior precision of highest evidence (MacKay, 1992)."""
    gram, moments = rows.sum(normal_equations)
    spectrum, directions = np.linalg.eigh(gram)
    max_penalty = _MAX_PENALTY_PER_ROW * len(rows)
    candidates = np.geomspace(_MIN_PENALTY, max_penalty, _N_PENALTIES)
    spectra = np.maximum(spectrum, 0) + candidates[:, None]
    explained = (1 / spectra) @ ((directions.T @ moments) ** 2).sum(axis=1)
    unexplained = np.maximum(rows.weight @ (rows.y**2).sum(axis=1) - explained, _TINY)
    complexity = np.log(spectra / candidates[:, None]).sum(axis=1)
    # Replicates share one observation's weight.
    n_rows = min(len(rows), rows.n_observations)
    best = np.argmin((n_rows - 1) * np.log(unexplained) + complexity)
    precision = candidates[best] * (n_rows * rows.y.shape[1]) / unexplained[best]
    return candidates[best], precision


def relevance(use: Array) -> Array:
    """Each column's share of the squared weights; about 1 where all are used alike.

    Dividing a ridge penalty by it drives out the columns that do not matter.
    """
    mean = use.sum(axis=-1, keepdims=True) / max(use.shape[-1], 1) + _TINY
    return (use + _TINY) / mean + _MIN_RELEVANCE


def column_sums(x: Array) -> Array:
    """The sum down each column; BLAS does it in a third of NumPy's time."""
    return _ones(x.shape[-2], x.dtype) @ x


@lru_cache(maxsize=16)
def _ones(length: int, dtype: np.dtype) -> Array:
    return np.ones(length, dtype)
