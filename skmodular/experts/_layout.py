"""The shape of a mixture of experts, and its graph of modules."""

from dataclasses import dataclass
from math import prod

from .._data import Rows, map_blocks
from .._engine import FEATURES, INPUT, Graph, plain_step
from .._numerics import posterior
from .._utils import Array
from ..modules import Columns, GatedSum, Linear, MixtureLikelihood, Softmax, TreeSoftmax

GATE_INPUT, EXPERT_INPUT = "gate columns", "expert columns"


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


def responsibilities_of(graph: Graph, rows: Rows) -> Array:
    def of_block(X: Array, y: Array) -> Array:
        return posterior(graph.evaluate("gate", X), graph.evaluate("densities", X, y))[
            0
        ]

    return map_blocks(of_block, rows.X, rows.y, width=graph.width)
