"""The time of day, the weekday and the time of year, as inputs made from a date."""

from typing import TypedDict

import numpy as np

from .._utils import Array
from .zones import Clock, clock_of

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.2425 * DAY
WEEKDAYS = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
]
# The first of January 1970 was a Thursday.
FIRST_WEEKDAY = 3

_N_HARMONICS = 3
# A cycle shows if this share of the dates lie at a phase that occurs in several turns.
_RECURRING_SHARE = 0.9
# Dates that are all at least this far apart are yearly.
_NEARLY_A_YEAR = 360 * DAY


class Calendar(TypedDict):
    """What one column adds. It is stored as a plain dictionary.

    `changes` and `offsets` are those of the column's clock. Each of the `periods` gives
    a cosine and a sine of the local time.
    """

    changes: Array
    offsets: Array
    periods: Array
    has_weekdays: bool


def fit_calendar(seconds: Array, time_zone: str | None, has_more: bool) -> Calendar:
    """The cycles that some dates resolve and, unless more are to come, span twice."""
    clock = clock_of(time_zone)
    local = np.rint(clock.local(seconds[~np.isnan(seconds)]))
    days = local // DAY
    months = local.astype("M8[s]").astype("M8[M]").astype(np.int64)
    least_step = DAY * np.diff(np.unique(days)).min(initial=np.inf)

    def shows(phases: Array, turns: Array) -> bool:
        return has_more or _recur(phases, turns)

    periods = []
    if shows(local % DAY // HOUR, days):
        periods += _harmonics(DAY, local % DAY)
    is_fine = has_more and bool(periods)
    if (is_fine or least_step < _NEARLY_A_YEAR) and shows(months % 12, months // 12):
        phases = np.arange(12) if has_more else months % 12
        periods += _harmonics(YEAR, phases)
    has_weekdays = (is_fine or least_step < WEEK) and shows(days % 7, days // 7)
    return _calendar(clock, periods, bool(has_weekdays))


def fit_daily_cycle(seconds: Array) -> Calendar:
    """For a time of day, in which the evening runs on into the morning."""
    periods = _harmonics(DAY, seconds[~np.isnan(seconds)])
    return _calendar(clock_of(None), periods, has_weekdays=False)


def without_clock(calendar: Calendar) -> Calendar:
    """The calendar for cells that are in local time already."""
    periods = calendar["periods"].tolist()
    return _calendar(clock_of(None), periods, calendar["has_weekdays"])


def _calendar(clock: Clock, periods: list[float], has_weekdays: bool) -> Calendar:
    return Calendar(
        changes=clock.changes.copy(),
        offsets=clock.offsets.copy(),
        periods=np.array(periods, float),
        has_weekdays=has_weekdays,
    )


def _harmonics(period: float, phases: Array) -> list[float]:
    """The periods of as many harmonics as the distinct phases can tell apart."""
    count = min(_N_HARMONICS, len(np.unique(phases)) // 2)
    return [period / (k + 1) for k in range(count)]


def _recur(phases: Array, turns: Array) -> bool:
    _, first, phase_of = np.unique(phases, return_index=True, return_inverse=True)
    n_in_other_turns = np.bincount(phase_of, turns != turns[first][phase_of])
    n_recurring = np.count_nonzero(n_in_other_turns[phase_of])
    return bool(n_recurring > _RECURRING_SHARE * len(phases))


def n_inputs(calendar: Calendar) -> int:
    return 2 * len(calendar["periods"]) + len(WEEKDAYS) * calendar["has_weekdays"]


def input_names(calendar: Calendar) -> list[str]:
    cycles = [
        f"day {DAY / period:.0f}" if period <= DAY else f"year {YEAR / period:.0f}"
        for period in calendar["periods"]
    ]
    names = [f"{wave} {cycle}" for wave in ("cos", "sin") for cycle in cycles]
    return names + [f"is {day}" for day in WEEKDAYS if calendar["has_weekdays"]]


def calendar_inputs(calendar: Calendar, seconds: Array) -> Array:
    """The cosines, the sines and the weekdays' indicators. A gap gives NaN."""
    local = _local(calendar, seconds)
    angles = _angles(calendar, local)
    parts = [np.cos(angles), np.sin(angles)]
    if calendar["has_weekdays"]:
        weekdays = (local // DAY + FIRST_WEEKDAY) % len(WEEKDAYS)
        is_weekday = weekdays == np.arange(len(WEEKDAYS))
        parts.append(np.where(np.isnan(local), np.nan, is_weekday))
    return np.hstack(parts)


def calendar_slopes(calendar: Calendar, seconds: Array) -> Array:
    """The slopes of those inputs, per second. An indicator is flat."""
    angles = _angles(calendar, _local(calendar, seconds))
    rates = 2 * np.pi / calendar["periods"]
    flat = np.zeros((len(seconds), len(WEEKDAYS) * calendar["has_weekdays"]))
    slopes = np.hstack([-rates * np.sin(angles), rates * np.cos(angles), flat])
    return np.nan_to_num(slopes)


def _local(calendar: Calendar, seconds: Array) -> Array:
    return Clock(calendar["changes"], calendar["offsets"]).local(seconds)[:, None]


def _angles(calendar: Calendar, local: Array) -> Array:
    turns = local / calendar["periods"]
    return 2 * np.pi * (turns - np.floor(turns))
