"""A numerical check of a module's backward and gradient equations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_array

from .._data import Rows
from .._engine import Cost, Module, Start, Weights
from .._numerics import are_probabilities, softmax
from .._utils import Array, Rng, Seed, Table, make_rng
from ._builder import Builder
from ._fitted import Fitted
from ._network import Network

# The shape of the default inputs.
_N_ROWS = 12
_WIDTH = 3
# How many entries of each array are checked.
_MAX_ENTRIES = 40
_RELATIVE_STEP = 1e-6
_RELATIVE_ROUNDING = 1e-13
# Starting weights are often special, such as zero, and would hide an error.
_WEIGHT_NOISE = 0.1


class _Derivative(NamedTuple):
    """What a module's equations give as the gradient at one input or weight."""

    description: str
    array: Array
    gradient: Array | None


def check_gradient(
    module: Module, *inputs: Table, tolerance: float = 1e-5, random_state: Seed = 0
) -> None:
    """Compare a module's backward and gradient equations with finite differences.

    Parameters
    ----------
    module : Module
        A module or a cost. Of a `Network`, each node is checked on what reaches it.
    *inputs : array-like of shape (n_rows, n_columns)
        One for each of the module's inputs, or for a network ``X`` and optionally
        ``y``. By default they are random, with three columns; a cost's target is
        one-hot.
    tolerance : float, default=1e-5
        The error allowed, relative to the largest derivative in an array.
    random_state : int, RandomState or None, default=0

    Raises
    ------
    AssertionError
        Naming the equation and the input or weight that is wrong.

    Examples
    --------
    >>> from skmodular.modules import Distance, check_gradient
    >>> check_gradient(Distance(4, metric="matrix"))
    """
    rng = make_rng(random_state)
    arrays = [check_array(x, dtype=np.float64, order="C", copy=True) for x in inputs]
    arrays = arrays or _random_inputs(module, rng)
    classes = _one_hot_classes(len(arrays[0]))
    if isinstance(module, Network):
        y = arrays[1] if len(arrays) > 1 else classes
        _check_network(module, arrays[0], y, tolerance, rng)
        return
    sample_weight = np.ones(len(classes))
    start = Start(rng, classes, sample_weight, n_outputs=_WIDTH, has_classes=True)
    weights = module.initialize(start, *arrays)
    module.check(weights, *arrays)
    _check_module(type(module).__name__, module, weights, arrays, tolerance, rng)


def _one_hot_classes(n_rows: int) -> Array:
    return np.eye(_WIDTH)[np.arange(n_rows) % _WIDTH]


def _random_inputs(module: Module, rng: Rng) -> list[Array]:
    arrays = [rng.normal(size=(_N_ROWS, _WIDTH)) for _ in range(module.n_inputs or 2)]
    if isinstance(module, Cost):
        if module.reads != "values":
            arrays[0] = softmax(arrays[0])
        if module._reads_target:
            arrays[-1] = _one_hot_classes(_N_ROWS)
    return arrays


def _check_network(
    network: Network, X: Array, y: Array, tolerance: float, rng: Rng
) -> None:
    graph = network.to_graph()
    rows = Rows(X, y, np.ones(len(X)), has_classes=are_probabilities(y))
    builder = Builder(rows, rng, graph, n_outputs=y.shape[1])
    for step in graph.steps:
        builder.add(step)
    for step in builder.graph.steps:
        inputs = [builder.values[name].copy() for name in step.inputs]
        weights = builder.graph.weights[step.owner]
        _check_module(f"node {step}", step.module, weights, inputs, tolerance, rng)


def _check_module(
    label: str,
    module: Module,
    weights: Weights,
    inputs: list[Array],
    tolerance: float,
    rng: Rng,
) -> None:
    if module._is_trainable:
        weights = {
            name: array + rng.normal(scale=_WEIGHT_NOISE, size=np.shape(array))
            for name, array in weights.items()
        }
    originals = [x.copy() for x in inputs]
    output = module.forward(weights, *inputs)
    grad = rng.normal(size=output.shape)

    derivatives = []
    if not isinstance(module, Fitted):
        derivatives += _at_inputs(label, module, weights, grad, output, inputs)
    if weights and module._is_trainable:
        gradients = module.gradient(weights, grad, output, *inputs)
        for name, array in weights.items():
            description = f"gradient of {label}, at {name!r},"
            derivatives.append(_Derivative(description, array, gradients.get(name)))
    if not all(map(np.array_equal, inputs, originals)):
        raise AssertionError(f"The equations of {label} write in their input.")

    def cost() -> float:
        return float(np.vdot(module.forward(weights, *inputs), grad))

    for derivative in derivatives:
        _compare(derivative, cost, tolerance, rng)


def _at_inputs(
    label: str,
    module: Module,
    weights: Weights,
    grad: Array,
    output: Array,
    inputs: list[Array],
) -> list[_Derivative]:
    """What `backward` gives. It may leave out any input but the first."""
    if type(module).backward is Module.backward:
        raise AssertionError(f"The backward of {label} is missing.")
    back = module.backward(weights, grad, output, *inputs)
    gradients = back if isinstance(back, tuple) else (back,)
    if len(gradients) != len(inputs):
        raise AssertionError(f"The backward of {label} must give one array per input.")
    return [
        _Derivative(f"backward of {label}, at input {i},", inputs[i], gradient)
        for i, gradient in enumerate(gradients)
        if gradient is not None or i == 0
    ]


def _compare(
    derivative: _Derivative, cost: Callable[[], float], tolerance: float, rng: Rng
) -> None:
    """Check some entries of a derivative against finite differences of `cost`."""
    description, array, gradient = derivative
    shape = () if gradient is None else np.shape(gradient)
    if shape != array.shape:
        raise AssertionError(
            f"The {description} has shape {shape} rather than {array.shape}."
        )
    if not array.size:
        return
    entries = rng.permutation(array.size)[:_MAX_ENTRIES]
    given = np.asarray(gradient).ravel()[entries]
    differences = [_difference(cost, array, entry) for entry in entries]
    measured, uncertainty = np.transpose(differences)
    errors = np.abs(given - measured) - uncertainty
    worst = np.argmax(errors)
    is_close = errors[worst] <= tolerance * np.abs(measured).max()  # False for NaN
    if not is_close:
        raise AssertionError(
            f"The {description} gives {given[worst]:.6g} where finite differences "
            f"give {measured[worst]:.6g}."
        )


def _difference(
    cost: Callable[[], float], array: Array, entry: int
) -> tuple[float, float]:
    """The central difference in one entry, and a bound on its own error."""
    value = array.flat[entry]
    step = _RELATIVE_STEP * (abs(value) + np.abs(array).mean() or 1)
    costs = []
    for offset in (step, -step, 0):  # the last restores the entry
        array.flat[entry] = value + offset
        costs.append(cost())
    above, below, middle = costs
    slope = (above - below) / (2 * step)
    # At a kink the two one-sided slopes differ, and anything between them is right.
    kink = abs(above - 2 * middle + below) / 2
    rounding = _RELATIVE_ROUNDING * (abs(middle) + 1)
    return slope, (kink + rounding) / step
