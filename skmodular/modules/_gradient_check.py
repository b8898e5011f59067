"""A numerical check of a module's backward and gradient equations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._data import Rows
from .._engine import Cost, Module, Start, Weights
from .._numerics import are_probabilities, softmax
from .._utils import Array, Rng, Seed, Table, make_rng
from ._builder import Builder
from ._fitted import Fitted
from ._network import Network

_N_ROWS, _WIDTH, _STEP = 12, 3, 1e-6
_MAX_ENTRIES = 40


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
    classes = np.eye(_WIDTH)[np.arange(len(arrays[0])) % _WIDTH]
    if not isinstance(module, Network):
        start = Start(rng, classes, np.ones(len(classes)), _WIDTH, True)
        weights = module.initialize(start, *arrays)
        module.check(weights, *arrays)
        _check(type(module).__name__, module, weights, arrays, tolerance, rng)
        return

    X, y = (*arrays, classes)[:2]
    graph, rows = module.to_graph(), Rows(X, y, np.ones(len(X)), are_probabilities(y))
    builder = Builder(rows, rng, graph, n_outputs=y.shape[1])
    for step in graph.steps:
        builder.add(step)
    for step in builder.graph.steps:
        values = [builder.values[name].copy() for name in step.inputs]
        weights = builder.graph.weights[step.owner]
        _check(f"node {step}", step.module, weights, values, tolerance, rng)


def _random_inputs(module: Module, rng: Rng) -> list[Array]:
    arrays = [rng.normal(size=(_N_ROWS, _WIDTH)) for _ in range(module.n_inputs or 2)]
    if isinstance(module, Cost):
        if module.reads != "values":
            arrays[0] = softmax(arrays[0])
        if module._reads_target:
            arrays[-1] = np.eye(_WIDTH)[np.arange(_N_ROWS) % _WIDTH]
    return arrays


def _check(
    label: str,
    module: Module,
    weights: Weights,
    inputs: list[Array],
    tolerance: float,
    rng: Rng,
) -> None:
    if module._is_trainable:
        # Starting weights are often special, such as zero, and would hide an error.
        weights = {k: w + rng.normal(0, 0.1, np.shape(w)) for k, w in weights.items()}
    before = [x.copy() for x in inputs]
    output = module.forward(weights, *inputs)
    grad = rng.normal(size=output.shape)
    claims: list[tuple[str, Array, Any]] = []
    _require(
        type(module).backward is not Module.backward or isinstance(module, Fitted),
        f"backward of {label} is missing",
    )
    if not isinstance(module, Fitted):
        back = module.backward(weights, grad, output, *inputs)
        back = back if isinstance(back, tuple) else (back,)
        _require(
            len(back) == len(inputs),
            f"backward of {label} must give one array per input",
        )
        for i, (x, slope) in enumerate(zip(inputs, back, strict=True)):
            if slope is not None or i == 0:
                claims.append((f"backward of {label}, at input {i},", x, slope))
    if weights and module._is_trainable:
        slopes = module.gradient(weights, grad, output, *inputs)
        claims += [
            (f"gradient of {label}, at {k!r},", w, slopes.get(k))
            for k, w in weights.items()
        ]
    _require(
        all(map(np.array_equal, inputs, before)),
        f"equations of {label} write in their input",
    )

    for what, array, slope in claims:
        _require(
            np.shape(slope) == array.shape,
            f"{what} has shape {np.shape(slope)} rather than {array.shape}",
        )
        if not array.size:
            continue
        entries = rng.permutation(array.size)[:_MAX_ENTRIES]
        measured = np.array(
            [
                _difference(
                    lambda: np.vdot(module.forward(weights, *inputs), grad), array, i
                )
                for i in entries
            ]
        )
        errors = np.abs(np.ravel(slope)[entries] - measured[:, 0]) - measured[:, 1]
        worst = np.argmax(errors)
        _require(
            errors[worst] <= tolerance * np.abs(measured[:, 0]).max(),
            f"{what} gives {np.ravel(slope)[entries[worst]]:.6g} where finite "
            f"differences give {measured[worst, 0]:.6g}",
        )


def _difference(
    cost: Callable[[], Any], array: Array, entry: int
) -> tuple[float, float]:
    """The central difference in one entry, and a bound on its own error."""
    value = array.flat[entry]
    step = _STEP * (abs(value) + np.abs(array).mean() or 1)
    costs = []
    for offset in (step, -step, 0):
        array.flat[entry] = value + offset
        costs.append(float(cost()))
    above, below, middle = costs
    rounding = 1e-13 * (abs(middle) + 1)
    # At a kink the two one-sided slopes differ, and anything between them is right.
    return (above - below) / (2 * step), (
        abs(above - 2 * middle + below) / 2 + rounding
    ) / step


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise AssertionError(f"The {message}.")
