"""What a stream's columns hold, which its first rows show only together."""

from collections import Counter
from dataclasses import replace
from itertools import compress
from operator import itemgetter
from typing import Any

import numpy as np

from .._utils import Array, Table
from .blocks import map_blocks
from .columns import as_numbers, columns_of, counts_of
from .contents import contents_of
from .dtypes import CATEGORICAL
from .kinds import (
    CATEGORY,
    EMPTY,
    NUMBER_COLUMN,
    Counts,
    are_long,
    is_id,
    kind_of,
    recur_like_codes,
    refuse_spelled_dates,
    warn_of_lost_meaning,
)
from .levels import joined_levels, type_of_levels
from .schema import UNSEEN, Schema
from .views import Readable, derived

# If a column changes: the new schema, and what each of its distinct cells becomes.
Judgement = tuple[Schema, Array] | None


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
    for j, column in enumerate(columns_of(X)):
        # A category may come as plain numbers, which `Schema.of` does not look through.
        if schema.kinds[j] == CATEGORY and column.declared_kind == NUMBER_COLUMN:
            new = [n for n in counts_of(column) if merged.code_of(j, n) == UNSEEN]
            levels[j] = joined_levels(levels[j], new)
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


def with_possible_codes(schema: Schema, X: Table) -> Schema:
    """The schema of a first batch, with long integers as codes until more rows come.

    As numbers they would be rounded, and could not become codes again.
    """
    for j, content in enumerate(contents_of(X)):
        if schema.kinds[j] == NUMBER_COLUMN and are_long(content.counts):
            schema = _with_column(
                schema, j, CATEGORY, joined_levels([], content.counts)
            )
    return schema


def after_warm_up(schema: Schema, X: Readable) -> tuple[Schema, Readable]:
    """The schema and the cells, once there are rows enough to tell IDs and codes."""
    changes = {}
    for j, kind in enumerate(schema.kinds):
        if kind == CATEGORY or (kind == NUMBER_COLUMN and j in schema.digits):
            judge = _judged_levels if kind == CATEGORY else _judged_digits
            cells = map_blocks(itemgetter((slice(None), j)), X)
            old, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
            if judged := judge(schema, j, old, counts):
                schema, new = judged
                changes[j] = old, new
    if not changes:
        return schema, X

    def recoded(X: Array) -> Array:
        X = np.array(X)
        for j, (old, new) in changes.items():
            # A gap is sorted last.
            X[:, j] = np.r_[new, np.nan][old.searchsorted(X[:, j])]
        return X

    return schema, derived(recoded, X, width=X.shape[1])


def _judged_digits(schema: Schema, j: int, cells: Array, counts: Array) -> Judgement:
    """Padded numbers become codes if they recur."""
    codes = [f"{cell:0{schema.digits[j]}.0f}" for cell in cells]
    if not codes or not recur_like_codes(_by_level(codes, counts)):
        return None
    return _with_column(schema, j, CATEGORY, codes), np.arange(len(codes))


def _judged_levels(schema: Schema, j: int, cells: Array, counts: Array) -> Judgement:
    """Long integers may turn out to be numbers, and any levels to be an ID."""
    levels = [schema.levels[j][int(cell)] for cell in cells]
    by_level = _by_level(levels, counts)
    if schema.dtypes.get(j) != CATEGORICAL:
        # The first batch may have been too small for these checks.
        name = repr(schema.names[j]) if schema.names else str(j)
        refuse_spelled_dates(by_level, name)
        warn_of_lost_meaning(by_level, name)
        if are_long(by_level) and kind_of(by_level, name) == NUMBER_COLUMN:
            return _with_column(schema, j, NUMBER_COLUMN), np.array(levels, float)
    if not is_id(by_level):
        return None
    recurs = counts > 1
    schema = replace(schema, ids=schema.ids | {j: type_of_levels(levels)})
    schema = _with_column(schema, j, CATEGORY, list(compress(levels, recurs)))
    return schema, np.where(recurs, np.cumsum(recurs) - 1, UNSEEN)


def _by_level(levels: list[Any], counts: Array) -> Counts:
    return Counter(dict(zip(levels, counts.tolist(), strict=True)))


def _with_column(
    schema: Schema, j: int, kind: str, levels: list[Any] | None = None
) -> Schema:
    kinds = list(schema.kinds)
    kinds[j] = kind
    all_levels = {k: known for k, known in schema.levels.items() if k != j}
    if levels is not None:
        all_levels[j] = levels
    return replace(schema, kinds=kinds, levels=all_levels)
