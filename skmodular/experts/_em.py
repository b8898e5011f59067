"""Expectation maximisation for a mixture of experts (Jordan and Jacobs, 1994)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._engine import Graph
from .._numerics import posterior
from .._utils import Array
from ._gate import Gate
from ._layout import Layout

_REVIVALS_PER_EXPERT = 2


class Experts(Protocol):
    """One kind of expert, bound to the training rows."""

    # An expert that is left with fewer rows than this is dead.
    min_rows: int

    def improve(self, counts: Array) -> Array: ...

    def log_prior(self) -> float: ...

    def has_collapsed(self) -> bool: ...

    def graph(self) -> Graph: ...


@dataclass(frozen=True)
class Run:
    """One start's outcome. The objectives and likelihood are per unit of weight."""

    layout: Layout
    graph: Graph
    objectives: list[float]
    log_likelihood: float
    revivals: list[int]
    converged: bool
    has_collapsed: bool


def expectation_maximization(
    gate: Gate,
    experts: Experts,
    layout: Layout,
    weight: Array,
    responsibilities: Array,
    iterations: Iterable[int],
    tol: float,
) -> Run:
    """Raise the penalised log-likelihood until an iteration gains less than `tol`."""
    objectives: list[float] = []
    revivals: list[int] = []
    converged, previous = False, -np.inf
    n_revivals = _REVIVALS_PER_EXPERT * layout.n_experts
    for iteration in iterations:
        counts = responsibilities * weight[:, None]
        gates, log_densities = gate.improve(counts), experts.improve(counts)
        responsibilities, log_likelihoods = posterior(gates, log_densities)
        total = weight @ log_likelihoods + gate.log_prior() + experts.log_prior()
        objectives.append(float(total / weight.sum()))
        converged, previous = objectives[-1] - previous < tol, objectives[-1]
        if len(revivals) < n_revivals and _revive(
            responsibilities, log_likelihoods, experts.min_rows
        ):
            revivals.append(iteration + 1)
            converged, previous = False, -np.inf
        if converged:
            break
    graph = layout.graph(gate.coef, experts.graph())
    log_likelihood = float(np.average(log_likelihoods, weights=weight))
    return Run(
        layout,
        graph,
        objectives,
        log_likelihood,
        revivals,
        converged,
        experts.has_collapsed(),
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
