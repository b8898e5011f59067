"""A way of learning as a value, and the steps from its job to its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data import Given, Rows, joined_rows, stratified_head
from .._engine import Graph
from .._utils import Rng
from .job import Job, RawJob, Result
from .needs import Needs
from .preparing import Folds, Past, encoded, prepare
from .stream_state import SolverMemory

# More validation rows than this, of each split, add little to a calibration.
ASSESSED_ROWS = 5000


@dataclass(frozen=True)
class Learner:
    """All that an estimator's parameters say about how to learn.

    It holds nothing of the estimator, so it can run twice, on a committee's folds, or
    in another process.

    Attributes
    ----------
    needs : Needs
    solve : callable
        From a job of the kind that `needs` names to a `Result`.
    folds : callable or None
        Splits the rows for validation. None means that the learner validates nothing.
    check_targets : callable or None
        Raises a ValueError for rows that the learner cannot take.
    assess : callable or None
        Calibrates a classifier's result from its out-of-fold predictions.
    update : callable or None
        Teaches a fitted graph a later batch of a stream.
    shares_folds : bool
        Whether one solve gives a validated graph for each split.
    estimates_mean : bool
        Whether a shift by its mean error would improve a regressor's result.
    is_textbook : bool
        Whether the settings ask for the plain algorithm and its own outputs.
    has_intervals : bool
        Whether a regressor's intervals are to come from its out-of-fold errors.
    least_target : float
        A value that the solver's own predictions cannot go below.
    widen_density : callable or None
        For a graph with a density of its own, applies the intervals' widening to it.
    """

    needs: Needs
    solve: Callable[[Any], Result]
    folds: Folds | None = None
    check_targets: Callable[[Rows], None] | None = None
    assess: Callable[[Job, Result], Result] | None = None
    update: Callable[[Job, Graph, SolverMemory | None], Result] | None = None
    shares_folds: bool = False
    estimates_mean: bool = True
    is_textbook: bool = False
    has_intervals: bool = True
    least_target: float = -np.inf
    widen_density: Callable[..., Graph] | None = None

    def job_for(self, given: Given, rng: Rng, past: Past | None = None) -> Job:
        """Check the targets, and prepare the rows for `solve`."""
        return encoded(self.raw_job_for(given, rng, past), self.needs, past)

    def raw_job_for(self, given: Given, rng: Rng, past: Past | None = None) -> RawJob:
        if self.check_targets:
            given = _checked(given, self.check_targets)
        return prepare(given, self.needs, self.folds, rng, past)

    def assessed(self, job: Job, result: Result) -> Result:
        """The result, with answers that hold on rows that it did not train on."""
        if not self.assess:
            return result
        if job.splits and not result.out_of_fold:
            graphs = self.validated_graphs(job, result)
            parts = [stratified_head(s.validation, ASSESSED_ROWS) for s in job.splits]
            predicted = predictions(graphs, parts, result.scores or result.graph.output)
            result = replace(result, validated=graphs, out_of_fold=predicted)
        return self.assess(job, result)

    def validated_graphs(self, job: Job, result: Result) -> list[Graph]:
        """For each split, a graph that never saw its validation rows."""
        return result.validated or [
            self.solve(job.on(split)).graph for split in job.splits
        ]


def _checked(given: Given, check: Callable[[Rows], None]) -> Given:
    """Dask chunks are checked whenever they are read."""

    def checked(rows: Rows) -> Rows:
        check(rows)
        return rows

    if given.validation:
        check(given.validation)
    return replace(given, rows=given.rows.map(checked))


def predictions(graphs: Sequence[Graph], parts: Sequence[Rows], node: str) -> Rows:
    """The rows of all parts, with each one's values at its graph's node as `X`."""
    values = [
        graph.evaluate(node, rows.X) for graph, rows in zip(graphs, parts, strict=True)
    ]
    return joined_rows(parts, np.concatenate(values))
