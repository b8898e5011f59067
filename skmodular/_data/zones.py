"""Time zones: their names, and their offsets from UTC as arrays."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from .._utils import Array

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_FIXED_OFFSET = re.compile(r"(?:UTC)?([+-])(\d\d):(\d\d)")
# Offsets are looked up every two weeks, from 1900 to 2100. None has held for less.
_LOOKUPS = range(-2_208_988_800, 4_102_444_800, 14 * 86_400)
# Two zones that agree at these moments have the same rules today.
_RECENT = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(weeks=k) for k in range(104)]
_MOST_COMPARED = 100
# Dates are in a zone if this share of them have its offsets.
_AGREEING_SHARE = 0.95

# What `zone_of_dates` gives for dates that no one zone explains.
SEVERAL_ZONES = "several"


class Clock(NamedTuple):
    """A zone's `offsets` in seconds: the first, and one after each of the `changes`."""

    changes: Array
    offsets: Array

    def local(self, seconds: Array) -> Array:
        return seconds + self._offset_at(seconds)

    def universal(self, local: Array) -> Array:
        return local - self._offset_at(local - self._offset_at(local))

    def _offset_at(self, seconds: Array) -> Array:
        return self.offsets[self.changes.searchsorted(seconds, side="right")]


def tzinfo_of(name: str | None) -> tzinfo:
    if name in (None, "UTC"):
        return UTC
    if fixed := _FIXED_OFFSET.fullmatch(str(name)):
        sign, hours, minutes = fixed.groups()
        offset = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-offset if sign == "-" else offset)
    return ZoneInfo(str(name))


@cache
def clock_of(name: str | None) -> Clock:
    zone = tzinfo_of(name)

    def offset_at(seconds: int) -> float:
        offset = (EPOCH + timedelta(seconds=seconds)).astimezone(zone).utcoffset()
        return offset.total_seconds() if offset else 0.0

    def change_in(span: range) -> int:
        before = offset_at(span.start)
        return span.start + bisect_left(
            span, True, key=lambda t: offset_at(t) != before
        )

    lookups = _LOOKUPS if isinstance(zone, ZoneInfo) else _LOOKUPS[:1]
    steps = np.flatnonzero(np.diff(list(map(offset_at, lookups))))
    changes = [change_in(range(lookups[k], lookups[k + 1])) for k in steps]
    offsets = list(map(offset_at, [lookups[0], *changes]))
    return Clock(np.array(changes, float), np.array(offsets))


def name_of_zone(zone: tzinfo) -> str:
    """The name of a zone with the same rules."""
    if isinstance(zone, ZoneInfo) and zone.key:
        return zone.key
    return _best_match([moment.astimezone(zone) for moment in _RECENT], repr(zone))


def zone_of_dates(dates: Iterable[object]) -> str | None:
    """The name of the zone that some dates are in, or None if they have none.

    Text has only offsets from UTC. Where these change with the seasons, a zone that
    changes at the same moments tells the offsets of later dates.
    """
    moments = _with_zones(dates)
    if not moments:
        return None
    zone = moments[0].tzinfo
    assert zone
    if _n_agreeing(zone, moments) == len(moments):
        return name_of_zone(zone)
    moments.sort()
    changes = [
        moment
        for before, after in pairwise(moments)
        if before.utcoffset() != after.utcoffset()
        for moment in (before, after)
    ]
    spaced = moments[:: 1 + len(moments) // _MOST_COMPARED]
    name = _best_match(spaced + changes[-_MOST_COMPARED:])
    return name if are_in_zone(moments, name) else SEVERAL_ZONES


def are_in_zone(dates: Iterable[object], name: str) -> bool:
    """Whether nearly all the dates that have an offset have that zone's."""
    moments = _with_zones(dates)
    return _n_agreeing(tzinfo_of(name), moments) >= _AGREEING_SHARE * len(moments)


def _with_zones(dates: Iterable[object]) -> list[datetime]:
    moments = [date for date in dates if isinstance(date, datetime) and date.tzinfo]
    # A placeholder such as the year 9999 cannot be converted.
    return [moment for moment in moments if MINYEAR < moment.year < MAXYEAR]


def _n_agreeing(zone: tzinfo, moments: list[datetime]) -> int:
    return sum(m.astimezone(zone).utcoffset() == m.utcoffset() for m in moments)


def _best_match(moments: list[datetime], hint: str = "") -> str:
    """Of zones that agree equally well, prefer one that still has these offsets."""
    offsets = {moment.utcoffset() for moment in moments}
    if not any(offsets):
        return "UTC"

    def merit(zone: ZoneInfo) -> tuple[int, bool, bool, bool]:
        recent = {moment.astimezone(zone).utcoffset() for moment in _RECENT[::13]}
        is_plain = zone.key.startswith("Etc/")
        return _n_agreeing(zone, moments), zone.key in hint, recent == offsets, is_plain

    return max(_named_zones(), key=merit).key


@cache
def _named_zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones()) if "/" in name]
