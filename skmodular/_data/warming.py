"""What a stream's columns hold, which its first rows show only together."""

from collections import Counter
from dataclasses import replace
from operator import itemgetter

import numpy as np

from .._utils import Array, Table
from .blocks import map_blocks
from .columns import as_numbers
from .dtypes import CATEGORICAL
from .kinds import (
    CATEGORY,
    EMPTY,
    NUMBER_COLUMN,
    Counts,
    is_id,
    recur_like_codes,
    refuse_spelled_dates,
    warn_of_lost_meaning,
)
from .levels import type_of_levels
from .schema import UNSEEN, Schema
from .views import Readable, derived


def with_later_columns(schema: Schema, X: Table) -> Schema:
    """The schema with a batch's levels, and the kinds of columns that were empty."""
    if as_numbers(X) is not None and not schema.levels:
        return schema
    merged = Schema.of(X, schema.takes_gaps, [schema], finds_ids=False)
    if merged.n_columns != schema.n_columns:
        return schema
    empty = [
        j
        for j, kind in enumerate(schema.kinds)
        if kind == EMPTY or schema.levels.get(j) == []
    ]
    kinds = list(schema.kinds)
    levels = dict(merged.levels)
    of_batch = Schema.of(X, finds_ids=False) if empty else merged
    for j in empty:
        kinds[j] = of_batch.kinds[j]
        levels.pop(j, None)
        if j in of_batch.levels:
            levels[j] = of_batch.levels[j]
    digits = {j: min(n, schema.digits.get(j, n)) for j, n in merged.digits.items()}
    zones = {j: zone for j, zone in of_batch.time_zones.items() if j in empty}
    return replace(
        schema,
        kinds=kinds,
        levels=levels,
        digits=schema.digits | digits,
        time_zones=schema.time_zones | zones,
    )


def after_warm_up(schema: Schema, X: Readable) -> tuple[Schema, Readable]:
    """The schema and the cells, once there are rows enough to tell IDs and codes."""
    kinds = list(schema.kinds)
    levels = dict(schema.levels)
    ids = dict(schema.ids)
    # For each column that changes, the old cells of its new levels.
    kept: dict[int, list[float]] = {}
    for j, kind in enumerate(schema.kinds):
        is_padded = kind == NUMBER_COLUMN and j in schema.digits
        if not (is_padded or kind == CATEGORY):
            continue
        cells = map_blocks(itemgetter((slice(None), j)), X)
        counts = Counter(cells[~np.isnan(cells)].tolist())
        if kind == CATEGORY and schema.dtypes.get(j) != CATEGORICAL:
            _check_text(schema, j, counts)
        if is_padded and recur_like_codes(counts):
            kinds[j] = CATEGORY
            kept[j] = sorted(counts)
            levels[j] = [f"{code:0{schema.digits[j]}.0f}" for code in kept[j]]
        elif kind == CATEGORY and is_id(counts):
            ids[j] = type_of_levels(levels[j])
            kept[j] = sorted(cell for cell, count in counts.items() if count > 1)
            levels[j] = [levels[j][int(cell)] for cell in kept[j]]
    if not kept:
        return schema, X

    def recoded(X: Array) -> Array:
        X = np.array(X)
        for j, old in kept.items():
            cells = X[:, j]
            codes = np.where(np.isin(cells, old), np.searchsorted(old, cells), UNSEEN)
            X[:, j] = np.where(np.isnan(cells), np.nan, codes)
        return X

    schema = replace(schema, kinds=kinds, levels=levels, ids=ids)
    return schema, derived(recoded, X, width=X.shape[1])


def _check_text(schema: Schema, column: int, by_cell: Counts) -> None:
    """The checks that a first batch may have been too small for."""
    levels = schema.levels[column]
    counts = Counter({levels[int(cell)]: count for cell, count in by_cell.items()})
    name = repr(schema.names[column]) if schema.names else str(column)
    refuse_spelled_dates(counts, name)
    warn_of_lost_meaning(counts, name)
