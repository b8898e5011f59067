"""What a prediction for a later date costs, from one more fit without the latest rows.

Random validation rows lie between training rows, which says nothing of the future.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data import DATE, Rows, column_bounds, first_rows, map_blocks
from .._utils import Array
from .job import RawJob
from .learner import ASSESSED_ROWS, Learner

_LATE_SHARE = 0.1
_MIN_LATE_ROWS = 20


class Forecasts(NamedTuple):
    """The latest rows by one column, and what a model of the others predicts for them.

    `lead` is how far ahead they lie on average, and `last` is the last date of all.
    """

    column: int
    last: float
    lead: float
    rows: Rows
    predicted: Array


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
    late = replace(rows, weight=rows.weight * is_late)
    given = replace(job.given, rows=early, validation=late, X_val=job.given.X)
    earlier = learner.job_for(given, job.rng)
    graph = earlier.with_scaling(learner.solve(earlier).graph)
    shuffled = job.rng.permutation(np.flatnonzero(is_late))
    sample = first_rows(rows.subset(shuffled), ASSESSED_ROWS)
    lead = dates[is_late].mean() - np.nanmax(dates[~is_late])
    predicted = graph.evaluate(graph.output, sample.X)
    return Forecasts(column, np.nanmax(dates), lead, sample, predicted)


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
