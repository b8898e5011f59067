"""The matrix product."""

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
