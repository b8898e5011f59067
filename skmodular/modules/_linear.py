"""The matrix product."""

from collections.abc import Sequence

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._numerics import column_sums
from .._utils import UNITS, Array, Constraints


class Linear(Module):
    """The matrix product ``x @ coef + intercept``.

    Parameters
    ----------
    n_units : int, default=None
        The width of the output. None means one unit per target or class.
    intercept : bool, default=True
        Whether to add an intercept.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Linear
    >>> weights = {"coef": np.array([[2.0], [3.0]]), "intercept": np.array([1.0])}
    >>> Linear(1).forward(weights, np.array([[1.0, 1.0]]))
    array([[6.]])
    """

    penalized = ("coef",)
    _stacks = True
    _parameter_constraints: Constraints = {
        "n_units": [UNITS, None],
        "intercept": ["boolean"],
    }

    def __init__(self, n_units: int | None = None, *, intercept: bool = True) -> None:
        self.n_units = n_units
        self.intercept = intercept

    def initialize(self, start: Start, x: Array) -> Weights:
        n_inputs = x.shape[1]
        n_units = self.n_units or start.n_outputs

        bound = np.sqrt(6 / (n_inputs + n_units))  # Glorot and Bengio, 2010
        weights = {"coef": start.rng.uniform(-bound, bound, (n_inputs, n_units))}
        if self.intercept:
            weights["intercept"] = start.rng.uniform(-bound, bound, n_units)
        return weights

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "coef", x.shape[1], self.n_units)

    def forward(self, weights: Weights, x: Array) -> Array:
        output = x @ weights["coef"]
        if self.intercept:
            output += weights["intercept"][..., None, :]
        return output

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        if grad.shape[-1] == 1:  # NumPy would not hand this product to BLAS
            return grad * weights["coef"].mT
        return grad @ weights["coef"].mT

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        gradients = {"coef": x.mT @ grad}
        if self.intercept:
            gradients["intercept"] = column_sums(grad)
        return gradients

    @staticmethod
    def weights_from(coef: Array) -> Weights:
        """Return weights from coefficients whose last row is the intercept."""
        return {
            "coef": coef[:-1].astype(np.float64),
            "intercept": coef[-1].astype(np.float64),
        }


class MonotoneLinear(Linear):
    """A matrix product whose units rise or fall with some of its inputs.

    A sign says how an input or a unit follows some constrained columns: 1 rises with
    them, -1 falls, and 0 does not depend on them. Each weight gets the sign that keeps
    this true, so a network of such layers and rising activations is monotone. Rising
    and falling rectified units together give convex and concave shapes.

    Parameters
    ----------
    input_signs : list of int, default=(1,)
        A sign for each of the first inputs. Further inputs have 0.
    unit_signs : list of int, default=(1,)
        A sign for each unit.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import MonotoneLinear
    >>> weights = {"coef": np.array([[-2.0], [-3.0]]), "intercept": np.zeros(1)}
    >>> MonotoneLinear([1, 0], [1]).forward(weights, np.eye(2))
    array([[ 2.],
           [-3.]])
    """

    intercept = True
    _parameter_constraints: Constraints = {
        "input_signs": ["array-like"],
        "unit_signs": ["array-like"],
    }

    def __init__(
        self, input_signs: Sequence[int] = (1,), unit_signs: Sequence[int] = (1,)
    ) -> None:
        self.input_signs = input_signs
        self.unit_signs = unit_signs

    def initialize(self, start: Start, x: Array) -> Weights:
        weights = Linear(len(self.unit_signs)).initialize(start, x)
        # Weights of one sign add up, where random ones would cancel.
        is_signed, _ = self._pattern(weights["coef"])
        weights["coef"] /= np.where(is_signed, np.sqrt(is_signed.sum()), 1)
        return weights

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "coef", x.shape[1], len(self.unit_signs))

    def forward(self, weights: Weights, x: Array) -> Array:
        return super().forward(self.signed(weights), x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return super().backward(self.signed(weights), grad, output, x)

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        gradients = super().gradient(weights, grad, output, x)
        return gradients | {"coef": gradients["coef"] * self._flips(weights["coef"])}

    def signed(self, weights: Weights) -> Weights:
        """Return the weights of the `Linear` module that gives the same."""
        return weights | {"coef": weights["coef"] * self._flips(weights["coef"])}

    def _flips(self, coef: Array) -> Array:
        is_signed, signs = self._pattern(coef)
        return np.where(is_signed, np.copysign(1, coef) * signs, 1)

    def _pattern(self, coef: Array) -> tuple[Array, Array]:
        """Which inputs have a sign, as a column, and the signs of their weights."""
        inputs = np.zeros((coef.shape[-2], 1), coef.dtype)
        inputs[: len(self.input_signs), 0] = self.input_signs
        return inputs != 0, inputs * np.array(self.unit_signs, coef.dtype)
