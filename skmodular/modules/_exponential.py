"""Basis functions of the plain, unsquared distance."""

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._numerics import exp_in_place
from .._utils import UNITS, Array, Constraints, finite_kernel

# Rounds the tip of each unit, where the root would magnify rounding errors.
_SOFTENING = 1e-8
# A unit's width, in typical distances between two centres.
_RELATIVE_WIDTH = 4


class ExponentialBasis(Module):
    """Units ``exp(-norm((x - center) * scales))``, as in Laplace's kernel.

    Their sharp tips follow each row's neighbours, which suits very many units on the
    rows themselves. The ``centers`` start on rows, and all units share the ``scales``.
    Gradient training leaves both where they are.

    Parameters
    ----------
    n_units : int, default=200
        The number of units.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import ExponentialBasis
    >>> weights = {"centers": np.zeros((1, 2)), "scales": np.full(2, 0.2)}
    >>> ExponentialBasis(1).forward(weights, np.array([[3.0, 4.0]])).round(2)
    array([[0.37]])
    """

    softening = _SOFTENING
    _is_trainable = False
    _parameter_constraints: Constraints = {"n_units": [UNITS]}

    def __init__(self, n_units: int = 200) -> None:
        self.n_units = n_units

    def initialize(self, start: Start, x: Array) -> Weights:
        centers = np.resize(start.rng.permutation(x), (self.n_units, x.shape[1]))
        return self.wide_units(centers, np.ones(x.shape[1]))

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "centers", self.n_units, x.shape[1])

    def forward(self, weights: Weights, x: Array) -> Array:
        return exp_in_place(_negative_distances(weights, x))

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        factors = grad * output / _negative_distances(weights, x)
        offsets = x * factors.sum(axis=1, keepdims=True) - factors @ weights["centers"]
        return offsets * weights["scales"] ** 2

    @staticmethod
    def wide_units(centers: Array, relevances: Array) -> Weights:
        """Return units several times as wide as the distances between the centres."""
        # Equal centres must have no spread at all, not a rounding error's.
        variances = (centers - centers[0]).var(axis=0)
        typical_distance = np.sqrt(2 * variances @ relevances**2)
        width = _RELATIVE_WIDTH * typical_distance or 1
        return {"centers": centers, "scales": relevances / width}


def _negative_distances(weights: Weights, x: Array) -> Array:
    x = x * weights["scales"]
    centers = weights["centers"] * weights["scales"]
    products = x @ centers.T
    _finish_distances(products, np.vecdot(x, x), np.vecdot(centers, centers))
    return products


@finite_kernel
def _finish_distances(
    products: Array, row_squares: Array, center_squares: Array
) -> None:
    number = products.dtype.type
    for i in range(len(products)):
        row = products[i]
        for k in range(len(row)):
            square = row_squares[i] + center_squares[k] - number(2) * row[k]
            row[k] = -np.sqrt(max(square, number(0)) + number(_SOFTENING))
