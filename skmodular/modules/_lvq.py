"""Costs that read the distances to prototypes."""

from typing import Any

import numpy as np

from .._engine import Cost, Start, Weights
from .._numerics import shifted_exp
from .._utils import POSITIVE, Array, Constraints, kernel
from ._distance import Minimum

# Of the sigmoid in the cost of generalised LVQ.
_STEEPNESS = 4
# Keeps a row that lies on both of its nearest prototypes from dividing by zero.
_EPSILON = 1e-12


class QuantizationError(Cost):
    """The cost ``min(x)``: the distance to the nearest prototype, as in k-means.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import QuantizationError
    >>> QuantizationError().forward({}, np.array([[4.0, 1.0]]))
    array([[1.]])
    """

    n_inputs = 1
    reads = "distances"
    _reads_target = False

    def __init__(self, weight: float = 1.0) -> None:
        self.weight = weight

    def forward(self, weights: Weights, x: Array) -> Array:
        return Minimum().forward({}, x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return Minimum().backward({}, grad, output, x)


class _ClassDistances(Cost):
    """A cost of distances that come class after class, as many for each."""

    reads = "distances"

    def check(self, weights: Weights, x: Array, y: Array) -> None:
        if y.shape[1] < 2 or x.shape[1] % y.shape[1]:
            raise ValueError(
                "it needs as many distances for each class, as "
                "Distance(per_class=True) gives"
            )


class _NearestRivals(_ClassDistances):
    """A cost of the distances to the nearest right and the nearest wrong prototype."""

    def _cost(self, right: Array, wrong: Array) -> Array:
        raise NotImplementedError

    def _slopes(self, cost: Array, right: Array, wrong: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        right, wrong = x.take(_rivals(x, y))
        return self._cost(right, wrong)

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, None]:
        rivals = _rivals(x, y)
        right, wrong = x.take(rivals)
        back = np.zeros(x.shape, x.dtype)
        back.put(rivals, grad * np.array(self._slopes(output, right, wrong)))
        return back, None


class LVQ1Error(_NearestRivals):
    """The distance to the nearest prototype, negated if its class is wrong.

    The gradient is Kohonen's LVQ1 rule. The cost has no lower bound, so modules
    that are trained before it can run away: use a bounded cost behind hidden
    layers. The input holds the distances class after class, as many for each.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import LVQ1Error
    >>> x, y = np.array([[3.0, 1.0]]), np.array([[1.0, 0.0]])
    >>> LVQ1Error().forward({}, x, y).round(2)
    array([[-1.]])
    """

    def _cost(self, right: Array, wrong: Array) -> Array:
        return np.where(right <= wrong, right, -wrong)

    def _slopes(self, cost: Array, right: Array, wrong: Array) -> tuple[Array, Array]:
        is_right = (right <= wrong).astype(right.dtype)
        return is_right, is_right - 1


class GLVQError(_NearestRivals):
    """The bounded cost ``sigmoid(4 * (right - wrong) / (right + wrong))``.

    This is Sato and Yamada's generalised LVQ. ``right`` and ``wrong`` are the distances
    to the nearest prototype of the row's own class and of any other. The input holds
    the distances class after class, as many for each.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import GLVQError
    >>> x, y = np.array([[1.0, 1.0]]), np.array([[1.0, 0.0]])
    >>> GLVQError().forward({}, x, y).round(2)
    array([[0.5]])
    """

    def _cost(self, right: Array, wrong: Array) -> Array:
        total = right + wrong + _EPSILON
        return 1 / (1 + np.exp(_STEEPNESS * (wrong - right) / total))

    def _slopes(self, cost: Array, right: Array, wrong: Array) -> tuple[Array, Array]:
        total = right + wrong + _EPSILON
        factor = 2 * _STEEPNESS * cost * (1 - cost) / total**2
        return factor * wrong, -factor * right


class SoftLVQError(_ClassDistances):
    """Minus the logarithm of the right class's share of ``exp(-sharpness * x)``.

    This is Seo and Obermayer's robust soft LVQ. It is never negative, and every
    near prototype learns from a row, not only the two nearest. The input holds the
    distances class after class, as many for each.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.
    sharpness : float, default=None
        None learns it, as the weight ``log_sharpness``.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import SoftLVQError
    >>> x, y = np.array([[1.0, 1.0]]), np.array([[1.0, 0.0]])
    >>> SoftLVQError(sharpness=1).forward({}, x, y).round(2)
    array([[0.69]])
    """

    _parameter_constraints: Constraints = {
        **Cost._parameter_constraints,
        "sharpness": [POSITIVE, None],
    }

    def __init__(
        self, weight: float = 1.0, columns: Any = None, sharpness: float | None = None
    ) -> None:
        super().__init__(weight, columns)
        self.sharpness = sharpness

    def initialize(self, start: Start, x: Array, y: Array) -> Weights:
        if self.sharpness:
            return {}
        second_nearest = np.partition(x, kth=1, axis=1)[:, 1]
        margin = np.mean(second_nearest - x.min(axis=1))
        return {"log_sharpness": -np.log([margin or 1.0])}

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        inverse_share, _ = self._inverse_share_and_slope(weights, x, y)
        return np.log(inverse_share)

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, None]:
        _, slope = self._inverse_share_and_slope(weights, x, y)
        slope *= grad * self._sharpness(weights)
        return slope, None

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> Weights:
        slope, _ = self.backward(weights, grad, output, x, y)
        return {"log_sharpness": np.atleast_1d(np.vdot(slope, x))}

    def _sharpness(self, weights: Weights) -> float:
        return float(self.sharpness or np.exp(weights["log_sharpness"][0]))

    def _inverse_share_and_slope(
        self, weights: Weights, x: Array, y: Array
    ) -> tuple[Array, Array]:
        """One over the right class's share, and the gradient at ``sharpness * x``."""
        closeness, _ = shifted_exp(x, -self._sharpness(weights))
        inverse_share = np.empty((len(x), 1), x.dtype)
        per_class = x.shape[1] // y.shape[1]
        _soft_slopes(closeness, y.argmax(axis=1), per_class, inverse_share)
        return inverse_share, closeness


