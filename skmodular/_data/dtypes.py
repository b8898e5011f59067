"""The dtypes of a user's data frame, for estimators that get one made from cells."""

from typing import Any

import narwhals.stable.v2 as nw

from .._utils import Table
from .columns import is_frame

CATEGORICAL = "categorical"
INTEGER = "integer"
BOOLEAN = "boolean"


def dtypes_of(X: Table) -> tuple[dict[int, str], dict[int, str]]:
    """The dtypes that cells do not show, and the time zones, each by its column."""
    dtypes: dict[int, str] = {}
    time_zones: dict[int, str] = {}
    if not is_frame(X):
        return dtypes, time_zones
    for j, dtype in enumerate(nw.from_native(X).schema.dtypes()):
        if dtype in (nw.Categorical, nw.Enum):
            dtypes[j] = CATEGORICAL
        elif dtype.is_integer():
            dtypes[j] = INTEGER
        elif dtype == nw.Boolean:
            dtypes[j] = BOOLEAN
        elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
            time_zones[j] = dtype.time_zone
    return dtypes, time_zones


def with_dtypes(X: Table, dtypes: dict[int, str], time_zones: dict[int, str]) -> Table:
    """A frame whose dates are in UTC, with the user's dtypes wherever they fit."""
    frame = nw.from_native(X, eager_only=True)
    columns = [_as_dtype(frame[:, j], dtype) for j, dtype in dtypes.items()]
    for j, zone in time_zones.items():
        in_utc = frame[:, j].dt.replace_time_zone("UTC")
        columns.append(in_utc.dt.convert_time_zone(zone))
    return frame.with_columns(*columns).to_native() if columns else X


def _as_dtype(series: nw.Series[Any], dtype: str) -> nw.Series[Any]:
    if dtype == CATEGORICAL:
        return series.cast(nw.Categorical)
    values = series.to_numpy()
    if dtype == BOOLEAN:
        fits = ((values == 0) | (values == 1)).all()
        return series.cast(nw.Boolean) if fits else series
    return series if (values % 1).any() else series.cast(nw.Int64)
