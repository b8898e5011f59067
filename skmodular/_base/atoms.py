"""Quantiles of a target that is often at its least value, as claims are at zero.

Errors alone put such a quantile just beside that value, and so miss all those rows.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from .._data import Rows
from .._utils import Array

_LEAST_SHARE = 0.05
_LEAST_ROWS = 5
_N_KNOTS = 32


def atoms_of(rows: Rows) -> Array:
    """From out-of-fold predictions, an array of shape (n_outputs, 3, n_knots).

    It has predictions, the share of rows at the least value there, and that value. A
    target that seldom has its least value gets minus infinity for it.
    """
    atoms = np.zeros((rows.y.shape[1], 3, _N_KNOTS))
    for atom, predicted, y in zip(atoms, rows.X.T, rows.y.T, strict=True):
        is_least = y == y.min()
        is_common = np.average(is_least, weights=rows.weight) >= _LEAST_SHARE
        atom[2] = y.min() if is_common and is_least.sum() >= _LEAST_ROWS else -np.inf
        values, places = np.unique(predicted, return_inverse=True)
        mass = np.bincount(places, rows.weight)
        shares = np.bincount(places, rows.weight * is_least) / mass
        falling = isotonic_regression(shares, weights=mass, increasing=False).x
        # The middles of equal bins, since the ends rest on very few rows.
        atom[0] = np.quantile(predicted, (np.arange(_N_KNOTS) + 0.5) / _N_KNOTS)
        atom[1] = np.interp(atom[0], values, falling)
    return atoms


def at_atoms(quantiles: Array, predicted: Array, atoms: Array, levels: Array) -> Array:
    """Quantiles of shape (n_rows, n_outputs, n_levels), with none below an atom."""
    quantiles = quantiles.copy()
    for k, (knots, shares, (least, *_)) in enumerate(atoms):
        if np.isfinite(least):
            is_at_least = levels <= np.interp(predicted[:, [k]], knots, shares)
            quantiles[:, k] = np.where(is_at_least, least, quantiles[:, k].clip(least))
    return quantiles
