"""How an encoder follows a stream: new levels, and values that drift out of range."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from .._utils import Table
from .blocks import map_blocks, sum_blocks
from .categories import spare_slots, with_new_levels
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
    room = {j: n for j, c in encoder.categories.items() if (n := len(spare_slots(c)))}
    if not room:
        return schema
    columns, levels = columns_of(X), dict(schema.levels)
    if len(columns) != schema.n_columns:
        return schema
    for j, n_spare in room.items():
        found = levels_of(columns[j])
        new = [level for level in found if schema.code_of(j, level) == UNSEEN]
        levels[j] = levels[j] + new[:n_spare]
    return schema if levels == schema.levels else replace(schema, levels=levels)


def after_batch(encoder: Encoder, schema: Schema, X: Readable) -> Encoder:
    """The encoder, ready for a batch of cells that `schema` has read."""
    if schema.levels != encoder.schema.levels:
        encoder = encoder.reading(schema)
    categories = {
        j: with_new_levels(category, map_blocks(itemgetter((slice(None), j)), X))
        if len(spare_slots(category))
        else category
        for j, category in encoder.categories.items()
    }
    (lower, upper), numeric = encoder.bounds, encoder.numeric_columns
    below, above = sum_blocks(
        lambda X: ((X[:, numeric] < lower).sum(0), (X[:, numeric] > upper).sum(0)), X
    )
    if not (categories or below.any() or above.any()):
        return encoder
    steps = _WIDENING * np.nan_to_num(upper - lower, posinf=0)
    bounds = np.array([lower - below * steps, upper + above * steps])
    return replace(encoder, categories=categories, bounds=bounds)


def with_later_columns(schema: Schema, X: Table) -> Schema:
    """The schema with a batch's levels, and the kinds of columns that were empty."""
    if as_numbers(X) is not None and not schema.levels:
        return schema
    own = Schema.of(X, schema.takes_gaps, [schema])
    empty = [
        j
        for j, kind in enumerate(schema.kinds)
        if kind == EMPTY or schema.levels.get(j) == []
    ]
    if own.n_columns != schema.n_columns:
        return schema
    kinds, levels = list(schema.kinds), dict(own.levels)
    fresh = Schema.of(X) if empty else own
    for j in empty:
        kinds[j] = fresh.kinds[j]
        levels.pop(j, None)
        levels |= {j: fresh.levels[j]} if j in fresh.levels else {}
    return replace(schema, kinds=kinds, levels=levels)
