"""The columns of a user's table, one by one: what each holds, and its values."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._utils import Array, Table

# The kinds of column.
NUMBER_COLUMN = "number"
DATE = "date"
DURATION = "duration"
CATEGORY = "category"
ORDERED = "ordered"
EMPTY = "empty"

# Text with more distinct numbers than this is a column of numbers, however it was read.
_MAX_NUMBERS_AS_LEVELS = 20
# Also with decimal commas, thousands separators, a currency or a percent sign.
_LIKE_A_NUMBER = re.compile(
    r"[-+]?[$€£]?(\d*|\d{1,3}([., ']\d{3})+)([.,]\d+)?(?<=\d)([eE][-+]?\d+)? ?[%€]?"
)
_KINDS_OF_NUMPY = dict.fromkeys("biuf", NUMBER_COLUMN) | {"M": DATE, "m": DURATION}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Column(NamedTuple):
    """`name` is for errors. `series` is a narwhals Series or an array."""

    name: str
    series: Any

    @property
    def values(self) -> Array:
        """The cells as an array. Dates with a time zone are in UTC."""
        series = self.series
        if isinstance(series, np.ndarray):
            return series
        if getattr(series.to_native().dtype, "tz", None):  # pandas would give objects
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return series.to_numpy()


class Content(NamedTuple):
    """The kind that a column's dtype declares, if any, and its distinct levels."""

    kind: str | None
    levels: list[Any]


def is_frame(X: Table) -> bool:
    return nw.dependencies.is_into_dataframe(X)


def library_of(X: Table) -> str | None:
    """The name of a data frame's library."""
    return nw.from_native(X).implementation.value if is_frame(X) else None


def as_numbers(X: Table) -> Table | None:
    """`X` if its dtypes show that it holds only numbers, and otherwise None."""
    if is_frame(X):
        dtypes = getattr(X, "dtypes", [None])
        kinds = {getattr(dtype, "kind", "O") for dtype in dtypes}
        return X if kinds <= set("biufc") else None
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
        frame = nw.from_native(X, eager_only=True)
        _require_cells(frame.shape)
        return [Column(repr(series.name), series) for series in frame.iter_columns()]
    # A list of numbers and text would otherwise become all text.
    array = np.asanyarray(X, dtype=None if hasattr(X, "dtype") else object)
    _require_cells(array.shape)
    if np.ma.is_masked(array):
        array = np.where(np.ma.getmask(array), None, array.astype(object))  # type: ignore[call-overload]
    return [Column(str(j), values) for j, values in enumerate(np.asarray(array).T)]


def content_of(column: Column) -> Content:
    """Look through a column that is not declared to hold numbers."""
    series = column.series
    kind = _declared_kind(series)
    if kind in (NUMBER_COLUMN, DATE, DURATION):
        return Content(kind, [])
    if isinstance(series, np.ndarray):
        cells = series.tolist()
    elif kind == ORDERED:
        cells = series.cat.get_categories().to_list()
    elif kind == CATEGORY:
        cells = series.unique().to_list()
    elif series.dtype == nw.String:
        cells = Column(column.name, series.unique()).values.tolist()
    else:
        cells = column.values.tolist()
    return Content(kind, _levels_in(cells, column))


def _declared_kind(series: nw.Series[Any] | Array) -> str | None:
    """The kind that the dtype declares. Text and objects declare none."""
    if isinstance(series, np.ndarray):
        return _KINDS_OF_NUMPY.get(series.dtype.kind)
    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return NUMBER_COLUMN
    if dtype in (nw.Datetime, nw.Date):
        return DATE
    if dtype == nw.Duration:
        return DURATION
    if dtype in (nw.Categorical, nw.Enum):
        return ORDERED if nw.is_ordered_categorical(series) else CATEGORY
    return None


def levels_of(column: Column) -> list[Any]:
    """The distinct values of a column, as a category's levels are stored."""
    return storable_levels(_levels_in(column.values.tolist(), column))


def storable_levels(levels: list[Any]) -> list[Any]:
    return [
        level if isinstance(level, str | int | float) else str(level)
        for level in levels
    ]


