"""The delta rule, by which a stream trains a hybrid network's read-out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data import Rows, Scaling, row_blocks
from .._engine import FEATURES, READOUT, Graph
from .._utils import Array, exact_kernel, kernel
from ..modules import Softmax


def after_delta_rule(
    graph: Graph,
    rows: Rows,
    rate: float,
    inputs: Callable[[Array], Array] | None = None,
) -> Graph:
    """The fitted graph, once its read-out has learned from each raw row in turn.

    `inputs` gives what the read-out is linear in, as ``coef.reshape(-1, n_outputs)``.
    None means the features.
    """
    inputs = inputs or partial(graph.evaluate, graph.roles[FEATURES])
    targets, has_softmax = rows.y, isinstance(graph[graph.output].module, Softmax)
    if not rows.has_classes:
        targets = Scaling(**graph.weights[graph.output]).apply(targets)
    readout = graph.weights_of(READOUT)
    coef = readout["coef"].reshape(-1, targets.shape[1]).T.copy()
    offset = np.array(readout.get("intercept", np.zeros(targets.shape[1])))
    for block in row_blocks(len(rows), coef.shape[1]):
        _delta_rule(
            inputs(rows.X[block]),
            np.array(targets[block], order="C"),
            rate * rows.weight[block],
            coef,
            offset,
            has_softmax,
        )
    learned = {"coef": coef.T.copy().reshape(readout["coef"].shape)}
    if has_softmax:
        learned["intercept"] = offset
    return graph.extended(**{graph.roles[READOUT]: readout | learned})


@kernel
def _delta_rule(
    inputs: Array,
    targets: Array,
    rates: Array,
    coef: Array,
    offset: Array,
    has_softmax: bool,
) -> None:
    """``z += rate * g * (y - output)`` for each row, over ``|g| ** 2`` above 1."""
    outputs = np.empty(len(offset))
    for i in range(len(inputs)):
        g, energy, top, total = inputs[i], 0.0, -np.inf, 0.0
        for k in range(len(g)):
            energy += g[k] * g[k]
        for m in range(len(outputs)):
            output = offset[m]
            for k in range(len(g)):
                output += g[k] * coef[m, k]
            outputs[m], top = output, max(top, output)
        if has_softmax:
            for m in range(len(outputs)):
                total += np.exp(outputs[m] - top)
            for m in range(len(outputs)):
                outputs[m] = np.exp(outputs[m] - top) / total
        for m in range(len(outputs)):
            step = min(rates[i], 1.0) / max(1.0, energy) * (targets[i, m] - outputs[m])
            # A softmax's offsets learn too, for a class that the first batch lacked.
            offset[m] += step * has_softmax
            for k in range(len(g)):
                coef[m, k] += step * g[k]


def after_intermixed_rules(
    graph: Graph, rows: Rows, delta_rate: float, layer_rate: float
) -> Graph:
    """A counterpropagation graph, once each raw row in turn has moved its winner.

    The winner's centre goes towards the row, and its output towards the target.
    """
    layer, readout = graph[graph.roles[FEATURES]], graph.roles[READOUT]
    targets = (
        rows.y
        if rows.has_classes
        else Scaling(**graph.weights[graph.output]).apply(rows.y)
    )
    centers, outputs = (
        graph.weights[layer.owner]["centers"].copy(),
        graph.weights[readout]["coef"].copy(),
    )
    for block in row_blocks(len(rows), centers.shape[1]):
        _move_winners(
            np.array(graph.evaluate(layer.inputs[0], rows.X[block]), order="C"),
            np.array(targets[block], order="C"),
            np.minimum(np.outer(rows.weight[block], [layer_rate, delta_rate]), 1),
            centers,
            outputs,
        )
    return graph.extended(
        **{layer.owner: {"centers": centers}, readout: {"coef": outputs}}
    )


@exact_kernel
def _move_winners(
    X: Array, targets: Array, rates: Array, centers: Array, outputs: Array
) -> None:
    for i in range(len(X)):
        winner, least = 0, np.inf
        for k in range(len(centers)):
            distance = 0.0
            for j in range(X.shape[1]):
                if not np.isnan(X[i, j]):
                    distance += (X[i, j] - centers[k, j]) ** 2
            if distance < least:
                winner, least = k, distance
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                centers[winner, j] += rates[i, 0] * (X[i, j] - centers[winner, j])
        for m in range(targets.shape[1]):
            outputs[winner, m] += rates[i, 1] * (targets[i, m] - outputs[winner, m])
