"""Writing values into the gaps of a user's table."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._utils import Array, Table
from .dtypes import in_time_zones, time_zones_of
from .frames import as_frame, is_frame
from .schema import Schema


def with_gaps_filled(X: Table, schema: Schema, cells: Array, fills: Array) -> Table:
    """A copy of `X` with `fills` in the gaps of its `cells`. No other value changes."""
    is_gap = np.isnan(cells)
    if is_frame(X):
        return _filled_frame(X, schema.to_frame(fills), is_gap)
    filled = replace(schema, names=None).to_table(np.where(is_gap, fills, cells))
    if filled.dtype == object:
        return np.where(is_gap, filled, np.asarray(X, object))
    return filled


def _filled_frame(X: Table, fills: Table, is_gap: Array) -> Table:
    frame = as_frame(X)
    fill_frame = nw.from_native(fills, eager_only=True)
    columns = [
        _filled_column(frame[:, j], fill_frame[:, j], is_gap[:, j])
        for j in np.flatnonzero(is_gap.any(axis=0)).tolist()
    ]
    filled = frame.with_columns(*columns) if columns else frame.clone()
    return in_time_zones(filled.to_native(), time_zones_of(X))


def _filled_column(
    column: nw.Series[Any], fills: nw.Series[Any], is_gap: Array
) -> nw.Series[Any]:
    time_zone = getattr(column.dtype, "time_zone", None)
    if isinstance(fills.dtype, nw.Datetime):
        if not fills.dtype.time_zone:
            fills = fills.dt.replace_time_zone("UTC")
        if time_zone:
            fills = fills.dt.convert_time_zone(time_zone)
        else:
            fills = fills.dt.replace_time_zone(None)
        if column.dtype == nw.String:
            fills = fills.dt.to_string("%Y-%m-%d %H:%M:%S")
    elif column.dtype == nw.String:
        texts = [fill if fill is None else str(fill) for fill in fills.to_list()]
        fills = nw.new_series(fills.name, texts, backend=fills.implementation)
    rows = zip(column.to_list(), fills.to_list(), is_gap, strict=True)
    values = [fill if is_missing else value for value, fill, is_missing in rows]
    dtype = column.dtype if column.dtype in (nw.Categorical, nw.Enum) else None
    return nw.new_series(column.name, values, dtype, backend=column.implementation)
