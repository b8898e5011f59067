"""The columns of a user's table, one by one, and their values as numbers."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils import Array, Table
from .dates import as_datetime, seconds_of_date, seconds_of_duration, seconds_of_time
from .frames import as_frame, has_plain_numbers, is_frame
from .kinds import CATEGORY, DATE, DURATION, EMPTY, NUMBER_COLUMN, ORDERED, TIME, Counts
from .levels import LARGEST_WHOLE, as_number, level_of
from .zones import clock_of, tzinfo_of

_KINDS_OF_NUMPY = dict.fromkeys("biuf", NUMBER_COLUMN) | {"M": DATE, "m": DURATION}


class Column(NamedTuple):
    """`name` is for errors. `series` is a narwhals Series or an array."""

    name: str
    series: Any

    @property
    def time_zone(self) -> str | None:
        return getattr(self.series.dtype, "time_zone", None)

    @property
    def values(self) -> Array:
        """The cells as an array. Dates with a time zone are in UTC."""
        series = self.series
        if isinstance(series, np.ndarray):
            return series
        if self.time_zone:  # pandas would give objects
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        is_dictionary = series.dtype == nw.Categorical
        if is_dictionary and series.implementation.is_pyarrow():
            # Arrow's own conversion would put a level in each gap.
            return np.array(series.to_list(), object)
        values = series.to_numpy()
        # Gaps turn integers into floats, which would round long codes.
        is_widened = values.dtype.kind == "f" and not series.dtype.is_float()
        if is_widened and (np.abs(values) >= LARGEST_WHOLE).any():
            return np.array(series.to_list(), object)
        return values

    @property
    def declared_kind(self) -> str | None:
        """The kind that the dtype declares. Text and objects declare none."""
        dtype = self.series.dtype
        if isinstance(self.series, np.ndarray):
            return _KINDS_OF_NUMPY.get(dtype.kind)
        if dtype.is_numeric() or dtype == nw.Boolean:
            return NUMBER_COLUMN
        if dtype in (nw.Datetime, nw.Date):
            return DATE
        if dtype == nw.Duration:
            return DURATION
        if dtype not in (nw.Categorical, nw.Enum):
            return None
        # A polars Enum lists its levels whether or not they have an order.
        can_be_ordered = not self.series.implementation.is_polars()
        is_ordered = can_be_ordered and nw.is_ordered_categorical(self.series)
        return ORDERED if is_ordered else CATEGORY


def as_numbers(X: Table) -> Table | None:
    """`X` if its dtypes show that it holds only numbers, and otherwise None."""
    if is_frame(X):
        _require_cells(X.shape)
        return X if has_plain_numbers(X) else None
    if issparse(X):
        return X
    array = np.asanyarray(X)
    if array.dtype.kind not in "biufc":
        return None
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(float), np.nan)
    return array


def columns_of(X: Table) -> list[Column]:
    if is_frame(X):
        _require_cells(X.shape)
        frame = as_frame(X)
        return [Column(repr(series.name), series) for series in frame.iter_columns()]
    # A list of numbers and text would otherwise become all text.
    array = np.asanyarray(X, dtype=None if hasattr(X, "dtype") else object)
    _require_cells(array.shape)
    if np.ma.is_masked(array):
        array = np.where(np.ma.getmask(array), None, array.astype(object))  # type: ignore[call-overload]
    return [Column(str(j), values) for j, values in enumerate(np.asarray(array).T)]


def counts_of(column: Column) -> Counts:
    """How many rows have each level, in the order in which the levels first occur."""
    counts: Counts = Counter()
    for cell, count in _counted(_cells_of(column), column).items():
        counts[level_of(cell)] += count
    del counts[None]
    return counts


def read_numbers(column: Column, kind: str, time_zone: str | None) -> Array:
    """A column as floats, with NaN for gaps. Dates, times and durations are in seconds.

    Dates that have no zone are taken to be in `time_zone`.
    """
    values = column.values
    found = _KINDS_OF_NUMPY.get(values.dtype.kind)
    if found == kind == DATE:
        seconds = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        is_local = time_zone and not column.time_zone
        return clock_of(time_zone).universal(seconds) if is_local else seconds
    if found == DURATION and kind in (DURATION, TIME):
        return values / np.timedelta64(1, "s")
    if found == NUMBER_COLUMN and kind in (NUMBER_COLUMN, EMPTY):
        return values
    readers: dict[str, Callable[[Any], float | None]] = {
        DATE: partial(seconds_of_date, zone=tzinfo_of(time_zone)),
        TIME: seconds_of_time,
        DURATION: seconds_of_duration,
    }
    read = readers.get(kind, as_number)

    def convert(level: Any) -> float:
        number = read(level)
        if number is None and kind != EMPTY:
            raise ValueError(
                f"Column {column.name} holds {level!r}, but the model was fitted on "
                f"{kind}s there. Convert the column, or make such cells missing."
            )
        return np.nan if number is None else number

    return map_levels(convert, column._replace(series=values))


def read_local_times(column: Column) -> Array:
    """Dates as the seconds that their own clocks show, whatever their zones."""
    if column.time_zone:
        column = column._replace(series=column.series.dt.replace_time_zone(None))

    def offset(level: Any) -> float:
        moment = as_datetime(level)
        ahead = moment.utcoffset() if moment else None
        return ahead.total_seconds() if ahead else 0

    return read_numbers(column, DATE, None) + map_levels(offset, column)


def map_levels(convert: Callable[[Any], float], column: Column) -> Array:
    """`convert` of each cell's level, called once for each. Gaps give NaN."""
    cells = _cells_of(column)
    numbers = {}
    for cell in _counted(cells, column):
        level = level_of(cell)
        numbers[cell] = np.nan if level is None else convert(level)
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells))


def _cells_of(column: Column) -> list[Any]:
    values = column.values
    if values.dtype.kind in "mM":  # tolist would give nanoseconds as integers
        values = values.astype(f"{values.dtype.kind}8[us]")
    return values.tolist()


def _counted(cells: list[Any], column: Column) -> Counts:
    try:
        return Counter(cells)
    except TypeError as error:
        raise TypeError(
            f"In column {column.name}, each argument must be a string, a number or a "
            f"date ({error}). Spread nested values over several columns."
        ) from None


def _require_cells(shape: tuple[int, ...]) -> None:
    """Raise scikit-learn's errors for a table of the wrong shape."""
    if len(shape) == 2 and not shape[1]:
        raise ValueError(
            f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required. "
            "Pass at least one column."
        )
    if len(shape) != 2 or 0 in shape:
        check_array(np.broadcast_to(0, shape), input_name="X")
