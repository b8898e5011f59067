"""Costs for regression towards something other than the least squared error."""

from copy import copy
from typing import Any

import numpy as np

from .._engine import Cost, Weights
from .._numerics import above_zero
from .._utils import FRACTION, POSITIVE, Array, Constraints
from ._costs import Comparison

_DEFAULT_DELTA = 0.5  # in robust standard deviations of the target


class HuberError(Comparison):
    """The squared error up to `delta`, and linear beyond, which resists outliers.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.
    delta : float, default=None
        The error at which the cost turns linear, in the scale of the target. None means
        half of the target's robust standard deviation.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import HuberError
    >>> HuberError(delta=1).forward({}, np.array([[0.5], [3.0]]), np.zeros((2, 1)))
    array([[0.25],
           [5.  ]])
    """

    _is_robust = True
    _scale: Array | float = 1.0  # what the inputs have been divided by
    _parameter_constraints: Constraints = {
        **Cost._parameter_constraints,
        "delta": [POSITIVE, None],
    }

    def __init__(
        self, weight: float = 1.0, columns: Any = None, *, delta: float | None = None
    ) -> None:
        super().__init__(weight, columns)
        self.delta = delta

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        error = x - y
        clipped = self._clipped(error)
        return np.vecdot(clipped, 2 * error - clipped)[:, None]

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, Array]:
        at_x = 2 * grad * self._clipped(x - y)
        return at_x, -at_x

    def _clipped(self, error: Array) -> Array:
        delta = self.delta / self._scale if self.delta else _DEFAULT_DELTA
        limit = np.asarray(delta, error.dtype)
        return np.clip(error, -limit, limit)

    def _for_scale(self, scale: Array) -> Cost:
        scaled = copy(self)
        scaled._scale = scale if self.columns is None else scale[self.columns]
        return scaled


class QuantileError(Comparison):
    """The pinball loss, which is least at a quantile of the target.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.
    quantile : float, default=0.5
        Strictly between 0 and 1. The median has half the absolute error as its cost.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import QuantileError
    >>> QuantileError(quantile=0.9).forward({}, np.zeros((1, 1)), np.ones((1, 1)))
    array([[0.9]])
    """

    _is_robust = True
    _parameter_constraints: Constraints = {
        **Cost._parameter_constraints,
        "quantile": [FRACTION],
    }

    def __init__(
        self, weight: float = 1.0, columns: Any = None, *, quantile: float = 0.5
    ) -> None:
        super().__init__(weight, columns)
        self.quantile = quantile

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        return np.vecdot(x - y, self._slopes(x, y))[:, None]

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, Array]:
        at_x = grad * self._slopes(x, y)
        return at_x, -at_x

    def _slopes(self, x: Array, y: Array) -> Array:
        return (x > y).astype(x.dtype) - float(self.quantile)


class PoissonDeviance(Comparison):
    """The cost ``2 * sum(y * log(y / x) - y + x)``, for counts and other amounts.

    It is least at the mean, as the squared error is, but judges an error by the size of
    the prediction. An estimator puts an `Exp` after an output that could be negative.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import PoissonDeviance
    >>> PoissonDeviance().forward({}, np.array([[1.0, 3.0]]), np.array([[0.0, 3.0]]))
    array([[2.]])
    """

    _needs_positive = True

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        terms = y * (np.log(above_zero(y)) - np.log(above_zero(x))) - y + x
        return 2 * terms.sum(axis=1, keepdims=True)

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, None]:
        return 2 * grad * (1 - y / above_zero(x)), None


class GammaDeviance(Comparison):
    """The cost ``2 * sum(log(x / y) + y / x - 1)``, for amounts above zero.

    It is least at the mean, and judges an error as a share of the prediction. An
    estimator puts an `Exp` after an output that could be negative.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import GammaDeviance
    >>> GammaDeviance().forward({}, np.array([[1.0]]), np.array([[np.e]])).round(2)
    array([[1.44]])
    """

    _needs_positive = True

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        ratios = y / above_zero(x)
        terms = ratios - np.log(above_zero(ratios)) - 1
        return 2 * terms.sum(axis=1, keepdims=True)

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, None]:
        x = above_zero(x)
        return 2 * grad * (1 - y / x) / x, None
