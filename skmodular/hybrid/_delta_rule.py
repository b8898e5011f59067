"""The delta rule, by which a stream trains a hybrid network's read-out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._data import Readable, Rows, Scaling, row_blocks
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
    targets = _scaled_targets(graph, rows)
    has_softmax = isinstance(graph[graph.output].module, Softmax)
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


def _scaled_targets(graph: Graph, rows: Rows) -> Readable:
    """The targets in the scale of the read-out."""
    if rows.has_classes:
        return rows.y
    return Scaling(**graph.weights[graph.output]).apply(rows.y)


@kernel
def _delta_rule(
    inputs: Array,
    targets: Array,
    rates: Array,
    coef: Array,
    offset: Array,
    has_softmax: bool,
) -> None:
    """``coef += rate * row * (y - output) / max(1, |row| ** 2)``, for each row."""
    outputs = np.empty(len(offset))
    for i in range(len(inputs)):
        row = inputs[i]
        energy = 0.0
        for k in range(len(row)):
            energy += row[k] * row[k]
        top = -np.inf
        for m in range(len(outputs)):
            output = offset[m]
            for k in range(len(row)):
                output += row[k] * coef[m, k]
            outputs[m] = output
            top = max(top, output)
        if has_softmax:
            total = 0.0
            for m in range(len(outputs)):
                total += np.exp(outputs[m] - top)
            for m in range(len(outputs)):
                outputs[m] = np.exp(outputs[m] - top) / total
        for m in range(len(outputs)):
            step = min(rates[i], 1.0) / max(1.0, energy) * (targets[i, m] - outputs[m])
            # A softmax's offsets learn too, for a class that the first batch lacked.
            offset[m] += step * has_softmax
            for k in range(len(row)):
                coef[m, k] += step * row[k]


def after_intermixed_rules(
    graph: Graph, rows: Rows, delta_rate: float, layer_rate: float
) -> Graph:
    """A counterpropagation graph, once each raw row in turn has moved its winner.

    The winner's centre goes towards the row, and its output towards the target.
    """
    layer = graph[graph.roles[FEATURES]]
    readout = graph.roles[READOUT]
    targets = _scaled_targets(graph, rows)
    centers = graph.weights[layer.owner]["centers"].copy()
    outputs = graph.weights[readout]["coef"].copy()
    for block in row_blocks(len(rows), centers.shape[1]):
        _move_winners(
            np.array(graph.evaluate(layer.inputs[0], rows.X[block]), order="C"),
            np.array(targets[block], order="C"),
            np.minimum(rows.weight[block] * layer_rate, 1),
            np.minimum(rows.weight[block] * delta_rate, 1),
            centers,
            outputs,
        )
    learned = {layer.owner: {"centers": centers}, readout: {"coef": outputs}}
    return graph.extended(**learned)


@exact_kernel
def _move_winners(
    X: Array,
    targets: Array,
    layer_rates: Array,
    delta_rates: Array,
    centers: Array,
    outputs: Array,
) -> None:
    for i in range(len(X)):
        winner = 0
        least = np.inf
        for k in range(len(centers)):
            distance = 0.0
            for j in range(X.shape[1]):
                if not np.isnan(X[i, j]):
                    distance += (X[i, j] - centers[k, j]) ** 2
            if distance < least:
                winner = k
                least = distance
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                centers[winner, j] += layer_rates[i] * (X[i, j] - centers[winner, j])
        for m in range(targets.shape[1]):
            outputs[winner, m] += delta_rates[i] * (targets[i, m] - outputs[winner, m])
