"""EM from several starts, and the choice of the number of experts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from .._base import Job, first_best, run_starts
from .._data import Rows, split
from .._engine import Graph
from ._calibration import validation_widening, widened
from ._em import Experts, Run, expectation_maximization
from ._gate import Gate
from ._layout import Layout
from ._starts import (
    adam_responsibilities,
    resplit_responsibilities,
    start_responsibilities,
)

SIZES = (1, 2, 3, 4, 5, 6, 8, 11, 16)
_MANY_ROWS = 1000
# Starts of one wave run side by side, and vary the best of the waves before.
_STARTS_PER_WAVE = 4

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Search:
    """Runs EM for one fit. `experts` binds a kind of expert to rows and a layout."""

    experts: Callable[[Rows, Layout], Experts]
    alpha: float
    n_init: int
    max_iter: int
    tol: float
    # Whether the experts are linear regressions, which `adam_responsibilities` can
    # start.
    descends: bool

    def best_run(self, job: Job, layout: Layout) -> Run:
        """The best of the starts. After a few fresh ones, most vary the best so far."""
        n_starts = self.n_init if layout.n_experts > 1 else 1
        job = replace(job, full=None)
        runs: list[Run] = []
        for first in range(0, n_starts, _STARTS_PER_WAVE):
            best = _best(runs).graph if runs else None
            wave = range(first, min(first + _STARTS_PER_WAVE, n_starts))
            runs += run_starts(job, partial(self._run, layout, best), wave)
        return _best(runs)

    def by_bic(
        self,
        job: Job,
        layouts: list[Layout],
        n_parameters: Callable[[Layout], int],
        n_rows: float,
    ) -> Run:
        def trial(layout: Layout) -> tuple[float, Run]:
            run = self.best_run(job, layout)
            bic = (
                n_parameters(layout) * np.log(n_rows) - 2 * n_rows * run.log_likelihood
            )
            return np.inf if run.has_collapsed and layout.n_experts > 1 else bic, run

        affordable = [x for x in layouts if n_parameters(x) <= job.rows.n_observations]
        return _lowest(map(trial, affordable or layouts[:1]))

    def by_validation(self, job: Job, layouts: list[Layout]) -> Run:
        """For experts of unknown flexibility, whose own errors may be far too small."""
        training, validation = split(job.rows)
        if not validation or (job.rows.has_classes and len(layouts) == 1):
            return self.best_run(job, layouts[0])

        def trial(layout: Layout) -> tuple[float, tuple[Layout, float]]:
            cost, widening = validation_widening(
                self.best_run(replace(job, rows=training[:]), layout).graph, validation
            )
            # One unit of log-likelihood for each expert is the least that it must
            # bring.
            return cost + layout.n_experts, (layout, widening)

        layout, widening = _lowest(map(trial, layouts))
        run = self.best_run(job, layout)
        return replace(run, graph=widened(run.graph, widening))

    def _run(self, layout: Layout, best: Graph | None, job: Job, start: int) -> Run:
        rows = job.rows
        is_large = len(rows) >= _MANY_ROWS and layout.n_experts > 1
        if best and start % 5:
            shares = resplit_responsibilities(best, rows, layout, job.rng)
        elif start == 0 and self.descends and is_large:
            shares = adam_responsibilities(job, rows, layout)
        else:
            shares = start_responsibilities(rows, layout, start, job.rng)
        gate, experts = Gate(rows.X, layout, self.alpha), self.experts(rows, layout)
        with job.stage(
            "EM", self.max_iter, lambda: layout.graph(gate.coef, experts.graph())
        ) as iterations:
            return expectation_maximization(
                gate, experts, layout, rows.weight, shares, iterations, self.tol
            )


def _best(runs: list[Run]) -> Run:
    sound = [run for run in runs if not run.has_collapsed]
    return first_best(sound or runs, lambda run: run.objectives[-1])


def _lowest(trials: Iterable[tuple[float, Outcome]]) -> Outcome:
    """The outcome of lowest cost, giving up after two trials in a row with no gain."""
    tried: list[tuple[float, Outcome]] = []
    for trial in trials:
        tried.append(trial)
        best = min(range(len(tried)), key=lambda i: tried[i][0])
        if best < len(tried) - 2:
            break
    return tried[best][1]
