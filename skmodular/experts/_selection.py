"""EM from several starts, and the choice of the number of experts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .._core.rows import Rows
from .._core.starts import first_best
from .._core.types import Array
from ..modules._job import Job
from ._calibration import held_out_widening, widened
from ._em import Experts, Run, expectation_maximization
from ._gate import Gate
from ._layout import Layout
from ._starts import descended, reshuffled, start_responsibilities

SIZES = (1, 2, 3, 4, 5, 6, 8, 11, 16)
_MANY_ROWS = 1000

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Search:
    """Runs EM for one fit. `experts` binds a kind of expert to rows and a layout."""

    job: Job
    experts: Callable[[Rows, Layout], Experts]
    alpha: float
    n_init: int
    max_iter: int
    tol: float
    descends: (
        bool  # whether the experts are linear regressions, which `descended` starts
    )

    def best_run(self, rows: Rows, layout: Layout) -> Run:
        """The best of the starts. After a few fresh ones, most vary the best so far."""
        n_starts = self.n_init if layout.n_experts > 1 else 1
        runs: list[Run] = []
        for start in range(n_starts):
            if start > 3 and start % 5:
                shares = reshuffled(_best(runs).graph, rows, layout, self.job.rng)
            elif (
                start == 0
                and self.descends
                and len(rows) >= _MANY_ROWS
                and layout.n_experts > 1
            ):
                shares = descended(self.job, rows, layout)
            else:
                shares = start_responsibilities(rows, layout, start, self.job.rng)
            runs.append(self._run(rows, layout, shares))
        return _best(runs)

    def by_bic(
        self,
        layouts: list[Layout],
        n_parameters: Callable[[Layout], int],
        n_rows: float,
    ) -> Run:
        def trial(layout: Layout) -> tuple[float, Run]:
            run = self.best_run(self.job.rows, layout)
            bic = (
                n_parameters(layout) * np.log(n_rows) - 2 * n_rows * run.log_likelihood
            )
            return np.inf if run.has_collapsed and layout.n_experts > 1 else bic, run

        affordable = [
            x for x in layouts if n_parameters(x) <= self.job.rows.n_observations
        ]
        return _lowest(map(trial, affordable or layouts[:1]))

    def by_held_out_rows(self, layouts: list[Layout]) -> Run:
        """For experts of unknown flexibility, whose own errors may be far too small."""
        rows = self.job.rows
        training, held_out = rows.hold_out(0.2)
        if not held_out or (rows.has_classes and len(layouts) == 1):
            return self.best_run(rows, layouts[0])

        def trial(layout: Layout) -> tuple[float, tuple[Layout, float]]:
            cost, widening = held_out_widening(
                self.best_run(training, layout).graph, held_out
            )
            # One unit of log-likelihood for each expert is the least that it must
            # bring.
            return cost + layout.n_experts, (layout, widening)

        layout, widening = _lowest(map(trial, layouts))
        run = self.best_run(rows, layout)
        return replace(run, graph=widened(run.graph, widening))

    def _run(self, rows: Rows, layout: Layout, shares: Array) -> Run:
        gate, experts = Gate(rows.X, layout, self.alpha), self.experts(rows, layout)
        with self.job.stage(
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
