"""How an encoder follows a stream: new levels, and values that drift out of range."""

from dataclasses import replace

import numpy as np

from .._utils import Array, Table
from .blocks import Sums, map_blocks, sum_blocks
from .categories import Category, spare_slots, with_new_levels
from .columns import EMPTY, as_numbers, columns_of, levels_of
from .encoder import Encoder
from .schema import UNSEEN, Schema
from .views import Readable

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
        if not n_spare:
            continue
        found = levels_of(columns[j])
        new = [level for level in found if schema.code_of(j, level) == UNSEEN]
        levels[j] = levels[j] + new[:n_spare]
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
    merged = Schema.of(X, schema.takes_gaps, [schema])
    if merged.n_columns != schema.n_columns:
        return schema
    empty = [
        j
        for j, kind in enumerate(schema.kinds)
        if kind == EMPTY or schema.levels.get(j) == []
    ]
    kinds = list(schema.kinds)
    levels = dict(merged.levels)
    of_batch = Schema.of(X) if empty else merged
    for j in empty:
        kinds[j] = of_batch.kinds[j]
        levels.pop(j, None)
        if j in of_batch.levels:
            levels[j] = of_batch.levels[j]
    return replace(schema, kinds=kinds, levels=levels)
