"""How an encoder follows a stream: new levels, and values that drift out of range."""

from collections import Counter
from dataclasses import replace
from operator import itemgetter

import numpy as np

from .._utils import Array, Table
from .blocks import Sums, map_blocks, sum_blocks
from .categories import Category, spare_slots, with_new_levels
from .columns import as_numbers, columns_of, counts_of
from .dtypes import PADDED
from .encoder import Encoder
from .kinds import CATEGORY, EMPTY, NUMBER_COLUMN, is_id, recur_like_codes
from .levels import level_of, storable
from .schema import UNSEEN, Schema
from .views import Readable, derived

# Each row beyond a bound moves it by up to this share of the range between the bounds.
# Drift is then followed, while one absurd value changes next to nothing.
_WIDENING = 0.01


def with_room_for_levels(encoder: Encoder, X: Table) -> Schema:
    """The schema, with a batch's new levels for as long as spare indicators last."""
    schema = encoder.schema
    room = {j: len(spare_slots(category)) for j, category in encoder.categories.items()}
    if not any(room.values()):
        return schema
    columns = columns_of(X)
    if len(columns) != schema.n_columns:
        return schema
    levels = dict(schema.levels)
    for j, n_spare in room.items():
        if not n_spare or j in schema.ids:
            continue
        found = counts_of(columns[j])
        new = [level for level in found if schema.code_of(j, level) == UNSEEN]
        levels[j] = levels[j] + list(map(storable, new[:n_spare]))
    return schema if levels == schema.levels else replace(schema, levels=levels)


def after_batch(encoder: Encoder, schema: Schema, X: Readable) -> Encoder:
    """The encoder, ready for a batch of cells that `schema` has read."""
    if schema.levels != encoder.schema.levels:
        encoder = encoder.reading(schema)
    categories = {
        j: _with_levels_of_batch(category, X, j)
        for j, category in encoder.categories.items()
    }
    lower, upper = encoder.bounds

    def count_outside(X: Array) -> Sums:
        numbers = X[:, encoder.numeric_columns]
        return (numbers < lower).sum(axis=0), (numbers > upper).sum(axis=0)

    n_below, n_above = sum_blocks(count_outside, X)
    if not (categories or n_below.any() or n_above.any()):
        return encoder
    steps = _WIDENING * np.nan_to_num(upper - lower, posinf=0)
    bounds = np.array([lower - n_below * steps, upper + n_above * steps])
    return replace(encoder, categories=categories, bounds=bounds)


def _with_levels_of_batch(category: Category, X: Readable, column: int) -> Category:
    if not len(spare_slots(category)):
        return category
    return with_new_levels(category, map_blocks(lambda X: X[:, column], X))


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
    padded = {j: dtype for j, dtype in merged.dtypes.items() if dtype == PADDED}
    zones = {j: zone for j, zone in of_batch.time_zones.items() if j in empty}
    return replace(
        schema,
        kinds=kinds,
        levels=levels,
        dtypes=schema.dtypes | padded,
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
        is_padded = kind == NUMBER_COLUMN and schema.dtypes.get(j) == PADDED
        if not (is_padded or kind == CATEGORY):
            continue
        cells = map_blocks(itemgetter((slice(None), j)), X)
        counts = Counter(cells[~np.isnan(cells)].tolist())
        if is_padded and recur_like_codes(counts):
            kinds[j] = CATEGORY
            kept[j] = sorted(counts)
            levels[j] = list(map(level_of, kept[j]))
        elif kind == CATEGORY and is_id(counts):
            ids[j] = any(isinstance(level, str) for level in levels[j])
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
