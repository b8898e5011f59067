"""Costs that compare an output with the target."""

import numpy as np

from .._engine import Cost, Weights
from .._numerics import above_zero, are_probabilities, exp_in_place
from .._utils import Array

# The inverse temperatures at which early stopping judges a classifier.
_POWERS = np.array([1, 0.8, 0.64, 0.5, 0.4])


class Comparison(Cost):
    """A cost that compares each column of its input with one of the target."""

    def check(self, weights: Weights, x: Array, y: Array) -> None:
        if x.shape[1] != y.shape[1]:
            raise ValueError("it needs one input column for each target or class")


class SquaredError(Comparison):
    """The cost ``sum((x - y) ** 2)``.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import SquaredError
    >>> SquaredError().forward({}, np.array([[1.0, 2.0]]), np.zeros((1, 2)))
    array([[5.]])
    """

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        error = x - y
        return np.vecdot(error, error)[:, None]

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, Array]:
        at_x = (x - y) * (grad + grad)
        return at_x, -at_x


class CrossEntropy(Comparison):
    """The cost ``-sum(y * log(x))`` of the probabilities ``x`` of the classes ``y``.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import CrossEntropy
    >>> x, y = np.array([[0.5, 0.5]]), np.array([[1.0, 0.0]])
    >>> CrossEntropy().forward({}, x, y).round(2)
    array([[0.69]])
    """

    reads = "probabilities"

    def check(self, weights: Weights, x: Array, y: Array) -> None:
        super().check(weights, x, y)
        if not are_probabilities(y):
            raise ValueError(
                "each row of its target must be one-hot or sum to one, which in a "
                "regressor takes standardize=False"
            )

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        return -np.vecdot(np.log(above_zero(x)), y)[:, None]

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, None]:
        return -grad * y / above_zero(x), None

    def _calibrated(self, output: Array, x: Array, y: Array) -> Array:
        """The cost at each temperature, so that overconfidence does not end a fit."""
        logs = np.log(above_zero(x))
        tempered = exp_in_place(np.multiply.outer(_POWERS.astype(x.dtype), logs))
        totals = tempered @ np.ones(x.shape[1], x.dtype)
        return np.log(totals).T + output * _POWERS


class PerceptronError(Comparison):
    """The cost ``-sum((y - step(x)) * x)``, whose gradient is Rosenblatt's rule.

    Each column of ``x`` is the perceptron of one class against the rest.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import PerceptronError
    >>> x, y = np.array([[-2.0, -1.0]]), np.array([[1.0, 0.0]])
    >>> PerceptronError().forward({}, x, y).round(2)
    array([[2.]])
    """

    def forward(self, weights: Weights, x: Array, y: Array) -> Array:
        return np.vecdot((x > 0) - y, x)[:, None]

    def backward(
        self, weights: Weights, grad: Array, output: Array, x: Array, y: Array
    ) -> tuple[Array, None]:
        return grad * ((x > 0) - y), None
