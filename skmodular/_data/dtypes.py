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


def with_dtypes(
    X: Table,
    dtypes: dict[int, str],
    time_zones: dict[int, str],
    levels: dict[int, list[Any]],
) -> Table:
    """A frame whose dates are in UTC, with the user's dtypes wherever they fit."""
    frame = nw.from_native(X, eager_only=True)
    columns = [frame[:, j].dt.replace_time_zone("UTC") for j in time_zones]
    for j, dtype in dtypes.items():
        if dtype == CATEGORICAL and j in levels:
            columns.append(_with_categories(frame[:, j], levels[j]))
        elif dtype != CATEGORICAL and j not in levels:
            columns.append(_as_whole(frame[:, j], dtype))
    if not columns:
        return X
    return in_time_zones(frame.with_columns(*columns).to_native(), time_zones)


def in_time_zones(X: Table, time_zones: dict[int, str]) -> Table:
    """The same moments in these zones, in the columns that have a zone at all."""
    if not time_zones:
        return X
    frame = nw.from_native(X, eager_only=True)
    _, present = dtypes_of(X)
    columns = [
        frame[:, j].dt.convert_time_zone(zone)
        for j, zone in time_zones.items()
        if present.get(j, zone) != zone
    ]
    return frame.with_columns(*columns).to_native() if columns else X


def _with_categories(series: nw.Series[Any], levels: list[Any]) -> nw.Series[Any]:
    """The known levels come first, so that their codes do not depend on the rows."""
    found = series.drop_nulls().unique().to_list()
    if any(isinstance(value, str) for value in found):
        levels = list(map(str, levels))
    return series.cast(nw.Enum(list(dict.fromkeys([*levels, *found]))))


def _as_whole(series: nw.Series[Any], dtype: str) -> nw.Series[Any]:
    values = series.to_numpy()
    if dtype == BOOLEAN:
        fits = ((values == 0) | (values == 1)).all()
        return series.cast(nw.Boolean) if fits else series
    return series if (values % 1).any() else series.cast(nw.Int64)
