"""The shape of a mixture of experts, and its graph of modules."""

from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from .._data import Readable, Rows
from .._engine import FEATURES, INPUT, TARGET, Graph, Step, plain_step
from .._numerics import levels, posterior
from .._utils import Array
from ..modules import (
    Columns,
    Concatenate,
    GatedSum,
    Linear,
    MixtureLikelihood,
    Softmax,
    TreeSoftmax,
    ZeroLogDensity,
)
from ._evidence import Grouping

GATE_INPUT = "gate columns"
EXPERT_INPUT = "expert columns"
GATE_SCORES = "gate scores"
# The built-in experts' linear node, where their outputs are a function of it.
SCORES = "expert scores"
ZERO_DENSITY = "zero density"

# Shares that agree to this many decimals are tied, and keep their order.
_SHARE_DECIMALS = 7


@dataclass(frozen=True)
class Layout:
    """The tree of gates, and the columns that the gates and the experts read.

    The `shared_columns` are among the experts'. If it `has_zero`, the last leaf of the
    tree is no regression, but always gives zero.
    """

    branching: tuple[int, ...]
    gate_columns: list[int]
    expert_columns: list[int]
    shared_columns: list[int] = field(default_factory=list)
    has_zero: bool = False

    @property
    def n_leaves(self) -> int:
        return prod(self.branching)

    @property
    def n_experts(self) -> int:
        return self.n_leaves - self.has_zero

    @property
    def without_zero(self) -> "Layout":
        if not self.has_zero:
            return self
        return replace(self, branching=(self.n_experts,), has_zero=False)

    @property
    def is_shared(self) -> Array:
        """For each of an expert's coefficients, the intercept last."""
        return np.append(np.isin(self.expert_columns, self.shared_columns), False)

    @property
    def gate(self) -> Softmax | TreeSoftmax:
        return Softmax() if len(self.branching) == 1 else TreeSoftmax(self.branching)

    def graph(self, gate_coef: Array, experts: Graph) -> Graph:
        """Gate a graph from EXPERT_INPUT to the nodes "experts" and "densities"."""
        steps = [
            plain_step(GATE_INPUT, Columns(self.gate_columns), INPUT),
            plain_step(EXPERT_INPUT, Columns(self.expert_columns), INPUT),
            plain_step(GATE_SCORES, Linear(gate_coef.shape[1]), GATE_INPUT),
            plain_step("gate", self.gate, GATE_SCORES),
            *experts.steps,
            *(self._zero_inflated_steps() if self.has_zero else _mixing_steps()),
        ]
        weights = {GATE_SCORES: Linear.weights_from(gate_coef), **experts.weights}
        return Graph(steps, "mixture", weights, {FEATURES: "gate"})

    def _zero_inflated_steps(self) -> list[Step]:
        regressions = Columns(list(range(self.n_experts)))
        return [
            plain_step("gate of regressions", regressions, "gate"),
            plain_step(ZERO_DENSITY, ZeroLogDensity(), TARGET),
            plain_step("all densities", Concatenate(), "densities", ZERO_DENSITY),
            *_mixing_steps("gate of regressions", "all densities"),
        ]


def _mixing_steps(gate: str = "gate", densities: str = "densities") -> list[Step]:
    return [
        plain_step("mixture", GatedSum(), gate, "experts"),
        plain_step("likelihood", MixtureLikelihood(), "gate", densities),
    ]


def branching_of(graph: Graph) -> tuple[int, ...]:
    gate = graph["gate"].module
    if isinstance(gate, TreeSoftmax):
        return tuple(gate.branching)
    return (len(graph.weights[GATE_SCORES]["intercept"]),)


def has_zero_expert(graph: Graph) -> bool:
    return any(step.name == ZERO_DENSITY for step in graph.steps)


def gates_of(graph: Graph, X: Readable, grouping: Grouping) -> Array:
    """Each group's gate probabilities, from the mean of its rows."""
    if grouping.of_row is None:
        return graph.evaluate("gate", X)
    values = {GATE_INPUT: grouping.means(graph.evaluate(GATE_INPUT, X))}
    values[GATE_SCORES] = graph.run(graph[GATE_SCORES], values)
    return graph.run(graph["gate"], values)


def linear_node(graph: Graph) -> str:
    """The node that the densities are centred on."""
    node, *_ = graph["densities"].inputs
    return node


def linear_predictors(graph: Graph, X: Array) -> Array:
    """With a column for each expert and output."""
    return graph.evaluate(linear_node(graph), X)


def posterior_of(graph: Graph, rows: Rows, grouping: Grouping) -> tuple[Array, Array]:
    """Each group's responsibilities, and its log-likelihood."""
    _, densities = graph["likelihood"].inputs
    log_densities = grouping.totals(graph.evaluate(densities, rows.X, rows.y))
    return posterior(gates_of(graph, rows.X, grouping), log_densities)


def expert_node(k: int) -> str:
    """The name of the node that holds a clone of the user's expert."""
    return f"expert {k}"


def reordered(graph: Graph, layout: Layout, shares: Array) -> Graph:
    """The same mixture, with each gate's branches in falling order of their shares."""
    order = _expert_order(layout.without_zero, shares)
    branches = _branch_order(layout.without_zero, order)
    if layout.has_zero:
        branches.append(layout.n_experts)

    def permuted(owner: str, array: Array) -> Array:
        if owner == GATE_SCORES:
            return array.take(branches, axis=-1)
        size = array.shape[-1] // layout.n_experts
        columns = size * order[:, None] + np.arange(size)
        return array.take(columns.ravel(), axis=-1)

    weights = {
        owner: {name: permuted(owner, array) for name, array in arrays.items()}
        for owner, arrays in graph.weights.items()
    }
    return replace(graph, steps=_reordered_steps(graph, order), weights=weights)


def _expert_order(layout: Layout, shares: Array) -> Array:
    order = np.arange(layout.n_experts)
    for depth, n_children in enumerate(layout.branching):
        tree = order.reshape(prod(layout.branching[:depth]), n_children, -1)
        branch_shares = shares[tree].sum(axis=2).round(_SHARE_DECIMALS)
        ranks = np.argsort(-branch_shares, kind="stable")
        order = np.take_along_axis(tree, ranks[..., None], axis=1).ravel()
    return order


def _branch_order(layout: Layout, expert_order: Array) -> list[int]:
    branches: list[int] = []
    for _, columns in levels(layout.branching):
        n_leaves = layout.n_experts // (columns.stop - columns.start)
        branches.extend(columns.start + expert_order[::n_leaves] // n_leaves)
    return branches


def _reordered_steps(graph: Graph, order: Array) -> list[Step]:
    """The user's experts are modules rather than weights, so the modules move."""
    if not any(step.name == expert_node(0) for step in graph.steps):
        return list(graph.steps)
    modules = {
        expert_node(k): graph[expert_node(j)].module for k, j in enumerate(order)
    }
    return [
        step._replace(module=modules.get(step.name, step.module))
        for step in graph.steps
    ]
