"""What a prediction for a later date costs, from one more fit without the latest rows.

Random validation rows lie between training rows, which says nothing of the future.
"""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._data import DATE, Rows, column_bounds, first_rows, map_blocks
from .._engine import VALIDATION_FRACTION, Graph
from .._utils import Array
from ..modules import Widening
from .intervals import Intervals
from .job import RawJob
from .learner import ASSESSED_ROWS, Learner
from .preparing import Holdout
from .widening import NORMAL_SQUARED_SCALE

# Each takes a fit, so only those that the model relies on most are tried.
_MOST_COLUMNS = 2
_LATE_SHARE = 0.1
_MIN_LATE_ROWS = 20
# The last few dates are errors or placeholders if the gap before them is this many
# times the longest among the other recent dates.
_FAR_GAPS = 3
_FEW_DATES = 3
_FEW_SHARE = 0.02
_ONE_SPLIT = Holdout(VALIDATION_FRACTION, n_splits=1)
# The scale of a forecast's errors is that which gives this coverage.
_COVERAGE = 0.9
# The latest period is one draw of the drift, and may well have been a calm one.
_ONE_PERIOD = 2


class _Period(NamedTuple):
    """The latest rows by one column, their usual `lead`, and the `last` real date."""

    column: int
    is_early: Array
    is_late: Array
    lead: float
    last: float


def with_future(
    intervals: Intervals, graph: Graph, learner: Learner, job: RawJob
) -> Intervals:
    """Add as much variance for later dates as forecasts of the latest rows needed."""
    periods = []
    variances = []
    for period in _periods(job, reliance=intervals.widths["gaps"].sum(axis=1)):
        # The early rows may lack what a fit needs, or a level that a member must know.
        with suppress(ValueError):
            variances.append(_variance(intervals, graph, learner, job, period))
            periods.append(period)
    if not periods:
        return intervals
    widths = intervals.widths | {
        "last": np.array([period.last for period in periods]),
        "lead": np.array([period.lead for period in periods]),
        "future": _ONE_PERIOD * np.array(variances),
    }
    old = intervals.widening
    columns = tuple(period.column for period in periods)
    widening = Widening(old.categories, old.factor_columns, columns)
    return replace(intervals, widening=widening, widths=widths)


def _periods(job: RawJob, reliance: Array) -> list[_Period]:
    rows = job.given.rows
    columns = np.flatnonzero(np.equal(job.given.schema.kinds, DATE))
    if not (len(columns) and job.splits and isinstance(rows, Rows)):
        return []
    columns = columns[np.argsort(-reliance[columns], kind="stable")[:_MOST_COLUMNS]]
    dates = map_blocks(lambda X: X[:, columns], rows.X)
    dates[rows.weight == 0] = np.nan
    found = map(_latest_period, columns.tolist(), dates.T)
    return [p for p in found if p and not _validates_later(job, p.column)]


def _latest_period(column: int, dates: Array) -> _Period | None:
    known = np.sort(dates[~np.isnan(dates)])
    if len(known) < 2 * _MIN_LATE_ROWS:
        return None
    last = _last_real_date(np.unique(known))
    known = known[known <= last]
    n_late = max(int(_LATE_SHARE * len(known)), _MIN_LATE_ROWS)
    is_later = dates >= known[-n_late:][0]
    is_late = is_later & (dates <= last)
    if 2 * is_late.sum() > len(known):
        return None
    lead = np.median(dates[is_late]) - np.nanmax(dates[~is_later])
    return _Period(column, ~is_later, is_late, float(lead), last)


def _last_real_date(distinct: Array) -> float:
    """The last of the sorted dates, before any few that lie far beyond the others."""
    recent = distinct[(len(distinct) - 1) // 2 :]
    gaps = np.diff(recent)
    n_few = min(max(_FEW_DATES, int(_FEW_SHARE * len(distinct))), len(gaps) // 2)
    longest = gaps[: len(gaps) - n_few].max(initial=0)
    is_real = np.logical_and.accumulate(np.r_[True, gaps <= _FAR_GAPS * longest])
    return float(recent[is_real][-1])


def _validates_later(job: RawJob, column: int) -> bool:
    training, validation, *_ = job.splits[-1]
    _, last_trained = column_bounds(training.X)[:, column]
    first_validated, _ = column_bounds(validation.X)[:, column]
    return bool(first_validated >= last_trained)


def _variance(
    intervals: Intervals, graph: Graph, learner: Learner, job: RawJob, period: _Period
) -> Array:
    """What a model of the early rows needs added to its squared scale."""
    rows = job.given.rows
    assert isinstance(rows, Rows)
    early = replace(rows, weight=rows.weight * period.is_early)
    given = replace(job.given, rows=early, validation=None, X_val=None)
    early_job = replace(learner, folds=_ONE_SPLIT).job_for(given, job.rng)
    early_graph = early_job.with_scaling(learner.solve(early_job).graph)
    shuffled = job.rng.permutation(np.flatnonzero(period.is_late))
    late = first_rows(rows.subset(shuffled), ASSESSED_ROWS)
    predicted = early_graph.evaluate(early_graph.output, late.X)

    # Two fits that go on differently show that the trend itself is uncertain.
    differences = _trend(early_graph, late.X, period) - _trend(graph, late.X, period)
    squares = np.mean((differences / intervals.scale) ** 2, axis=0)
    needed = _needed_to_cover(intervals, late, predicted)
    return np.maximum(needed, NORMAL_SQUARED_SCALE * squares)


def _trend(graph: Graph, cells: Array, period: _Period) -> Array:
    """The change in the predictions as the late rows move past the last date."""
    later = np.array(cells)
    later[:, period.column] += 2 * period.lead
    return graph.evaluate(graph.output, later) - graph.evaluate(graph.output, cells)


def _needed_to_cover(intervals: Intervals, rows: Rows, predicted: Array) -> Array:
    _, scales = intervals.scales(rows.X, predicted)
    tails = np.array([1 - _COVERAGE, 1 + _COVERAGE]) / 2
    # How far an interval of scale one reaches; at most as far as a normal one does.
    normal_reach = ndtri(tails[1]) / np.sqrt(NORMAL_SQUARED_SCALE) * intervals.scale
    half_widths = np.diff(intervals.errors_at(tails))[:, 0] / 2
    reach = np.fmin(normal_reach, np.where(half_widths > 0, half_widths, np.nan))
    needed = ((rows.y - predicted) / reach) ** 2 - scales**2
    return np.quantile(
        needed, _COVERAGE, axis=0, weights=rows.weight, method="inverted_cdf"
    )
