"""How an encoder follows a stream: new levels, and values that drift out of range."""

from collections import Counter
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from .._utils import Array, Table
from .blocks import Sums, map_blocks, sum_blocks
from .categories import Category, spare_slots, with_new_levels
from .columns import as_numbers, columns_of, counts_of
from .dtypes import CATEGORICAL
from .encoder import Encoder
from .kinds import (
    CATEGORY,
    DATE,
    EMPTY,
    NUMBER_COLUMN,
    Counts,
    is_id,
    recur_like_codes,
    refuse_spelled_dates,
    warn_of_lost_meaning,
)
from .levels import digest_of, storable, type_of_levels
from .schema import UNSEEN, Schema
from .views import Readable, derived

# Each row beyond a bound moves it by up to this share of the range between the bounds.
# Drift is then followed, while one absurd value changes next to nothing.
_WIDENING = 0.01
_MOST_SIGHTINGS = 2000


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
    sightings = dict(schema.sightings)
    for j, n_spare in room.items():
        if not n_spare:
            continue
        counts = counts_of(columns[j])
        new = [level for level in counts if schema.code_of(j, level) == UNSEEN]
        if j in schema.ids:
            new, sightings[j] = _recurring(new, counts, sightings.get(j, []))
        levels[j] = levels[j] + list(map(storable, new[:n_spare]))
    if levels == schema.levels and sightings == schema.sightings:
        return schema
    return replace(schema, levels=levels, sightings=sightings)


def _recurring(
    new: list[Any], counts: Counts, sightings: list[int]
) -> tuple[list[Any], list[int]]:
    """The levels that have come more than once, and the sightings with this batch's.

    A batch of one row for each shop looks like an ID, until the next one comes.
    """
    seen = set(sightings)
    recurring = [
        level for level in new if counts[level] > 1 or digest_of(level) in seen
    ]
    latest = sightings + list(map(digest_of, new[-_MOST_SIGHTINGS:]))
    return recurring, latest[-_MOST_SIGHTINGS:]


def after_batch(encoder: Encoder, schema: Schema, X: Readable) -> Encoder:
    """The encoder, ready for a batch of cells that `schema` has read."""
    if schema.levels != encoder.schema.levels:
        encoder = encoder.reading(schema)
    elif schema.sightings != encoder.schema.sightings:
        encoder = replace(encoder, schema=schema)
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
    if not encoder.widens_dates:
        steps[np.equal(schema.kinds, DATE)[encoder.numeric_columns]] = 0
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
