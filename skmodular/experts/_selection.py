"""The choice of the number of experts for EM."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._base import Job, sampled
from ._calibration import validation_widening, widened
from ._criteria import Totals
from ._layout import Layout
from ._search import Run, Search

SIZES = (1, 2, 3, 4, 5, 6, 8, 11, 16)
# While the size is being chosen, an expert with less of the rows is degenerate.
MIN_SHARE = 0.05
# The search for a size ends after this many in a row without a gain.
_PATIENCE = 2

Outcome = TypeVar("Outcome")
# For each size that was tried, its criteria by name.
Trials = dict[int, dict[str, float]]


@dataclass(frozen=True)
class Selection:
    """Tries sizes by a `search`. `per_weight` is that of the `Evidence`."""

    search: Search
    n_parameters: Callable[[Layout], float]
    per_weight: float

    def by_bic(self, job: Job, layouts: list[Layout]) -> tuple[Run, Trials]:
        trials: Trials = {}

        def trial(layout: Layout) -> tuple[float, Run]:
            run = self.search.best_run(job, layout)
            totals = Totals.of_all_rows(job, run.graph)
            trials[layout.n_experts] = self.criteria(job, run, totals)
            # Copies would ask for an expert for every few cases, so they count once.
            bic = totals.criteria(self.n_parameters(layout))["bic"]
            return (np.inf if self.search.is_degenerate(run.em) else bic), run

        affordable = [
            layout
            for layout in layouts
            if self.n_parameters(layout) <= job.rows.n_observations
        ]
        return _lowest(map(trial, affordable or layouts[:1])), trials

    def by_validation(self, job: Job, layouts: list[Layout]) -> tuple[Run, Trials]:
        """For experts of unknown flexibility, whose training errors may mislead."""
        trials: Trials = {}

        def trial(layout: Layout) -> tuple[float, tuple[Layout, float]]:
            jobs = [sampled(job.on(split)) for split in job.splits]
            runs = [self.search.best_run(fold, layout) for fold in jobs]
            totals = Totals.of_all_rows(job, runs[0].graph)
            trials[layout.n_experts] = self.criteria(job, runs[0], totals)
            graphs = [run.graph for run in runs]
            cost, widening = validation_widening(graphs, job.splits)
            if self.search.is_degenerate(runs[0].em):
                cost = np.inf
            # Each expert must raise the log-likelihood by at least one.
            return cost + layout.n_experts, (layout, widening)

        layout = layouts[0]
        widening = 0.0
        if job.splits and (len(layouts) > 1 or not job.rows.has_classes):
            layout, widening = _lowest(map(trial, layouts))
        run = self.search.best_run(job, layout)
        return run._replace(graph=widened(run.graph, widening)), trials

    def criteria(self, job: Job, run: Run, totals: Totals) -> dict[str, float]:
        layout = run.em.layout
        n_parameters = self.n_parameters(layout)
        passed_over = {"bic": np.inf}
        if run.passed_over:
            of_other = Totals.of_all_rows(job, run.passed_over)
            passed_over = of_other.criteria(n_parameters, self.per_weight)
        return {
            "n_experts": layout.n_experts,
            **totals.criteria(n_parameters, self.per_weight),
            "least_share": totals.shares[: layout.n_experts].min(),
            "is_degenerate": self.search.is_degenerate(run.em),
            "passed_over_bic": passed_over["bic"],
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
