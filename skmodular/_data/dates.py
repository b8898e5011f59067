"""Dates, times of day and durations, as objects or as text."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from .zones import EPOCH

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d.*)?")
_SHORT_HOUR = re.compile(r"(?<=[T ])(?=\d:)")
_TIME = re.compile(r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")

_DAY = r"(0?[1-9]|[12]\d|3[01])(st|nd|rd|th)?"
_MONTH = r"(0?[1-9]|1[0-2]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_YEAR = r"[12]\d{3}"
_BETWEEN = r"([-/., ]{1,2}|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))"
_ORDERS = [(_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR), (_YEAR, _MONTH, _DAY)]
_ORDERS += [(_MONTH, _DAY, rf"\d\d:\d\d:\d\d( \S+)? {_YEAR}")]  # as C's ctime writes it
_ANY_DATE = re.compile(
    r"([a-z]{3,9},? )?"  # a weekday
    f"({'|'.join(map(_BETWEEN.join, _ORDERS))})"
    r"([-t,: ]{1,3}(at )?\d{1,2}[:. ]?(\d\d|[ap]m).*)?",  # a time
    re.IGNORECASE,
)


def is_period(cell: object) -> bool:
    """Whether it is one of pandas' periods, which count as their first moments."""
    return hasattr(cell, "to_timestamp")


def as_datetime(level: Any) -> datetime | None:
    """A date, or ISO text with a full date. None for anything else."""
    if isinstance(level, datetime):
        return level
    if isinstance(level, date):
        return datetime.combine(level, time())
    if is_period(level):
        return level.to_timestamp()
    if isinstance(level, str) and _ISO_DATE.fullmatch(level):
        return _from_iso(level)
    return None


def is_spelled_date(level: object) -> bool:
    """Whether text has a day, a month and a four-digit year, in any order."""
    return isinstance(level, str) and bool(_ANY_DATE.fullmatch(level))


def seconds_of_date(level: object, zone: tzinfo) -> float | None:
    """The time since 1970. A date without a zone is in `zone`."""
    # Where a date is expected, ISO's other forms cannot be mistaken for anything.
    moment = _from_iso(level) if isinstance(level, str) else as_datetime(level)
    if moment is None:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or zone) - EPOCH).total_seconds()


def seconds_of_time(level: object) -> float | None:
    """The time since midnight."""
    if isinstance(level, timedelta):
        return level.total_seconds()
    if isinstance(level, time):
        level = level.replace(tzinfo=None).isoformat()
    if not (isinstance(level, str) and (parts := _TIME.fullmatch(level))):
        return None
    hours, minutes, seconds = map(float, parts.groups(0))
    return 3600 * hours + 60 * minutes + seconds


def seconds_of_duration(level: object) -> float | None:
    return level.total_seconds() if isinstance(level, timedelta) else None


def _from_iso(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(_SHORT_HOUR.sub("0", text.replace(" UTC", "Z")))
    except ValueError:
        return None
