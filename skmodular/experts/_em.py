"""Expectation maximisation for a mixture of experts (Jordan and Jacobs, 1994)."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from .._core.kmeans import kmeans
from .._core.prototypes import nearest, squared_distances
from .._core.rows import Rows
from .._core.softmax import softmax
from .._core.types import Array, Rng
from ..modules._graph import Graph
from ..modules._mixture import posterior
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


class Run(NamedTuple):
    """One start's outcome. The objectives and likelihood are per unit of weight."""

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
        converged, previous = abs(objectives[-1] - previous) < tol, objectives[-1]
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
        graph, objectives, log_likelihood, revivals, converged, experts.has_collapsed()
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


def start_responsibilities(rows: Rows, layout: Layout, start: int, rng: Rng) -> Array:
    """A first sharing of the rows. The starts take turns at three kinds.

    Clusters of inputs and targets together suit most data; those of the gate's
    inputs suit regimes that follow one another; random shares suit lines that cross.
    """
    n_experts = layout.n_experts
    if start % 3 == 2:
        return softmax(rng.normal(size=(len(rows), n_experts)), 3.0)
    space = rows.X[:, layout.gate_columns]
    if start % 3 == 0 or not layout.gate_columns:
        space = np.hstack([space, rows.y])
    centers = tree_centers(
        np.ascontiguousarray(space), rows.weight, layout.branching, rng
    )
    distances = squared_distances(space, centers)
    # Soft borders leave no expert without rows.
    spread = np.average(distances.min(axis=1), weights=rows.weight) / space.shape[1]
    return 0.999 * softmax(distances, -1 / (spread + 1e-6)) + 0.001 / n_experts


def tree_centers(
    X: Array, weight: Array, branching: tuple[int, ...], rng: Rng
) -> Array:
    """A centre for each leaf, by k-means within the cell of each node."""
    centers = kmeans(X, weight, branching[0], rng, n_iter=5)
    centers = np.resize(centers, (branching[0], X.shape[1]))
    if len(branching) == 1:
        return centers
    labels = nearest(X, centers)
    cells = (labels == k if k in labels else slice(None) for k in range(branching[0]))
    return np.vstack([tree_centers(X[c], weight[c], branching[1:], rng) for c in cells])
