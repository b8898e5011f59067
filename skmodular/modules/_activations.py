"""Activation functions."""

import numpy as np

from .._engine import Module, Weights
from .._numerics import (
    above_zero,
    activate,
    activation_codes,
    exp_in_place,
    softmax,
    softmax_backward,
)
from .._utils import COUNT, NON_NEGATIVE, NUMBER, Array, Constraints, kernel


class _Smooth(Module):
    _kind: str

    def forward(self, weights: Weights, x: Array) -> Array:
        output = x.copy()
        flat = output.reshape(1, -1)
        unused_slopes = np.empty_like(flat)
        activate(flat, activation_codes([self._kind]), unused_slopes)
        return output


class Tanh(_Smooth):
    """The hyperbolic tangent of each entry.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Tanh
    >>> Tanh().forward({}, np.array([[0.0, 1.0]])).round(2)
    array([[0.  , 0.76]])
    """

    _kind = "tanh"
    _bounds = (-1, 1)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad * (1 - output * output)


class Sigmoid(_Smooth):
    """The logistic function ``1 / (1 + exp(-x))`` of each entry.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Sigmoid
    >>> Sigmoid().forward({}, np.array([[0.0, 1.0]])).round(2)
    array([[0.5 , 0.73]])
    """

    _kind = "sigmoid"
    _bounds = (0, 1)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad * output * (1 - output)


class Gaussian(_Smooth):
    """The bell ``exp(-x ** 2 / 2)`` of each entry.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Gaussian
    >>> Gaussian().forward({}, np.array([[0.0, 1.0]])).round(2)
    array([[1.  , 0.61]])
    """

    _kind = "gaussian"
    _bounds = (0, 1)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return -grad * x * output


class ReLU(Module):
    """The positive part of each entry.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import ReLU
    >>> ReLU().forward({}, np.array([[-1.0, 2.0]]))
    array([[0., 2.]])
    """

    _bounds = (0, np.inf)

    def forward(self, weights: Weights, x: Array) -> Array:
        return _where_positive(x, x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return _where_positive(x, grad)


class Softmax(Module):
    """Turn each row of scores into probabilities.

    Parameters
    ----------
    scale : float, default=1.0
        A factor for the scores. A negative one turns distances into probabilities.
    n_groups : int, default=1
        Cut the columns into this many equal runs, each with a softmax of its own.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Softmax
    >>> Softmax().forward({}, np.log([[1.0, 3.0]]))
    array([[0.25, 0.75]])
    """

    _bounds = (0, 1)
    _parameter_constraints: Constraints = {"scale": [NUMBER], "n_groups": [COUNT]}

    def __init__(self, scale: float = 1.0, *, n_groups: int = 1) -> None:
        self.scale = scale
        self.n_groups = n_groups

    def check(self, weights: Weights, x: Array) -> None:
        if x.shape[1] % self.n_groups:
            raise ValueError(f"its input does not divide into {self.n_groups} groups")

    def forward(self, weights: Weights, x: Array) -> Array:
        groups = x.reshape(len(x) * self.n_groups, -1)
        return softmax(groups, self.scale).reshape(x.shape)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        shape = len(x) * self.n_groups, -1
        back = softmax_backward(grad.reshape(shape), output.reshape(shape), self.scale)
        return back.reshape(x.shape)


def _where_positive(x: Array, values: Array) -> Array:
    result = np.empty(x.shape, x.dtype)
    _select(x.ravel(), values.ravel(), result.ravel())
    return result


@kernel
def _select(x: Array, values: Array, result: Array) -> None:
    for i in range(len(x)):
        value = values[i]
        result[i] = x.dtype.type(0) if x[i] <= 0 else value


class Exp(Module):
    """The exponential of each entry, for an output that must be positive.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Exp
    >>> Exp().forward({}, np.array([[0.0, 1.0]])).round(2)
    array([[1.  , 2.72]])
    """

    _bounds = (0, np.inf)

    def forward(self, weights: Weights, x: Array) -> Array:
        return exp_in_place(np.array(x, order="C"))

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad * output


class Log(Module):
    """The logarithm of each entry. Zero counts as the least positive number.

    Parameters
    ----------
    offset : float, default=0.0
        A number to add first, which bounds the logarithm of a probability from below.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Log
    >>> Log().forward({}, np.array([[1.0, 2.0]])).round(2)
    array([[0.  , 0.69]])
    """

    _parameter_constraints: Constraints = {"offset": [NON_NEGATIVE]}

    def __init__(self, offset: float = 0.0) -> None:
        self.offset = offset

    def forward(self, weights: Weights, x: Array) -> Array:
        return np.log(above_zero(x + float(self.offset)))

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad * (x + self.offset > 0) / above_zero(x + float(self.offset))
