"""The dtypes of a user's data frame, for estimators that get one made from cells."""

from typing import Any

import narwhals.stable.v2 as nw

from .._utils import Table
from .frames import as_frame, is_frame, unnamed_zones
from .zones import name_of_zone

CATEGORICAL = "categorical"
INTEGER = "integer"
BOOLEAN = "boolean"
LOCAL_TIMES = "local times"


def dtypes_of(X: Table) -> dict[int, str]:
    """The dtypes that cells do not show, by column."""
    dtypes = {}
    for j, dtype in enumerate(_narwhals_dtypes(X)):
        if dtype in (nw.Categorical, nw.Enum):
            dtypes[j] = CATEGORICAL
        elif dtype.is_integer():
            dtypes[j] = INTEGER
        elif dtype == nw.Boolean:
            dtypes[j] = BOOLEAN
    return dtypes


def time_zones_of(X: Table) -> dict[int, str]:
    """The names of the zones that the dtypes declare, by column."""
    unnamed = {j: name_of_zone(zone) for j, zone in unnamed_zones(X).items()}
    return _named_zones(X) | unnamed


def with_dtypes(
    X: Table, dtypes: dict[int, str], levels: dict[int, list[Any]]
) -> Table:
    """A frame with the user's dtypes wherever they fit."""
    frame = nw.from_native(X, eager_only=True)
    columns = []
    for j, dtype in dtypes.items():
        if dtype == CATEGORICAL and j in levels:
            columns.append(_with_categories(frame[:, j], levels[j]))
        elif dtype in (INTEGER, BOOLEAN) and j not in levels:
            columns.append(_as_whole(frame[:, j], dtype))
    return frame.with_columns(*columns).to_native() if columns else X


def with_time_zones(
    frame: nw.DataFrame[Any], time_zones: dict[int, str]
) -> nw.DataFrame[Any]:
    """A frame whose dates are in UTC without saying so, in these zones."""
    columns = [
        frame[:, j].dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        for j, zone in time_zones.items()
    ]
    return frame.with_columns(*columns) if columns else frame


def in_time_zones(X: Table, time_zones: dict[int, str]) -> Table:
    """The same moments in these zones, in the columns that have a zone at all."""
    if not (time_zones and is_frame(X)):
        return X
    frame = as_frame(X)
    present = _named_zones(X)
    unnamed = unnamed_zones(X)
    columns = [
        frame[:, j].dt.convert_time_zone(zone)
        for j, zone in time_zones.items()
        if j in unnamed or present.get(j, zone) != zone
    ]
    return frame.with_columns(*columns).to_native() if columns else X


def _narwhals_dtypes(X: Table) -> list[Any]:
    return as_frame(X).schema.dtypes() if is_frame(X) else []


def _named_zones(X: Table) -> dict[int, str]:
    zones = (getattr(dtype, "time_zone", None) for dtype in _narwhals_dtypes(X))
    return {j: zone for j, zone in enumerate(zones) if zone}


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
