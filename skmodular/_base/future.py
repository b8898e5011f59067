"""What a prediction for a later date costs, from one more fit without the latest rows.

Random validation rows lie between training rows, which says nothing of the future.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data import DATE, Rows, column_bounds, first_rows, map_blocks
from .._engine import VALIDATION_FRACTION, Graph
from .._utils import Array
from .job import RawJob
from .learner import ASSESSED_ROWS, Learner
from .preparing import Holdout

_LATE_SHARE = 0.1
_MIN_LATE_ROWS = 20
_ONE_SPLIT = Holdout(VALIDATION_FRACTION, n_splits=1)


class Forecasts(NamedTuple):
    """The latest rows by one column, and the `graph` of a model of the others.

    `lead` is how far ahead they lie on average, and `last` is the last date of all.
    """

    column: int
    last: float
    lead: float
    rows: Rows
    graph: Graph

    def disagreement_with(self, other: Graph) -> Array:
        """How differently the two predictions change as the rows move past `last`."""
        later = np.array(self.rows.X)
        later[:, self.column] += 2 * self.lead

        def change(graph: Graph) -> Array:
            before = graph.evaluate(graph.output, self.rows.X)
            return graph.evaluate(graph.output, later) - before

        return np.sqrt(np.mean((change(self.graph) - change(other)) ** 2, axis=0))


def forecasts(learner: Learner, job: RawJob) -> Forecasts | None:
    """None if the table has no dates to speak of, or was validated on later ones."""
    rows = job.given.rows
    columns = np.flatnonzero(np.equal(job.given.schema.kinds, DATE))
    if not (len(columns) and job.splits and isinstance(rows, Rows)):
        return None
    all_dates = map_blocks(lambda X: X[:, columns], rows.X)
    all_dates[rows.weight == 0] = np.nan
    # A date of birth lies before the date of the row.
    latest = int(np.nan_to_num(np.fmax.reduce(all_dates), nan=-np.inf).argmax())
    column = int(columns[latest])
    dates = all_dates[:, latest]
    is_late = _are_late(dates)
    if is_late is None or _validates_later(job, column):
        return None
    early = replace(rows, weight=rows.weight * ~is_late)
    given = replace(job.given, rows=early, validation=None, X_val=None)
    earlier = replace(learner, folds=_ONE_SPLIT).job_for(given, job.rng)
    graph = earlier.with_scaling(learner.solve(earlier).graph)
    shuffled = job.rng.permutation(np.flatnonzero(is_late))
    sample = first_rows(rows.subset(shuffled), ASSESSED_ROWS)
    lead = dates[is_late].mean() - np.nanmax(dates[~is_late])
    return Forecasts(column, np.nanmax(dates), lead, sample, graph)


def _are_late(dates: Array) -> Array | None:
    known = np.sort(dates[~np.isnan(dates)])
    n_late = max(int(_LATE_SHARE * len(known)), _MIN_LATE_ROWS)
    if len(known) < 2 * n_late:
        return None
    is_late = dates >= known[-n_late]
    return is_late if 2 * is_late.sum() <= len(known) else None


def _validates_later(job: RawJob, column: int) -> bool:
    training, validation, *_ = job.splits[-1]
    _, last_trained = column_bounds(training.X)[:, column]
    first_validated, _ = column_bounds(validation.X)[:, column]
    return bool(first_validated >= last_trained)
