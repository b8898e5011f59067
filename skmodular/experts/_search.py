"""The search for the best of EM's local optima, for one size of mixture.

Many short runs choose where the first long one starts (Biernacki, Celeux and Govaert,
2003). Further starts are fresh, or vary the best so far.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base import Job, first_best, run_starts
from .._data import Rows, first_rows
from .._engine import Graph
from .._families import FamilyLike
from .._utils import Array, Rng
from ._em import Em, Experts
from ._evidence import Grouping
from ._layout import Layout, posterior_of, reordered
from ._starts import (
    adam_responsibilities,
    resplit_responsibilities,
    shares_of_groups,
    start_responsibilities,
    subset_responsibilities,
    with_zeros_shared,
)

# From this many rows on, Adam offers a start too.
_MANY_ROWS = 1000
# Starts of one wave run side by side, and vary the best of the waves before.
_STARTS_PER_WAVE = 4
# Every so many starts, one is fresh all the same.
_FRESH_EVERY = 5

# The short runs. The best few of those from random subsets go on, beside one from
# clusters, which is slow to show its worth.
_N_SUBSETS = 12
_N_FINALISTS = 3
_FIRST_ITERATIONS = 8
_FINAL_ITERATIONS = 25
_SHORT_ROWS = 1000
_SHORT_GROUPS = 50
# The rows that they need for each coefficient: if those are all, and if a sample.
_ROWS_PER_COEFFICIENT = 3
_SAMPLED_ROWS_PER_COEFFICIENT = 20
_SETTLING_STEPS = 3
# Iterations on all rows that decide between Adam's start and theirs.
_DECIDING_ITERATIONS = 5

# The end of the last run: what may be left to gain, as `tol` on this many rows, and
# the rows that it may visit if that is more than the run has taken.
_POLISHED_ROWS = 100
_POLISHING_WORK = 2_000_000


class Run(NamedTuple):
    """The best start, and its graph with the experts in order.

    `passed_over` is that of the best of all, if an expert of it was too small.
    """

    em: Em
    graph: Graph
    passed_over: Graph | None


@dataclass(frozen=True)
class Search:
    """Runs EM for one fit. `experts` binds a kind of expert to rows and a layout."""

    experts: Callable[[Rows, Layout], Experts]
    family: FamilyLike
    alpha: float
    min_share: float
    n_init: int
    max_iter: int
    tol: float
    # Whether the experts are built in, and so quick enough for short runs.
    is_built_in: bool
    # Whether they are linear regressions, which Adam can start.
    descends: bool

    def best_run(self, job: Job, layout: Layout) -> Run:
        n_starts = self.n_init if layout.n_experts > 1 else 1
        job = replace(job, full=None)
        leaders: list[Em] = []
        for first in range(0, n_starts, _STARTS_PER_WAVE):
            best = leaders[0].graph() if leaders else None
            wave = range(first, min(first + _STARTS_PER_WAVE, n_starts))
            found = run_starts(job, partial(self._long_runs, layout, best), wave)
            leaders = self._leaders(leaders + [em for ems in found for em in ems])
        chosen = leaders[0]
        top = leaders[-1]
        is_too_small = self.is_degenerate(top) and not top.has_collapsed
        passed_over = top.graph() if is_too_small else None
        return Run(chosen, _in_order(chosen), passed_over)

    def polished(self, run: Run, n_rows: int) -> Run:
        em = run.em
        n_done = len(em.objectives)
        affordable = max(n_done, _POLISHING_WORK // n_rows)
        em.polish(min(affordable, self.max_iter - n_done), _POLISHED_ROWS * self.tol)
        return run._replace(graph=_in_order(em))

    def is_degenerate(self, em: Em) -> bool:
        return em.layout.n_experts > 1 and (
            em.has_collapsed or bool(em.shares.min() < self.min_share)
        )

    def _leaders(self, ems: list[Em]) -> list[Em]:
        """The best sound run, and after it the best of all if that is another."""
        whole = [em for em in ems if not em.has_collapsed] or ems
        sound = [em for em in whole if not self.is_degenerate(em)] or whole
        best = first_best(sound, _objective)
        top = first_best([best, *whole], _objective)
        return [best] if top is best else [best, top]

    def _long_runs(
        self, layout: Layout, best: Graph | None, job: Job, start: int
    ) -> list[Em]:
        ems = self._starts(job, layout, best, start)
        for em in ems:
            with job.stage("EM", self.max_iter, em.graph) as iterations:
                em.advance(iterations, self.tol)
        return ems

    def _starts(
        self, job: Job, layout: Layout, best: Graph | None, start: int
    ) -> list[Em]:
        rows = job.rows
        is_fresh = start % _FRESH_EVERY == 0
        if best and not is_fresh:
            grouping = Grouping.of(rows.weight, rows.subjects)
            shares = resplit_responsibilities(best, rows, layout, grouping, job.rng)
            return [self._from_shares(rows, layout, shares)]
        if start == 0 and layout.n_experts > 1 and self.is_built_in:
            return self._first_starts(job, layout)
        return [self._fresh(rows, layout, start, job.rng)]

    def _first_starts(self, job: Job, layout: Layout) -> list[Em]:
        rows = job.rows
        graphs = [em.graph() for em in self._short_runs(rows, layout, job.rng)]
        starts = [partial(self._from_graph, rows, layout, graph) for graph in graphs]
        if self.descends and len(rows) >= _MANY_ROWS and rows.subjects is None:
            shares = adam_responsibilities(job, rows, layout)
            by_adam = partial(self._from_shares, rows, layout, shares)
            rivals = [by_adam, *starts[:1]]
            starts = [max(rivals, key=self._promise)] if starts else rivals
        return [start() for start in starts] or [self._fresh(rows, layout, 0, job.rng)]

    def _promise(self, start: Callable[[], Em]) -> float:
        em = start()
        em.advance(range(_DECIDING_ITERATIONS), self.tol)
        return _objective(em)

    def _short_runs(self, rows: Rows, layout: Layout, rng: Rng) -> list[Em]:
        """Those that lead in the end, on a sample of the rows."""
        sample = _sample(rows)
        if not _is_enough(sample, layout, is_all=len(sample) == len(rows)):
            return []
        finalists = [self._fresh(sample, layout, 0, rng)]
        others = [self._on_subsets(sample, layout, rng) for _ in range(_N_SUBSETS)]
        for em in finalists + others:
            em.advance(range(_FIRST_ITERATIONS), self.tol)
        while len(finalists) <= _N_FINALISTS:
            finalists += self._leaders([em for em in others if em not in finalists])
        for em in finalists:
            em.advance(range(_FINAL_ITERATIONS), self.tol)
        return self._leaders(finalists)

    def _fresh(self, rows: Rows, layout: Layout, start: int, rng: Rng) -> Em:
        regressions = layout.without_zero
        shares = start_responsibilities(rows, regressions, self.family, start, rng)
        return self._from_shares(rows, layout, shares)

    def _from_shares(self, rows: Rows, layout: Layout, shares: Array) -> Em:
        """From each row's shares among the regressions."""
        grouping = Grouping.of(rows.weight, rows.subjects)
        shares = shares_of_groups(shares, grouping)
        return self._em(rows, layout, with_zeros_shared(shares, rows, layout, grouping))

    def _on_subsets(self, rows: Rows, layout: Layout, rng: Rng) -> Em:
        grouping = Grouping.of(rows.weight, rows.subjects)
        shares = subset_responsibilities(grouping, layout, rng)
        shares = with_zeros_shared(shares, rows, layout, grouping)
        return self._em(rows, layout, shares).settled(_SETTLING_STEPS)

    def _from_graph(self, rows: Rows, layout: Layout, graph: Graph) -> Em:
        shares, _ = posterior_of(graph, rows, Grouping.of(rows.weight, rows.subjects))
        return self._em(rows, layout, shares).settled(_SETTLING_STEPS)

    def _em(self, rows: Rows, layout: Layout, shares: Array) -> Em:
        return Em(rows, layout, self.experts(rows, layout), self.alpha, shares)


def _sample(rows: Rows) -> Rows:
    """The first rows; of whole groups, unless those would be too few."""
    if rows.subjects is not None:
        n_groups = np.searchsorted(np.bincount(rows.groups).cumsum(), _SHORT_ROWS)
        rows = rows[rows.groups < max(n_groups, _SHORT_GROUPS)]
    return first_rows(rows, _SHORT_ROWS)


def _is_enough(rows: Rows, layout: Layout, is_all: bool) -> bool:
    """A sample that is too small would choose the optimum that overfits it most."""
    of_experts = layout.n_experts * np.sum(~layout.is_shared)
    if is_all:
        return bool(len(rows) >= _ROWS_PER_COEFFICIENT * of_experts)
    of_gates = (layout.n_leaves - 1) * (len(layout.gate_columns) + 1)
    return bool(len(rows) >= _SAMPLED_ROWS_PER_COEFFICIENT * (of_experts + of_gates))


def _objective(em: Em) -> float:
    return em.objectives[-1]


def _in_order(em: Em) -> Graph:
    return reordered(em.graph(), em.layout, em.shares)
