"""Writing values into the gaps of a user's table."""

from dataclasses import replace

import narwhals.stable.v2 as nw
import numpy as np

from .._utils import Array, Table
from .columns import is_frame
from .schema import Schema


def with_gaps_filled(X: Table, schema: Schema, cells: Array, fills: Array) -> Table:
    """A copy of `X`, whose `cells` these are. No value that is there changes."""
    is_gap = np.isnan(cells)
    if not is_frame(X):
        filled = replace(schema, names=None).to_table(np.where(is_gap, fills, cells))
        return (
            np.where(is_gap, filled, np.asarray(X, object))
            if filled.dtype == object
            else filled
        )
    frame, ours = (
        nw.from_native(X, eager_only=True),
        nw.from_native(schema.to_frame(fills)),
    )
    columns = []
    for j in np.flatnonzero(is_gap.any(axis=0)):
        own, new = frame[:, int(j)], ours[:, int(j)]
        if zone := getattr(own.dtype, "time_zone", None):
            new = new.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        values = [
            b if gap else a
            for a, b, gap in zip(
                own.to_list(), new.to_list(), is_gap[:, j], strict=True
            )
        ]
        dtype = own.dtype if own.dtype in (nw.Categorical, nw.Enum) else None
        columns.append(
            nw.new_series(own.name, values, dtype, backend=frame.implementation)
        )
    return (
        frame.with_columns(*columns).to_native()
        if columns
        else frame.clone().to_native()
    )