def _rivals(x: Array, y: Array) -> Array:
    """Flat positions in `x` of each row's nearest right and wrong prototype."""
    rivals = np.empty((2, len(x), 1), np.intp)
    per_class = x.shape[1] // y.shape[1]
    _find_rivals(np.ascontiguousarray(x), y.argmax(axis=1), per_class, rivals)
    return rivals


@kernel
def _find_rivals(x: Array, labels: Array, per_class: int, rivals: Array) -> None:
    for i in range(len(x)):
        first = labels[i] * per_class
        right = first
        wrong = per_class if first == 0 else 0
        for j in range(x.shape[1]):
            if first <= j < first + per_class:
                right = j if x[i, j] < x[i, right] else right
            elif x[i, j] < x[i, wrong]:
                wrong = j
        rivals[0, i, 0] = i * x.shape[1] + right
        rivals[1, i, 0] = i * x.shape[1] + wrong


@kernel
def _soft_slopes(
    closeness: Array, labels: Array, per_class: int, inverse_share: Array
) -> None:
    """Turn `closeness` into the gradient, in place, and fill `inverse_share`."""
    for i in range(len(closeness)):
        row = closeness[i]
        first = labels[i] * per_class
        total = row.dtype.type(0)
        right = row.dtype.type(0)
        for j in range(len(row)):
            total += row[j]
        for j in range(first, first + per_class):
            right += row[j]
        inverse_share[i, 0] = total / right
        for j in range(len(row)):
            row[j] /= -total
        for j in range(first, first + per_class):
            row[j] *= 1 - inverse_share[i, 0]
