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
# The gates single an expert out if they give it this probability on its rows.
_CLEAR_GATE = 0.75
# To give half of its rows to a dead expert, one needs this many times the minimum.
_DONOR_FACTOR = 3


class Experts(Protocol):
    """One kind of expert, bound to the training rows."""

    # An expert that is left with fewer rows than this is dead.
    min_rows: int

    def improve(self, counts: Array) -> Array:
        """Step each expert towards its share of the rows; give the log densities."""

    def log_prior(self) -> float: ...

    def are_exact(self) -> Array:
        """Whether each expert passes exactly through its rows."""

    def graph(self) -> Graph: ...


@dataclass(frozen=True)
class Run:
    """One start's outcome. The objectives are divided by the total weight."""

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
    converged = False
    previous = -np.inf
    max_revivals = _REVIVALS_PER_EXPERT * layout.n_experts
    min_groups = experts.min_rows if grouping.of_row is None else 1
    total_weight = grouping.row_weight.sum()
    for iteration in iterations:
        # M-step
        gates = gate.improve(responsibilities * grouping.weight[:, None])
        counts = grouping.by_row(responsibilities) * grouping.row_weight[:, None]
        log_densities = grouping.totals(experts.improve(counts))

        # E-step
        responsibilities, log_likelihoods = posterior(gates, log_densities)
        log_likelihood = grouping.weight @ log_likelihoods
        penalized = log_likelihood + gate.log_prior() + experts.log_prior()
        objective = float(penalized / total_weight)
        objectives.append(objective)

        converged = objective - previous < tol
        previous = objective
        may_revive = len(revivals) < max_revivals
        if may_revive and _revive(responsibilities, log_likelihoods, min_groups):
            revivals.append(iteration + 1)
            converged = False
            previous = -np.inf
        if converged:
            break

    graph = layout.graph(gate.coef, experts.graph())
    shares = grouping.row_weight @ grouping.by_row(responsibilities) / total_weight
    has_collapsed = _has_collapsed(
        experts.are_exact(), responsibilities, gates, grouping, min_groups
    )
    return Run(
        layout=layout,
        graph=reordered(graph, layout, shares),
        objectives=objectives,
        revivals=revivals,
        converged=converged,
        has_collapsed=has_collapsed,
        least_share=float(shares.min()),
    )


def _has_collapsed(
    is_exact: Array,
    responsibilities: Array,
    gates: Array,
    grouping: Grouping,
    min_groups: int,
) -> bool:
    """Whether an expert fits its rows exactly by accident.

    An exact expert is a true regime only if the gates can tell where it holds.
    """
    mass = grouping.weight @ responsibilities
    gated_mass = grouping.weight @ (responsibilities * gates)
    is_scattered = gated_mass < _CLEAR_GATE * mass
    is_tiny = responsibilities.sum(axis=0) < 2 * min_groups + 1
    is_spurious = is_exact & (is_scattered | is_tiny)
    return bool(is_spurious.any() and not is_exact.all())


def _revive(responsibilities: Array, log_likelihoods: Array, min_groups: int) -> bool:
    """Hand a dead expert the groups that the busiest one explains worst."""
    n_groups = np.ones(len(responsibilities)) @ responsibilities
    dead = n_groups.argmin()
    busiest = n_groups.argmax()
    all_live = n_groups[dead] >= min_groups - 0.5
    if all_live or n_groups[busiest] < _DONOR_FACTOR * min_groups:
        return False
    order = np.argsort(log_likelihoods)
    shares = responsibilities[order, busiest]
    worst = order[np.cumsum(shares) <= n_groups[busiest] / 2]
    responsibilities[worst, dead] += responsibilities[worst, busiest]
    responsibilities[worst, busiest] = 0
    return True
