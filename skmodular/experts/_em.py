"""Expectation maximisation for a mixture of experts (Jordan and Jacobs, 1994)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._engine import Graph
from .._numerics import posterior
from .._utils import Array
from ._evidence import Grouping
from ._gate import Gate
from ._layout import Layout, reordered

_REVIVALS_PER_EXPERT = 2
_CLEAR_GATE = 0.75


class Experts(Protocol):
    """One kind of expert, bound to the training rows."""

    # An expert that is left with fewer rows than this is dead.
    min_rows: int

    def improve(self, counts: Array) -> Array: ...

    def log_prior(self) -> float: ...

    def are_exact(self) -> Array:
        """Whether each expert passes exactly through its rows."""

    def graph(self) -> Graph: ...


@dataclass(frozen=True)
class Run:
    """One start's outcome. The objectives are per unit of weight."""

    layout: Layout
    graph: Graph
    objectives: list[float]
    revivals: list[int]
    converged: bool
    has_collapsed: bool
    least_share: float


def expectation_maximization(
    gate: Gate,
    experts: Experts,
    layout: Layout,
    grouping: Grouping,
    responsibilities: Array,
    iterations: Iterable[int],
    tol: float,
) -> Run:
    """Raise the penalised log-likelihood until an iteration gains less than `tol`."""
    objectives: list[float] = []
    revivals: list[int] = []
    converged, previous = False, -np.inf
    n_revivals = _REVIVALS_PER_EXPERT * layout.n_experts
    min_units = experts.min_rows if grouping.of_row is None else 1
    for iteration in iterations:
        gates = gate.improve(responsibilities * grouping.weight[:, None])
        log_densities = experts.improve(
            grouping.by_row(responsibilities) * grouping.row_weight[:, None]
        )
        responsibilities, log_likelihoods = posterior(
            gates, grouping.totals(log_densities)
        )
        total = (
            grouping.weight @ log_likelihoods + gate.log_prior() + experts.log_prior()
        )
        objectives.append(float(total / grouping.row_weight.sum()))
        converged, previous = objectives[-1] - previous < tol, objectives[-1]
        if len(revivals) < n_revivals and _revive(
            responsibilities, log_likelihoods, min_units
        ):
            revivals.append(iteration + 1)
            converged, previous = False, -np.inf
        if converged:
            break
    graph = layout.graph(gate.coef, experts.graph())
    mass, is_exact = grouping.weight @ responsibilities, experts.are_exact()
    # An exact expert is a true regime only if the gates can tell where it holds.
    is_scattered = grouping.weight @ (responsibilities * gates) < _CLEAR_GATE * mass
    is_tiny = responsibilities.sum(axis=0) < 2 * min_units + 1
    has_collapsed = bool(
        (is_exact & (is_scattered | is_tiny)).any() and not is_exact.all()
    )
    shares = (
        grouping.row_weight
        @ grouping.by_row(responsibilities)
        / grouping.row_weight.sum()
    )
    graph = reordered(graph, layout, shares)
    return Run(
        layout,
        graph,
        objectives,
        revivals,
        converged,
        has_collapsed,
        float(shares.min()),
    )


def _revive(responsibilities: Array, log_likelihoods: Array, min_rows: int) -> bool:
    """Hand a dead expert the rows that the busiest one explains worst."""
    n_rows = np.ones(len(responsibilities)) @ responsibilities
    dead, busiest = n_rows.argmin(), n_rows.argmax()
    if n_rows[dead] >= min_rows - 0.5 or n_rows[busiest] < 3 * min_rows:
        return False
    order = np.argsort(log_likelihoods)
    shares = responsibilities[order, busiest]
    worst = order[np.cumsum(shares) <= n_rows[busiest] / 2]
    responsibilities[worst, dead] += responsibilities[worst, busiest]
    responsibilities[worst, busiest] = 0
    return True
