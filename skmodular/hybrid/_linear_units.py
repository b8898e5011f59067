"""Normalised Gaussian units that together make a linear function.

Trained units level off beyond the rows that they saw, which costs most where the target
is a sum of long-tailed columns. Evenly spaced units on a line reproduce it exactly.
"""

import numpy as np
from sklearn.linear_model import RidgeCV

from .._data import Rows, first_rows, sample_size
from .._engine import Weights
from .._utils import Array
from ..modules import GaussianBasis

_ALPHAS = np.logspace(-4, 3, 8)
_MOST_ROWS = 5000
# The units go on for this share of the predictions' range at each end.
_MARGIN = 0.75


def linear_units(rows: Rows, n_units: int) -> tuple[Weights, Weights]:
    """The basis and the read-out that make a ridge regression of one target."""
    rows = first_rows(rows, sample_size(rows.X.shape[1], _MOST_ROWS))
    coef, intercept = _ridge(rows)
    slope = np.linalg.norm(coef)
    direction = coef / (slope or 1)
    places = rows.X @ direction
    margin = _MARGIN * (np.ptp(places) or 1)
    ends = places.min() - margin, places.max() + margin
    knots, spacing = np.linspace(*ends, n_units, retstep=True)
    centers = np.outer(knots, direction)
    basis = GaussianBasis.round_units(centers, np.full(n_units, spacing))
    readout = {"coef": slope * knots[:, None], "intercept": np.r_[intercept]}
    return basis, readout


def _ridge(rows: Rows) -> tuple[Array, float]:
    if len(rows) < 2:  # leaving one row out needs another
        return np.zeros(rows.X.shape[1]), rows.y.mean()
    ridge = RidgeCV(_ALPHAS).fit(rows.X, rows.y[:, 0], rows.weight)
    return ridge.coef_, ridge.intercept_
