"""How an encoder follows a stream: new levels, and values that drift out of range."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._utils import Array, Table
from .blocks import Sums, map_blocks, sum_blocks
from .categories import Category, spare_slots, with_new_levels
from .columns import columns_of, counts_of
from .dates import as_datetime
from .dtypes import LOCAL_TIMES
from .encoder import Encoder
from .kinds import DATE, Counts
from .levels import digest_of, storable
from .schema import UNSEEN, Schema
from .views import Readable
from .zones import are_in_zone, clock_of

# Each row beyond a bound moves it by up to this share of the range between the bounds.
# Drift is then followed, while one absurd value changes next to nothing.
_WIDENING = 0.01
_MOST_SIGHTINGS = 2000


def with_room_for_levels(encoder: Encoder, schema: Schema, X: Table) -> Schema:
    """The schema, with a batch's new levels for as long as spare indicators last."""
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


def with_local_times(schema: Schema, X: Table) -> Schema:
    """The schema, without the zones that the offsets in a batch's text contradict.

    As in `fit`, each date in such a column is then read as its own clock shows it.
    """
    if not schema.time_zones:
        return schema
    columns = columns_of(X)
    if len(columns) != schema.n_columns:
        return schema
    mixed = [
        j
        for j, zone in schema.time_zones.items()
        if columns[j].declared_kind is None
        and not are_in_zone(map(as_datetime, counts_of(columns[j])), zone)
    ]
    if not mixed:
        return schema
    zones = {j: zone for j, zone in schema.time_zones.items() if j not in mixed}
    dtypes = schema.dtypes | dict.fromkeys(mixed, LOCAL_TIMES)
    return replace(schema, time_zones=zones, dtypes=dtypes)


def in_local_times(cells: Array, before: Schema, after: Schema) -> Array:
    """Cells that one schema has read, as the schema without some zones would."""
    cells = cells.copy()
    for j in before.time_zones.keys() - after.time_zones.keys():
        cells[:, j] = clock_of(before.time_zones[j]).local(cells[:, j])
    return cells


def after_batch(encoder: Encoder, schema: Schema, X: Readable) -> Encoder:
    """The encoder, ready for a batch of cells that `schema` has read."""
    has_other_zones = schema.time_zones != encoder.schema.time_zones
    if has_other_zones or schema.levels != encoder.schema.levels:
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
