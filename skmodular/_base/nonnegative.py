"""A floor of zero under the predictions of amounts."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from .._data import Rows
from .._engine import Graph
from .._utils import Array
from ..modules import NonNegative

_FLOOR = "floor"


def with_floor(graph: Graph, is_amount: Array, rows: Rows | None) -> Graph:
    """The graph, kept from going below zero, with the same mean over the `rows`."""
    shift = np.zeros(len(is_amount))
    if rows:
        predicted = graph.evaluate(graph.output, rows.X)
        for k in np.flatnonzero(is_amount):
            shift[k] = _mean_keeping_shift(predicted[:, k], rows.weight)
    weights = {"shift": shift, "least": np.where(is_amount, 0, -np.inf)}
    name = graph.free_name(_FLOOR)
    return graph.with_output(name, NonNegative(), weights).with_roles(floor=name)


def _mean_keeping_shift(predicted: Array, weight: Array) -> float:
    """What to take off all predictions, to make up for those that the floor raises."""
    total = weight @ predicted

    def excess(shift: float) -> float:
        return weight @ np.maximum(predicted - shift, 0) - total

    if total <= 0 or predicted.min() >= 0 or excess(0) <= 0:
        return 0.0
    return brentq(excess, 0, predicted.max(), xtol=np.finfo(float).tiny)


def without_floor(graph: Graph) -> Graph:
    if _FLOOR not in graph.roles:
        return graph
    floor = graph[graph.roles[_FLOOR]]
    return replace(
        graph,
        steps=[step for step in graph.steps if step is not floor],
        output=floor.inputs[0],
        weights={k: v for k, v in graph.weights.items() if k != floor.owner},
        roles={role: node for role, node in graph.roles.items() if role != _FLOOR},
    )


def floored(graph: Graph, predicted: Array) -> Array:
    """Some predictions, after the graph's floor if it has one."""
    if _FLOOR not in graph.roles:
        return predicted
    return NonNegative().forward(graph.weights_of(_FLOOR), predicted)


def least_values(graph: Graph) -> Array | float:
    """Zero for each output that has a floor, and minus infinity for any other."""
    return graph.weights_of(_FLOOR)["least"] if _FLOOR in graph.roles else -np.inf
