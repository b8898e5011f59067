"""A fitted mixture's parameters as one vector.

It has each expert's coefficients, intercept and log dispersion for each output, and
then each gate's contrasts with its first branch. A shared coefficient has a copy in
each expert.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from .._engine import Graph
from .._families import Family
from .._numerics import levels
from .._utils import Array
from ..modules import Linear
from ._layout import GATE_SCORES, Layout, linear_node


class Tree(NamedTuple):
    """Which experts lie under each branch, and which branches share a gate."""

    under: Array  # (n_leaves, n_branches)
    siblings: Array  # (n_branches, n_branches)
    is_free: Array  # false for each gate's first branch, the reference

    @classmethod
    def of(cls, branching: tuple[int, ...]) -> Self:
        under = []
        gates: list[int] = []
        ranks: list[int] = []
        for n_children, columns in levels(branching):
            width = columns.stop - columns.start
            branches = np.arange(width)
            under.append(np.eye(width).repeat(prod(branching) // width, axis=0))
            gates.extend(columns.start + branches // n_children)
            ranks.extend(branches % n_children)
        return cls(
            under=np.hstack(under),
            siblings=np.equal.outer(gates, gates).astype(float),
            is_free=np.array(ranks) > 0,
        )

    def among_free(self, matrix: Array) -> Array:
        return matrix[np.ix_(self.is_free, self.is_free)]

    def centering(self) -> Array:
        """The matrix that takes from each free branch the mean of its gate."""
        gate_means = self.siblings / self.siblings.sum(axis=0)
        return self.among_free(np.eye(len(self.is_free)) - gate_means)


@dataclass(frozen=True)
class Parameters:
    """The parameters of a `graph` whose gates' first branches are at zero."""

    graph: Graph
    layout: Layout
    family: Family

    @cached_property
    def tree(self) -> Tree:
        return Tree.of(self.layout.branching)

    @property
    def n_regressions(self) -> int:
        """The experts times the outputs."""
        return len(self.graph.weights["densities"]["log_noise"])

    @property
    def regression_size(self) -> int:
        return len(self.layout.is_shared) + bool(self.family.dispersion_name)

    @property
    def first_gate(self) -> int:
        return self.n_regressions * self.regression_size

    @cached_property
    def vector(self) -> Array:
        weights = self.graph.weights
        of_experts = _stacked(weights[linear_node(self.graph)])
        of_experts = np.column_stack([of_experts, weights["densities"]["log_noise"]])
        of_gates = _stacked(weights[GATE_SCORES])[self.tree.is_free]
        return np.r_[of_experts[:, : self.regression_size].ravel(), of_gates.ravel()]

    def graph_at(self, vector: Array) -> Graph:
        width = len(self.layout.is_shared)
        of_experts = vector[: self.first_gate].reshape(self.n_regressions, -1)
        gate_size = len(self.layout.gate_columns) + 1
        of_gates = np.zeros((len(self.tree.is_free), gate_size))
        of_gates[self.tree.is_free] = vector[self.first_gate :].reshape(-1, gate_size)
        weights = {
            linear_node(self.graph): Linear.weights_from(of_experts[:, :width].T),
            GATE_SCORES: Linear.weights_from(of_gates.T),
        }
        if self.family.dispersion_name:
            weights["densities"] = {"log_noise": of_experts[:, width].copy()}
        return self.graph.extended(**weights)

    def prior(self, on_gates: Array, on_experts: Array) -> Array:
        """The precision matrix of the penalty, from the ridges on the coefficients."""
        on_regression = np.append(on_experts, 0.0)[: self.regression_size]
        return block_diag(
            np.diag(np.tile(on_regression, self.n_regressions)),
            np.kron(self.tree.centering(), np.diag(on_gates)),
        )

    def coefficients_beside(self, is_term: Array) -> Array:
        """For each term, a mask of its regression's coefficients, or the gates'."""
        width = len(self.layout.is_shared)
        regressions = np.minimum(np.flatnonzero(is_term) // width, self.n_regressions)
        owners, places = np.divmod(np.arange(len(self.vector)), self.regression_size)
        is_gate = owners >= self.n_regressions
        is_beside = np.minimum(owners, self.n_regressions) == regressions[:, None]
        return is_beside & (is_gate | (places < width))

    def tying(self) -> csr_array:
        """The matrix that takes the free parameters to the vector."""
        places = np.arange(len(self.vector))
        by_expert = places[: self.first_gate].reshape(
            self.layout.n_experts, -1, self.regression_size
        )
        shared = np.flatnonzero(self.layout.is_shared)
        by_expert[..., shared] = by_expert[0][..., shared]
        _, free = np.unique(places, return_inverse=True)
        return csr_array((np.ones(len(free)), (np.arange(len(free)), free)))


def _stacked(weights: dict[str, Array]) -> Array:
    """A row for each unit of a linear node, with the intercept last."""
    return np.column_stack([weights["coef"].T, weights["intercept"]])


def with_first_branches_at_zero(graph: Graph, layout: Layout) -> Graph:
    """The same gates, with each score measured against its gate's first branch."""
    firsts = Tree.of(layout.branching).siblings.argmax(axis=0)
    weights = {
        name: array - array[..., firsts]
        for name, array in graph.weights[GATE_SCORES].items()
    }
    return graph.extended(**{GATE_SCORES: weights})
