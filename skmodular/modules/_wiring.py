"""Modules without weights that pick, join and mix the outputs of others."""

from typing import Any

import numpy as np

from .._data import Schema, column_positions
from .._engine import Module, Start, Weights
from .._utils import Array, Constraints, kernel


class Identity(Module):
    """Pass the input on unchanged; a stand-in for a module that a search leaves out.

    Examples
    --------
    >>> from skmodular.modules import Identity, Tanh
    >>> grid = {"network__activation": [Tanh(), Identity()]}
    """

    _keeps_scale = True
    _is_identity = True

    def forward(self, weights: Weights, x: Array) -> Array:
        return x

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad

    def _columns_out(self, width: int) -> list[int]:
        return list(range(width))


class Columns(Module):
    """Pick columns of the input.

    Parameters
    ----------
    columns : list of int, list of str or slice
        Positions, or the names of a data frame's columns.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Columns
    >>> Columns([2, 0]).forward({}, np.array([[1.0, 2.0, 3.0]]))
    array([[3., 1.]])
    """

    _keeps_scale = True
    _parameter_constraints: Constraints = {"columns": ["array-like", slice]}

    def __init__(self, columns: Any) -> None:
        self.columns = columns

    def forward(self, weights: Weights, x: Array) -> Array:
        return x.take(self._positions(x), axis=1)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        total = np.zeros_like(x)
        np.add.at(total.T, self._positions(x), grad.T)
        return total

    def _bound_to(self, schema: Schema | None, node: str) -> Module:
        if not schema:
            return self
        positions = column_positions(self.columns, schema.n_columns, schema.names, node)
        return Columns(positions)

    def _columns_out(self, width: int) -> list[int]:
        return column_positions(self.columns, width, None, "it")

    def check(self, weights: Weights, x: Array) -> None:
        self._columns_out(x.shape[1])

    def _positions(self, x: Array) -> Array:
        index = self.columns if isinstance(self.columns, slice) else list(self.columns)
        return np.arange(x.shape[1])[index]


class Concatenate(Module):
    """Put the inputs side by side.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Concatenate
    >>> Concatenate().forward({}, np.zeros((1, 2)), np.ones((1, 1)))
    array([[0., 0., 1.]])
    """

    n_inputs = None

    def forward(self, weights: Weights, *inputs: Array) -> Array:
        return np.concatenate(inputs, axis=1)

    def backward(
        self, weights: Weights, grad: Array, output: Array, *inputs: Array
    ) -> tuple[Array, ...]:
        ends = np.cumsum([x.shape[1] for x in inputs[:-1]], dtype=int)
        return tuple(map(np.ascontiguousarray, np.split(grad, ends, axis=1)))


class Sum(Module):
    """Add inputs of equal width.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Sum
    >>> Sum().forward({}, np.ones((1, 2)), np.ones((1, 2)))
    array([[2., 2.]])
    """

    n_inputs = None

    def check(self, weights: Weights, *inputs: Array) -> None:
        if len({x.shape[1] for x in inputs}) > 1:
            raise ValueError("its inputs must be of equal width")

    def forward(self, weights: Weights, *inputs: Array) -> Array:
        return sum(inputs[1:], inputs[0])

    def backward(
        self, weights: Weights, grad: Array, output: Array, *inputs: Array
    ) -> tuple[Array, ...]:
        return (grad,) * len(inputs)


class WeightedSum(Sum):
    """Add up inputs of equal width, each times a factor, and ``offsets``.

    It starts as their mean.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import WeightedSum
    >>> weights = {"factors": np.array([0.75, 0.25]), "offsets": np.zeros(1)}
    >>> WeightedSum().forward(weights, np.array([[0.0]]), np.array([[8.0]]))
    array([[2.]])
    """

    def initialize(self, start: Start, *inputs: Array) -> Weights:
        return {
            "factors": np.full(len(inputs), 1 / len(inputs)),
            "offsets": np.zeros(inputs[0].shape[1]),
        }

    def forward(self, weights: Weights, *inputs: Array) -> Array:
        return sum(map(np.multiply, weights["factors"], inputs), weights["offsets"])

    def backward(
        self, weights: Weights, grad: Array, output: Array, *inputs: Array
    ) -> tuple[Array, ...]:
        return tuple(factor * grad for factor in weights["factors"])

    def gradient(
        self, weights: Weights, grad: Array, output: Array, *inputs: Array
    ) -> Weights:
        return {
            "factors": np.array([np.vdot(grad, x) for x in inputs]),
            "offsets": grad.sum(axis=0),
        }


class GatedSum(Module):
    """Weight each expert's output by its gate, and add them up.

    The first input holds a gate for each expert. After it come the experts: an
    input for each, or one input that holds them all, expert after expert.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import GatedSum
    >>> GatedSum().forward({}, np.array([[0.75, 0.25]]), np.array([[0.0, 8.0]]))
    array([[2.]])
    """

    n_inputs = None

    def check(self, weights: Weights, gates: Array, *experts: Array) -> None:
        widths = {x.shape[1] for x in experts}
        is_stacked = len(experts) == 1 and experts[0].shape[1] % gates.shape[1] == 0
        if not is_stacked and (len(experts) != gates.shape[1] or len(widths) > 1):
            raise ValueError(
                f"its {gates.shape[1]} gates need as many experts of equal width"
            )

    def forward(self, weights: Weights, gates: Array, *experts: Array) -> Array:
        outputs = _by_expert(gates, *experts)
        if outputs.shape[2] == 1:
            return np.einsum("nk,nk->n", gates, outputs[..., 0])[:, None]
        total = np.empty((len(gates), outputs.shape[2]), outputs.dtype)
        _mix(gates, outputs, total)
        return total

    def backward(
        self,
        weights: Weights,
        grad: Array,
        output: Array,
        gates: Array,
        *experts: Array,
    ) -> tuple[Array, ...]:
        outputs = _by_expert(gates, *experts)
        if outputs.shape[2] == 1:
            at_gates = grad * outputs[..., 0]
            at_experts = (grad * gates)[..., None]
        else:
            at_gates = np.empty_like(gates)
            at_experts = np.empty_like(outputs)
            _mix_backward(grad, gates, outputs, at_gates, at_experts)
        if len(experts) == 1:
            return at_gates, at_experts.reshape(len(grad), -1)
        return at_gates, *np.ascontiguousarray(at_experts.swapaxes(0, 1))


def _by_expert(gates: Array, *experts: Array) -> Array:
    """The experts' outputs, with shape (n_rows, n_experts, n_outputs)."""
    joined = experts[0] if len(experts) == 1 else np.concatenate(experts, axis=1)
    return joined.reshape(*gates.shape, -1)


@kernel
def _mix(gates: Array, outputs: Array, total: Array) -> None:
    for i in range(len(gates)):
        for m in range(outputs.shape[2]):
            mixed = outputs.dtype.type(0)
            for k in range(gates.shape[1]):
                mixed += gates[i, k] * outputs[i, k, m]
            total[i, m] = mixed


@kernel
def _mix_backward(
    grad: Array, gates: Array, outputs: Array, at_gates: Array, at_experts: Array
) -> None:
    for i in range(len(gates)):
        for k in range(gates.shape[1]):
            gate = gates[i, k]
            slope = outputs.dtype.type(0)
            for m in range(outputs.shape[2]):
                slope += grad[i, m] * outputs[i, k, m]
                at_experts[i, k, m] = gate * grad[i, m]
            at_gates[i, k] = slope
