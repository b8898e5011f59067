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
from .._utils import UNITS, Array, Constraints, kernel

# A learned width may head for zero or for infinity. Neither end is reached.
_MIN_LOG_WIDTH = np.log(1e-6).item()
_MAX_LOG_WIDTH = np.log(1e12).item()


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

    _stacks = True
    _parameter_constraints: Constraints = {"n_units": [UNITS], "normalize": ["boolean"]}

    def __init__(self, n_units: int = 16, *, normalize: bool = True) -> None:
        self.n_units = n_units
        self.normalize = normalize

    def initialize(self, start: Start, x: Array) -> Weights:
        centers = start_centers(x, start.sample_weight, self.n_units, start.rng)
        return GaussianBasis.round_units(centers, neighbor_widths(centers))

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "centers", self.n_units, x.shape[1])

    def forward(self, weights: Weights, x: Array) -> Array:
        # Expanding the square turns the distances into one matrix product.
        exponents = _terms(x) @ _coefficients(weights).mT
        if self.normalize:
            return softmax(_as_rows(exponents)).reshape(exponents.shape)
        return exp_in_place(np.minimum(exponents, 0, out=exponents))

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        width = x.shape[-1]
        at_terms = self._at_exponents(grad, output) @ _coefficients(weights)
        return at_terms[..., width:-1] - x * at_terms[..., :width]

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        sums = self._at_exponents(grad, output).mT @ _terms(x)
        centers = weights["centers"]
        at_centers = np.empty(centers.shape, x.dtype)
        at_widths = np.empty(centers.shape, x.dtype)
        arrays = (sums, centers, _precisions(weights), at_centers, at_widths)
        _finish_gradient(*map(_as_rows, arrays))
        return {
            "centers": at_centers,
            "log_widths": at_widths,
            "log_scales": column_sums(at_widths),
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
        if not self.normalize:
            return grad * output
        return softmax_backward(_as_rows(grad), _as_rows(output)).reshape(output.shape)


def _as_rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1])


def _precisions(weights: Weights) -> Array:
    log_scales = weights["log_scales"][..., None, :]
    logs = np.add(weights["log_widths"], log_scales, order="C")
    _to_log_precisions(logs.reshape(-1))
    return exp_in_place(logs)


def _terms(x: Array) -> Array:
    """For each row, ``-x ** 2 / 2``, then ``x``, and last ``-1 / 2``."""
    terms = np.empty((*x.shape[:-1], 2 * x.shape[-1] + 1), x.dtype)
    _fill_terms(np.ascontiguousarray(_as_rows(x)), _as_rows(terms))
    return terms


def _coefficients(weights: Weights) -> Array:
    """For each unit, the factors that turn `_terms` into its exponent."""
    centers = weights["centers"].copy()
    precisions = _precisions(weights)
    n_terms = 2 * precisions.shape[-1] + 1
    coef = np.empty((*precisions.shape[:-1], n_terms), precisions.dtype)
    _fill_coefficients(_as_rows(centers), _as_rows(precisions), _as_rows(coef))
    return coef


@kernel
def _to_log_precisions(log_widths: Array) -> None:
    number = log_widths.dtype.type
    lowest = number(_MIN_LOG_WIDTH)
    highest = number(_MAX_LOG_WIDTH)
    for i in range(len(log_widths)):
        log_widths[i] = number(-2) * min(max(log_widths[i], lowest), highest)


@kernel
def _fill_terms(x: Array, terms: Array) -> None:
    width = x.shape[1]
    half = x.dtype.type(0.5)
    for i in range(len(x)):
        row = x[i]
        squares = terms[i, :width]
        plain = terms[i, width:]
        for j in range(width):
            squares[j] = -half * row[j] * row[j]
        for j in range(width):
            plain[j] = row[j]
        plain[width] = -half


@kernel
def _fill_coefficients(centers: Array, precisions: Array, coef: Array) -> None:
    width = centers.shape[1]
    for k in range(len(centers)):
        constant = coef.dtype.type(0)
        for j in range(width):
            coef[k, j] = precisions[k, j]
            coef[k, width + j] = precisions[k, j] * centers[k, j]
            constant += precisions[k, j] * centers[k, j] * centers[k, j]
        coef[k, 2 * width] = constant


@kernel
def _finish_gradient(
    sums: Array, centers: Array, precisions: Array, at_centers: Array, at_widths: Array
) -> None:
    """From each unit's sums of the terms, weighted by the gradient at its exponent."""
    width = centers.shape[1]
    two = sums.dtype.type(2)
    for k in range(len(centers)):
        quadratic = sums[k, :width]
        linear = sums[k, width:]
        total = -two * sums[k, -1]
        for j in range(width):
            # The weighted sums of x - center, and of its square.
            offset = linear[j] - total * centers[k, j]
            square = -two * quadratic[j] - centers[k, j] * (linear[j] + offset)
            at_centers[k, j] = offset * precisions[k, j]
            at_widths[k, j] = square * precisions[k, j]
