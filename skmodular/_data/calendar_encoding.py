"""Adding the calendars of a table's dates to its encoder."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._utils import Array
from .calendar_choice import useful_calendars
from .calendars import WEEKDAYS, Calendar, fit_calendar, fit_daily_cycle, n_inputs
from .encoder import Encoder
from .kinds import DATE, TIME
from .rows import Rows
from .scaling import Scaling

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def with_calendars(
    encoder: Encoder,
    sample: Rows,
    waves: Scaling,
    scaling_of_indicators: Callable[[Array], Scaling],
    is_batch: bool,
) -> Encoder:
    """`waves` has the one mean and scale of all cosines and sines."""
    shown = _calendars(encoder, sample.X, has_more=False)
    calendars = _calendars(encoder, sample.X, has_more=True) if is_batch else shown
    if sample.y.shape[1] and any(map(n_inputs, shown.values())):
        others = encoder.encode(sample.X)
        calendars = useful_calendars(calendars, shown, sample, others)
    calendars = {j: calendar for j, calendar in calendars.items() if n_inputs(calendar)}
    if not calendars:
        return encoder
    weekdays = scaling_of_indicators(np.full(len(WEEKDAYS), 1 / len(WEEKDAYS)))
    scalings = [encoder.scaling]
    for calendar in calendars.values():
        scalings += [waves] * (2 * len(calendar["periods"]))
        scalings += [weekdays] * calendar["has_weekdays"]
    mean = np.concatenate([scaling.mean for scaling in scalings])
    padding = 0, len(mean) - encoder.width
    return replace(
        encoder,
        calendars=calendars,
        mean=mean,
        scale=np.concatenate([scaling.scale for scaling in scalings]),
        curve_of=np.pad(encoder.curve_of, padding, constant_values=-1),
        marginals=_with_real_dates(encoder.marginals, sample.X, list(calendars)),
    )


def _calendars(encoder: Encoder, cells: Array, has_more: bool) -> dict[int, Calendar]:
    schema = encoder.schema
    calendars = {}
    for j, kind in enumerate(schema.kinds):
        if kind == DATE:
            calendars[j] = fit_calendar(cells[:, j], schema.time_zones.get(j), has_more)
        elif kind == TIME:
            calendars[j] = fit_daily_cycle(cells[:, j])
    return calendars


def _with_real_dates(marginals: Array, cells: Array, columns: list[int]) -> Array:
    """Dates from varying places in their bins, whose means might share one hour."""
    bins = np.arange(len(marginals))
    places = (bins + bins * _GOLDEN_RATIO % 1) * len(cells) / len(bins)
    marginals = marginals.copy()
    marginals[:, columns] = np.sort(cells[:, columns], axis=0)[places.astype(np.intp)]
    return marginals
