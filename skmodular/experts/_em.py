"""Expectation maximisation for a mixture of experts (Jordan and Jacobs, 1994)."""

from collections.abc import Iterable
from typing import Protocol, Self

import numpy as np

from .._data import Rows
from .._engine import Graph
from .._numerics import posterior
from .._utils import Array
from ..modules import ZeroLogDensity
from ._evidence import Grouping
from ._gate import Gate
from ._layout import Layout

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


class Em:
    """One run of EM, which can be carried on. Its objectives are per unit of weight.

    `responsibilities` has a row for each group, and a column for each leaf.
    """

    def __init__(
        self,
        rows: Rows,
        layout: Layout,
        experts: Experts,
        alpha: float,
        responsibilities: Array,
    ) -> None:
        self.layout = layout
        self.objectives: list[float] = []
        self.revivals: list[int] = []
        self.has_converged = False
        self._grouping = Grouping.of(rows.weight, rows.subjects)
        self._gate = Gate(rows.X, layout, alpha, self._grouping)
        self._experts = experts
        self._responsibilities = responsibilities
        if layout.has_zero:
            self._zero_densities = zero_densities(rows, self._grouping)
        self._total_weight = rows.weight.sum()
        self._min_groups = experts.min_rows if rows.subjects is None else 1

    def settled(self, n_steps: int) -> Self:
        """Let the gates and the experts catch up with the first responsibilities."""
        for _ in range(n_steps):
            self._maximize()
        return self

    def advance(self, iterations: Iterable[int], tol: float) -> None:
        """Go on until an iteration gains less than `tol`."""
        for _ in iterations:
            self._iterate()
            self.has_converged = self._gains()[-1] < tol
            if self.has_converged:
                break

    def polish(self, n_iterations: int, tol: float) -> None:
        """Go on until all that is left to gain in the log-likelihood is under `tol`.

        The gains shrink like a geometric series (Aitken), but may shrink very slowly.
        """
        for _ in range(n_iterations):
            earlier, gain = self._gains() * self._total_weight
            is_shrinking = gain < earlier < np.inf
            if gain <= 0 or (is_shrinking and gain < tol * (1 - gain / earlier)):
                break
            self._iterate()

    def graph(self) -> Graph:
        return self.layout.graph(self._gate.coef, self._experts.graph())

    @property
    def shares(self) -> Array:
        """Each regression's share of the rows."""
        mass = self._grouping.row_weight @ self._grouping.by_row(self._of_experts)
        return mass / self._total_weight

    @property
    def has_collapsed(self) -> bool:
        """Whether an expert fits its rows exactly by accident.

        An exact expert is a true regime only if the gates can tell where it holds.
        """
        is_exact = self._experts.are_exact()
        if is_exact.all() or not is_exact.any():
            return False
        mass = self._grouping.weight @ self._responsibilities
        gated_mass = self._grouping.weight @ (self._responsibilities * self._gates)
        is_scattered = gated_mass < _CLEAR_GATE * mass
        is_tiny = self._responsibilities.sum(axis=0) < 2 * self._min_groups + 1
        return bool(np.any(is_exact & (is_scattered | is_tiny)))

    @property
    def _of_experts(self) -> Array:
        return self._responsibilities[:, : self.layout.n_experts]

    def _maximize(self) -> Array:
        """The M-step. It gives each group's log density under each leaf."""
        grouping = self._grouping
        group_counts = self._responsibilities * grouping.weight[:, None]
        self._gates = self._gate.improve(group_counts)
        counts = grouping.by_row(self._of_experts) * grouping.row_weight[:, None]
        log_densities = grouping.totals(self._experts.improve(counts))
        if not self.layout.has_zero:
            return log_densities
        return np.hstack([log_densities, self._zero_densities])

    def _iterate(self) -> None:
        log_densities = self._maximize()
        self._responsibilities, log_likelihoods = posterior(self._gates, log_densities)
        log_likelihood = self._grouping.weight @ log_likelihoods
        log_prior = self._gate.log_prior() + self._experts.log_prior()
        self.objectives.append(float((log_likelihood + log_prior) / self._total_weight))

        may_revive = len(self.revivals) < _REVIVALS_PER_EXPERT * self.layout.n_experts
        if may_revive and _revive(self._of_experts, log_likelihoods, self._min_groups):
            self.revivals.append(len(self.objectives))

    def _gains(self) -> Array:
        """The last two gains. Those from before a revival count as endless."""
        start = max([len(self.objectives) - 3, 0, *self.revivals])
        return np.r_[np.inf, np.inf, np.diff(self.objectives[start:])][-2:]


def zero_densities(rows: Rows, grouping: Grouping) -> Array:
    """Each group's log density under the expert that gives zero."""
    return grouping.totals(ZeroLogDensity().forward({}, rows.y))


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
