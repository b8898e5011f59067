"""A date's calendar in ONNX."""

import numpy as np

from .._data import DAY, FIRST_WEEKDAY, WEEKDAYS, Calendar
from ._writer import Writer


def calendar_inputs(writer: Writer, calendar: Calendar, seconds: str) -> str:
    """As the function of this name for arrays, for a column without gaps."""
    local = writer.Add(seconds, calendar["offsets"][0])
    if len(calendar["changes"]):
        has_passed = writer.number(writer.GreaterOrEqual(seconds, calendar["changes"]))
        steps = np.diff(calendar["offsets"])[:, None]
        local = writer.Add(local, writer.MatMul(has_passed, steps))
    parts = []
    if len(calendar["periods"]):
        turns = writer.Div(local, calendar["periods"])
        angles = writer.Mul(writer.Sub(turns, writer.Floor(turns)), 2 * np.pi)
        # ONNX Runtime long had no cosine in double precision.
        parts += [writer.Sin(writer.Add(angles, np.pi / 2)), writer.Sin(angles)]
    if calendar["has_weekdays"]:
        n_weekdays = float(len(WEEKDAYS))
        days = writer.Floor(writer.Div(local, float(DAY)))
        days = writer.Add(days, float(FIRST_WEEKDAY))
        weeks = writer.Floor(writer.Div(days, n_weekdays))
        weekdays = writer.Sub(days, writer.Mul(weeks, n_weekdays))
        parts.append(writer.number(writer.Equal(weekdays, np.arange(n_weekdays))))
    return writer.join(parts)
