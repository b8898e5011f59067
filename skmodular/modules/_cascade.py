"""A cascade of hidden units, each of which reads the inputs and all earlier units."""

from collections.abc import Sequence

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._numerics import ACTIVATIONS, activate, activate_cascade, activation_codes
from .._utils import Array, Constraints

# Units are evaluated this many at a time.
_GROUP_SIZE = 16
_INTERCEPT_SPREAD = 0.5


class Cascade(Module):
    """The hidden units of cascade correlation. It gives the inputs, then each unit.

    Row ``i`` of ``coef`` holds the weights of unit ``i`` on the inputs and on the
    ``i`` units before it. The rest of the row is not used.

    Parameters
    ----------
    activations : list of {"tanh", "sigmoid", "gaussian"}, default=("tanh",)
        The activation of each unit.

    Examples
    --------
    >>> from skmodular.modules import Cascade, Linear, Network
    >>> deep = Network([("units", Cascade(["tanh"] * 5)), ("readout", Linear())])
    """

    penalized = ("coef",)
    _parameter_constraints: Constraints = {"activations": [list, tuple]}

    def __init__(self, activations: Sequence[str] = ("tanh",)) -> None:
        self.activations = activations

    def initialize(self, start: Start, x: Array) -> Weights:
        n_units = len(self.activations)
        n_inputs = x.shape[1]
        shape = (n_units, n_inputs + n_units)
        coef = start.rng.normal(scale=n_inputs**-0.5, size=shape)
        intercept = start.rng.normal(scale=_INTERCEPT_SPREAD, size=n_units)
        return {"coef": np.tril(coef, n_inputs - 1), "intercept": intercept}

    def check(self, weights: Weights, x: Array) -> None:
        if not set(self.activations) <= set(ACTIVATIONS):
            raise ValueError(f"each activation must be one of {ACTIVATIONS}")
        n_units = len(self.activations)
        require_shape(weights, "coef", n_units, x.shape[1] + n_units)

    def forward(self, weights: Weights, x: Array) -> Array:
        coef = weights["coef"]
        n_inputs = x.shape[1]
        codes = activation_codes(self.activations)
        outputs = np.empty((coef.shape[1], len(x)), x.dtype)
        outputs[:n_inputs] = x.T
        # All but the links within a group of units are one matrix product.
        for first in range(0, len(coef), _GROUP_SIZE):
            units = slice(first, first + _GROUP_SIZE)
            n_sources = n_inputs + first
            places = slice(n_sources, n_sources + _GROUP_SIZE)
            np.matmul(coef[units, :n_sources], outputs[:n_sources], out=outputs[places])
            lateral = coef[units, places].copy()
            intercepts = weights["intercept"][units].copy()
            activate_cascade(outputs[places], lateral, intercepts, codes[units])
        return outputs.T

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        n_inputs = x.shape[1]
        deltas = self._deltas(weights, grad, output)
        return grad[:, :n_inputs] + deltas.T @ weights["coef"][:, :n_inputs]

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        deltas = self._deltas(weights, grad, output)
        coef = np.tril(deltas @ output, x.shape[1] - 1)
        return {"coef": coef, "intercept": deltas.sum(axis=1)}

    def _deltas(self, weights: Weights, grad: Array, output: Array) -> Array:
        """The gradient at each unit's net input, a row per unit."""
        n_inputs = output.shape[1] - len(self.activations)
        coef = np.tril(weights["coef"], n_inputs - 1)
        net = coef @ output.T + weights["intercept"][:, None]
        deltas = np.empty_like(net)
        activate(net, activation_codes(self.activations), deltas)
        for i in reversed(range(len(deltas))):
            column = n_inputs + i
            deltas[i] *= grad[:, column] + coef[i + 1 :, column] @ deltas[i + 1 :]
        return deltas
