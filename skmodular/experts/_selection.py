"""EM from several starts, and the choice of the number of experts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import TypeVar

import numpy as np

from .._base import Job, first_best, run_starts, sampled
from .._data import Rows, Scaling
from .._engine import Graph
from .._families import FamilyLike
from .._utils import Array
from ._calibration import validation_widening, widened
from ._em import Experts, Run, expectation_maximization
from ._evidence import Grouping
from ._gate import Gate
from ._layout import Layout, posterior_of
from ._starts import (
    adam_responsibilities,
    resplit_responsibilities,
    shares_of_groups,
    start_responsibilities,
)

SIZES = (1, 2, 3, 4, 5, 6, 8, 11, 16)
# From this many rows on, Adam gives EM its first start.
_MANY_ROWS = 1000
# Starts of one wave run side by side, and vary the best of the waves before.
_STARTS_PER_WAVE = 4
# Every so many starts, one is fresh all the same.
_FRESH_EVERY = 5
# The search for a size ends after this many in a row without a gain.
_PATIENCE = 2

Outcome = TypeVar("Outcome")
# For each size that was tried, its criteria by name.
Trials = list[dict[str, float]]


@dataclass(frozen=True)
class Search:
    """Runs EM for one fit. `experts` binds a kind of expert to rows and a layout."""

    experts: Callable[[Rows, Layout], Experts]
    n_parameters: Callable[[Layout], float]
    family: FamilyLike
    alpha: float
    min_share: float
    n_init: int
    max_iter: int
    tol: float
    # Whether the experts are linear regressions, which Adam can start.
    descends: bool
    evidence_per_weight: float

    def best_run(self, job: Job, layout: Layout) -> Run:
        """The best of the starts. After a few fresh ones, most vary the best so far."""
        n_starts = self.n_init if layout.n_experts > 1 else 1
        job = replace(job, full=None)
        runs: list[Run] = []
        for first in range(0, n_starts, _STARTS_PER_WAVE):
            best = self._best(runs).graph if runs else None
            wave = range(first, min(first + _STARTS_PER_WAVE, n_starts))
            runs += run_starts(job, partial(self._run, layout, best), wave)
        return self._best(runs)

    def by_bic(self, job: Job, layouts: list[Layout]) -> tuple[Run, Trials]:
        trials: Trials = []

        def trial(layout: Layout) -> tuple[float, Run]:
            run = self.best_run(job, layout)
            trials.append(self._criteria(job, run))
            # Copies would ask for an expert for every few cases, so they count once.
            found = replace(self, evidence_per_weight=1.0)._criteria(job, run)
            cost = np.inf if self._is_degenerate(run) else found["bic"]
            return cost, run

        affordable = [
            layout
            for layout in layouts
            if self.n_parameters(layout) <= job.rows.n_observations
        ]
        return _lowest(map(trial, affordable or layouts[:1])), trials

    def by_validation(self, job: Job, layouts: list[Layout]) -> tuple[Run, Trials]:
        """For experts of unknown flexibility, whose training errors may mislead."""
        trials: Trials = []

        def trial(layout: Layout) -> tuple[float, tuple[Layout, float]]:
            runs = [
                self.best_run(sampled(job.on(split)), layout) for split in job.splits
            ]
            trials.append(self._criteria(job, runs[0]))
            graphs = [run.graph for run in runs]
            cost, widening = validation_widening(graphs, job.splits)
            # Each expert must raise the log-likelihood by at least one.
            cost = np.inf if self._is_degenerate(runs[0]) else cost + layout.n_experts
            return cost, (layout, widening)

        layout = layouts[0]
        widening = 0.0
        if job.splits and (len(layouts) > 1 or not job.rows.has_classes):
            layout, widening = _lowest(map(trial, layouts))
        run = self.best_run(job, layout)
        run = replace(run, graph=widened(run.graph, widening))
        others = [found for found in trials if found["n_experts"] != layout.n_experts]
        chosen = self._criteria(job, run)
        return run, sorted([*others, chosen], key=itemgetter("n_experts"))

    def _run(self, layout: Layout, best: Graph | None, job: Job, start: int) -> Run:
        rows = job.rows
        grouping = Grouping.of(rows.weight, rows.subjects)
        shares = self._first_shares(job, layout, grouping, best, start)
        gate = Gate(rows.X, layout, self.alpha, grouping)
        experts = self.experts(rows, layout)

        def current_graph() -> Graph:
            return layout.graph(gate.coef, experts.graph())

        with job.stage("EM", self.max_iter, current_graph) as iterations:
            shares = shares_of_groups(shares, grouping)
            return expectation_maximization(
                gate, experts, layout, grouping, shares, iterations, self.tol
            )

    def _first_shares(
        self,
        job: Job,
        layout: Layout,
        grouping: Grouping,
        best: Graph | None,
        start: int,
    ) -> Array:
        """The responsibilities that start number `start` begins with."""
        rows = job.rows
        is_fresh = start % _FRESH_EVERY == 0
        if best and not is_fresh:
            return resplit_responsibilities(best, rows, layout, grouping, job.rng)
        is_large = len(rows) >= _MANY_ROWS and layout.n_experts > 1
        if start == 0 and self.descends and is_large and grouping.of_row is None:
            return adam_responsibilities(job, rows, layout)
        return start_responsibilities(rows, layout, self.family, start, job.rng)

    def _is_degenerate(self, run: Run) -> bool:
        return run.layout.n_experts > 1 and (
            run.has_collapsed or run.least_share < self.min_share
        )

    def _best(self, runs: list[Run]) -> Run:
        sound = [run for run in runs if not self._is_degenerate(run)]
        return first_best(sound or runs, lambda run: run.objectives[-1])

    def _criteria(self, job: Job, run: Run) -> dict[str, float]:
        weight = job.rows.weight * self.evidence_per_weight
        grouping = Grouping.of(weight, job.rows.subjects)
        shares, log_likelihoods = posterior_of(run.graph, job.rows, grouping)
        log_likelihoods = unscaled(log_likelihoods, grouping, job.applied_y_scaling)
        n_parameters = self.n_parameters(run.layout)
        return {
            "n_experts": run.layout.n_experts,
            **criteria(shares, log_likelihoods, grouping, n_parameters),
            "least_share": run.least_share,
            "is_degenerate": self._is_degenerate(run),
        }


def unscaled(
    log_likelihoods: Array, grouping: Grouping, y_scaling: Scaling | None
) -> Array:
    """Each group's log-likelihood in the user's scale, from that of scaled targets."""
    if not y_scaling:
        return log_likelihoods
    return log_likelihoods - grouping.sizes() * np.log(y_scaling.scale).sum()


def criteria(
    shares: Array, log_likelihoods: Array, grouping: Grouping, n_parameters: float
) -> dict[str, float]:
    """The information criteria, from each group's shares and log-likelihood."""
    weight = grouping.weight
    n_rows = grouping.row_weight.sum()
    log_likelihood = float(weight @ log_likelihoods)
    bic = float(n_parameters * np.log(n_rows) - 2 * log_likelihood)
    return {
        "log_likelihood": log_likelihood,
        "bic": bic,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "icl": bic - 2 * float(weight @ np.log(shares.max(axis=1))),
    }


def _lowest(trials: Iterable[tuple[float, Outcome]]) -> Outcome:
    """The outcome of lowest cost, giving up when trials stop gaining."""
    costs = []
    outcomes = []
    for cost, outcome in trials:
        costs.append(cost)
        outcomes.append(outcome)
        best = costs.index(min(costs))
        if best < len(costs) - _PATIENCE:
            break
    return outcomes[best]
