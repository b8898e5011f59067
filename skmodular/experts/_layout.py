"""The shape of a mixture of experts, and its graph of modules."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from .._data import Readable, Rows
from .._engine import FEATURES, INPUT, Graph, plain_step
from .._numerics import levels, posterior
from .._utils import Array
from ..modules import Columns, GatedSum, Linear, MixtureLikelihood, Softmax, TreeSoftmax
from ._evidence import Grouping

GATE_INPUT, EXPERT_INPUT = "gate columns", "expert columns"
# The built-in experts' linear node, where their outputs are a function of it.
SCORES = "expert scores"


@dataclass(frozen=True)
class Layout:
    """The tree of gates, and the columns that the gates and the experts read."""

    branching: tuple[int, ...]
    gate_columns: list[int]
    expert_columns: list[int]

    @property
    def n_experts(self) -> int:
        return prod(self.branching)

    @property
    def gate(self) -> Softmax | TreeSoftmax:
        return Softmax() if len(self.branching) == 1 else TreeSoftmax(self.branching)

    def graph(self, gate_coef: Array, experts: Graph) -> Graph:
        """Gate a graph from EXPERT_INPUT to the nodes "experts" and "densities"."""
        steps = [
            plain_step(GATE_INPUT, Columns(self.gate_columns), INPUT),
            plain_step(EXPERT_INPUT, Columns(self.expert_columns), INPUT),
            plain_step("gate scores", Linear(gate_coef.shape[1]), GATE_INPUT),
            plain_step("gate", self.gate, "gate scores"),
            *experts.steps,
            plain_step("mixture", GatedSum(), "gate", "experts"),
            plain_step("likelihood", MixtureLikelihood(), "gate", "densities"),
        ]
        weights = {"gate scores": Linear.weights_from(gate_coef), **experts.weights}
        return Graph(steps, "mixture", weights, {FEATURES: "gate"})


def gates_of(graph: Graph, X: Readable, grouping: Grouping) -> Array:
    """Each unit's gates. A group's read the means of its rows."""
    if grouping.of_row is None:
        return graph.evaluate("gate", X)
    values = {GATE_INPUT: grouping.means(graph.evaluate(GATE_INPUT, X))}
    values["gate scores"] = graph.run(graph["gate scores"], values)
    return graph.run(graph["gate"], values)


def posterior_of(graph: Graph, rows: Rows, grouping: Grouping) -> tuple[Array, Array]:
    """Each unit's responsibilities, and its log-likelihood."""
    log_densities = grouping.totals(graph.evaluate("densities", rows.X, rows.y))
    return posterior(gates_of(graph, rows.X, grouping), log_densities)


def reordered(graph: Graph, layout: Layout, shares: Array) -> Graph:
    """The same mixture, with each gate's branches in falling order of their shares."""
    order = np.arange(layout.n_experts)
    for depth, n_children in enumerate(layout.branching):
        tree = order.reshape(prod(layout.branching[:depth]), n_children, -1)
        ranks = np.argsort(-shares[tree].sum(axis=2).round(7), kind="stable")
        order = np.take_along_axis(tree, ranks[..., None], axis=1).ravel()
    branches = []
    for _, columns in levels(layout.branching):
        n_leaves = layout.n_experts // (columns.stop - columns.start)
        branches += list(columns.start + order[::n_leaves] // n_leaves)

    def by_expert(array: Array) -> Array:
        size = array.shape[-1] // layout.n_experts
        return array.take((size * order[:, None] + np.arange(size)).ravel(), axis=-1)

    weights = {
        owner: {
            k: w.take(branches, axis=-1) if owner == "gate scores" else by_expert(w)
            for k, w in own.items()
        }
        for owner, own in graph.weights.items()
    }
    modules = {
        f"expert {k}": graph[f"expert {j}"].module
        for k, j in enumerate(order)
        if any(s.name == "expert 0" for s in graph.steps)
    }
    steps = [
        step._replace(module=modules.get(step.name, step.module))
        for step in graph.steps
    ]
    return replace(graph, steps=steps, weights=weights)