def kind_of(levels: list[Any], name: str) -> str:
    """The kind of a column of text or objects, from its distinct values."""
    if not levels:
        return CATEGORY
    if all(isinstance(level, date) for level in levels):
        return DATE
    if all(isinstance(level, timedelta) for level in levels):
        return DURATION
    stray = next((level for level in levels if _parsed(level) is None), None)
    if stray is None:
        return NUMBER_COLUMN
    n_numbers = sum(bool(_LIKE_A_NUMBER.fullmatch(str(level))) for level in levels)
    if n_numbers > max(_MAX_NUMBERS_AS_LEVELS, len(levels) / 2):
        raise ValueError(
            f"Column {name} looks like numbers, but holds the text {stray!r}. Convert "
            "it to numbers, for instance with read_csv's decimal, thousands or "
            "na_values, or make it categorical if these are codes."
        )
    return CATEGORY


def read_numbers(column: Column, kind: str) -> Array:
    """A column as floats, with NaN for gaps. Dates and durations are in seconds."""
    values = column.values
    found = _KINDS_OF_NUMPY.get(values.dtype.kind)
    if found == kind == DATE:
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if found == kind == DURATION:
        return values / np.timedelta64(1, "s")
    if found == NUMBER_COLUMN and kind in (NUMBER_COLUMN, EMPTY):
        return values

    def convert(level: Any) -> float:
        number = _seconds(level, kind) if kind in (DATE, DURATION) else _parsed(level)
        if number is None and kind != EMPTY:
            raise ValueError(
                f"Column {column.name} holds {level!r}, but the model was fitted on "
                f"{kind}s there. Convert the column, or make such cells missing."
            )
        return np.nan if number is None else number

    return map_levels(convert, column._replace(series=values))


def map_levels(convert: Callable[[Any], float], column: Column) -> Array:
    """`convert` of each cell's level, called once for each. Gaps give NaN."""
    values = column.values
    if values.dtype.kind in "mM":  # tolist would give nanoseconds as integers
        values = values.astype(f"{values.dtype.kind}8[us]")
    cells = values.tolist()
    numbers = {}
    for cell in _distinct(cells, column):
        level = _level(cell)
        numbers[cell] = np.nan if level is None else convert(level)
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells))


def _require_cells(shape: tuple[int, ...]) -> None:
    """Raise scikit-learn's errors for a table of the wrong shape."""
    if len(shape) != 2 or 0 in shape:
        check_array(np.broadcast_to(0, shape), input_name="X")


def _distinct(cells: list[Any], column: Column) -> Iterable[Any]:
    try:
        return dict.fromkeys(cells)
    except TypeError as error:
        raise TypeError(
            f"In column {column.name}, each argument must be a string, a number or a "
            f"date ({error}). Spread nested values over several columns."
        ) from None


def _levels_in(cells: list[Any], column: Column) -> list[Any]:
    levels = dict.fromkeys(map(_level, _distinct(cells, column)))
    return [level for level in levels if level is not None]


def _level(cell: Any) -> Any:
    """A cell as a plain Python value, or None for a gap."""
    if isinstance(cell, str):
        return str(cell).strip() or None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return None
    if isinstance(cell, complex):
        raise ValueError("Complex data not supported. Pass its two parts as columns.")
    if isinstance(cell, float | Decimal):
        # A column of whole numbers turns to floats as soon as it has a gap.
        return int(cell) if float(cell).is_integer() else float(cell)
    if isinstance(cell, bytes):
        return _level(cell.decode())
    return cell if isinstance(cell, int | date | timedelta) else str(cell)


def _parsed(level: Any) -> float | None:
    """The level as a number, or None. Python would read a code like "1_2" as 12."""
    try:
        return None if "_" in str(level) else float(level)
    except (TypeError, ValueError):
        return None


def _seconds(level: object, kind: str) -> float | None:
    """A duration, or a date's time since 1970. None if the level is not of `kind`."""
    if kind == DURATION:
        return level.total_seconds() if isinstance(level, timedelta) else None
    if not isinstance(level, str | date):
        return None
    try:
        moment = datetime.fromisoformat(str(level))
    except ValueError:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()
