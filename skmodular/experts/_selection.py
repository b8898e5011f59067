"""EM from several starts, and the choice of the number of experts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from .._base import Job, first_best, run_starts, sampled
from .._data import Rows
from .._engine import Graph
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
_MANY_ROWS = 1000
# Starts of one wave run side by side, and vary the best of the waves before.
_STARTS_PER_WAVE = 4

Outcome = TypeVar("Outcome")
# For each size that was tried, its criteria by name.
Trials = list[dict[str, Any]]


@dataclass(frozen=True)
class Search:
    """Runs EM for one fit. `experts` binds a kind of expert to rows and a layout."""

    experts: Callable[[Rows, Layout], Experts]
    n_parameters: Callable[[Layout], float]
    family: str
    alpha: float
    min_share: float
    n_init: int
    max_iter: int
    tol: float
    # Whether the experts are linear regressions, which Adam can start.
    descends: bool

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
            trials.append(self._criteria(job, run := self.best_run(job, layout)))
            return np.inf if trials[-1]["is_degenerate"] else trials[-1]["bic"], run

        affordable = [
            x for x in layouts if self.n_parameters(x) <= job.rows.n_observations
        ]
        return _lowest(map(trial, affordable or layouts[:1])), trials

    def by_validation(self, job: Job, layouts: list[Layout]) -> tuple[Run, Trials]:
        """For experts of unknown flexibility, whose own errors may be far too small."""
        trials: Trials = []

        def trial(layout: Layout) -> tuple[float, tuple[Layout, float]]:
            runs = [
                self.best_run(sampled(job.on(split)), layout) for split in job.splits
            ]
            trials.append(self._criteria(job, runs[0]))
            cost, widening = validation_widening(
                [run.graph for run in runs], job.splits
            )
            # One unit of log-likelihood for each expert is the least that it must
            # bring.
            return np.inf if trials[-1]["is_degenerate"] else cost + layout.n_experts, (
                layout,
                widening,
            )

        layout, widening = layouts[0], 0.0
        if job.splits and (len(layouts) > 1 or not job.rows.has_classes):
            layout, widening = _lowest(map(trial, layouts))
        run = self.best_run(job, layout)
        run = replace(run, graph=widened(run.graph, widening))
        others = [own for own in trials if own["n_experts"] != layout.n_experts]
        return run, sorted(
            [*others, self._criteria(job, run)], key=itemgetter("n_experts")
        )

    def _run(self, layout: Layout, best: Graph | None, job: Job, start: int) -> Run:
        rows, grouping = job.rows, Grouping.of(job.rows.weight, job.rows.subjects)
        is_large = (
            len(rows) >= _MANY_ROWS and layout.n_experts > 1 and grouping.of_row is None
        )
        if best and start % 5:
            shares = resplit_responsibilities(best, rows, layout, grouping, job.rng)
        elif start == 0 and self.descends and is_large:
            shares = adam_responsibilities(job, rows, layout)
        else:
            shares = start_responsibilities(rows, layout, self.family, start, job.rng)
        gate, experts = (
            Gate(rows.X, layout, self.alpha, grouping),
            self.experts(rows, layout),
        )
        with job.stage(
            "EM", self.max_iter, lambda: layout.graph(gate.coef, experts.graph())
        ) as iterations:
            shares = shares_of_groups(shares, grouping)
            return expectation_maximization(
                gate, experts, layout, grouping, shares, iterations, self.tol
            )

    def _is_degenerate(self, run: Run) -> bool:
        return run.layout.n_experts > 1 and (
            run.has_collapsed or run.least_share < self.min_share
        )

    def _best(self, runs: list[Run]) -> Run:
        sound = [run for run in runs if not self._is_degenerate(run)]
        return first_best(sound or runs, lambda run: run.objectives[-1])

    def _criteria(self, job: Job, run: Run) -> dict[str, Any]:
        grouping, n_rows = (
            Grouping.of(job.rows.weight, job.rows.subjects),
            job.rows.weight.sum(),
        )
        shares, log_likelihoods = posterior_of(run.graph, job.rows, grouping)
        if y_scaling := job.applied_y_scaling:
            log_likelihoods = (
                log_likelihoods
                - grouping.totals(np.ones((len(job.rows), 1)))[:, 0]
                * np.log(y_scaling.scale).sum()
            )
        found = criteria(
            shares,
            log_likelihoods,
            grouping.weight,
            n_rows,
            self.n_parameters(run.layout),
        )
        sizes = {
            "least_share": run.least_share,
            "is_degenerate": self._is_degenerate(run),
        }
        return {"n_experts": run.layout.n_experts} | found | sizes


def criteria(
    shares: Array,
    log_likelihoods: Array,
    weight: Array,
    n_rows: float,
    n_parameters: float,
) -> dict[str, float]:
    """From each unit's responsibilities, log-likelihood and weight."""
    log_likelihood = float(weight @ log_likelihoods)
    bic = float(n_parameters * np.log(n_rows) - 2 * log_likelihood)
    return {
        "log_likelihood": log_likelihood,
        "bic": bic,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "icl": bic - 2 * float(weight @ np.log(shares.max(axis=1))),
    }


def _lowest(trials: Iterable[tuple[float, Outcome]]) -> Outcome:
    """The outcome of lowest cost, giving up after two trials in a row with no gain."""
    tried: list[tuple[float, Outcome]] = []
    for trial in trials:
        tried.append(trial)
        best = min(range(len(tried)), key=lambda i: tried[i][0])
        if best < len(tried) - 2:
            break
    return tried[best][1]
