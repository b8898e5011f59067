"""Gaussian basis functions."""

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._numerics import (
    column_sums,
    exp_in_place,
    neighbor_widths,
    softmax,
    softmax_backward,
    start_centers,
)
from .._utils import COUNT, Array, Constraints

# A learned width may head for zero or for infinity. Neither end is reached.
_NARROWEST, _WIDEST = np.log(1e-6).item(), np.log(1e12).item()


class GaussianBasis(Module):
    """Gaussian units ``exp(-0.5 * sum(((x - center) / width) ** 2))``.

    Each unit has its own width along each column: the exponential of its
    ``log_widths`` plus ``log_scales``, which all units share so that they can
    learn together that a column is irrelevant. The ``centers`` start from k-means,
    and each width from the distance to the nearest other centre.

    Parameters
    ----------
    n_units : int, default=16
        The number of units.
    normalize : bool, default=True
        Whether to divide by the sum over the units, as Moody and Darken do.

    Examples
    --------
    >>> from skmodular.modules import GaussianBasis, Linear, Network
    >>> rbf = Network([("basis", GaussianBasis(20)), ("readout", Linear())])
    """

    _parameter_constraints: Constraints = {"n_units": [COUNT], "normalize": ["boolean"]}

    def __init__(self, n_units: int = 16, *, normalize: bool = True) -> None:
        self.n_units = n_units
        self.normalize = normalize

    def initialize(self, start: Start, x: Array) -> Weights:
        centers = start_centers(x, start.sample_weight, self.n_units, start.rng)
        return GaussianBasis.round_units(centers, neighbor_widths(centers))

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "centers", self.n_units, x.shape[1])

    def forward(self, weights: Weights, x: Array) -> Array:
        centers, precisions = weights["centers"], _precisions(weights)
        pull = centers * precisions
        # Expanding the square turns the distances into one matrix product.
        terms = np.concatenate(
            [-0.5 * x * x, x, np.full((len(x), 1), -0.5, x.dtype)], axis=1
        )
        coef = np.concatenate(
            [precisions, pull, np.vecdot(pull, centers)[:, None]], axis=1
        )
        exponents = np.dot(terms, coef.T)
        if self.normalize:
            return softmax(exponents)
        return exp_in_place(np.minimum(exponents, 0, out=exponents))

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        at_exponents, precisions = (
            self._at_exponents(grad, output),
            _precisions(weights),
        )
        pull = weights["centers"] * precisions
        return np.dot(at_exponents, pull) - x * np.dot(at_exponents, precisions)

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        at_exponents, precisions = (
            self._at_exponents(grad, output),
            _precisions(weights),
        )
        centers = weights["centers"]
        first = np.dot(at_exponents.T, x)
        offsets = first - column_sums(at_exponents)[:, None] * centers
        squares = np.dot(at_exponents.T, x * x) - centers * (first + offsets)
        at_widths = squares * precisions
        return {
            "centers": offsets * precisions,
            "log_widths": at_widths,
            "log_scales": at_widths.sum(axis=0),
        }

    @staticmethod
    def widths(weights: Weights) -> Array:
        """Each unit's width along each column."""
        return _precisions(weights) ** -0.5

    @staticmethod
    def round_units(centers: Array, widths: Array) -> Weights:
        """The weights of round units."""
        return {
            "centers": centers,
            "log_widths": np.log(widths)[:, None] + np.zeros_like(centers),
            "log_scales": np.zeros(centers.shape[1]),
        }

    def _at_exponents(self, grad: Array, output: Array) -> Array:
        return softmax_backward(grad, output) if self.normalize else grad * output


def _precisions(weights: Weights) -> Array:
    log_widths = weights["log_widths"] + weights["log_scales"]
    exponents = -2 * np.minimum(np.maximum(log_widths, _NARROWEST), _WIDEST)
    return exp_in_place(np.ascontiguousarray(exponents))
