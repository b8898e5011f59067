"""Samples of the rows, for steps that gain little from more."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from .._utils import Array, Rng
from .chunks import AllRows
from .rows import Rows, joined_rows
from .views import whole

# A start takes fewer rows from a wide table, to stay within this many cells.
_START_CELLS = 2**23
_FEW_ROWS = 500

# A solver that needs its rows at once takes a sample of at most this size.
_SAMPLE_ROWS = 200_000
_SAMPLE_CELLS = 2**24


class Chance(NamedTuple):
    """A row's chance to be sampled: the floor, plus its weight times its class's rate.

    Half of a sample goes to all rows alike, and half to heavy rows and rare classes.
    """

    floor: float
    rates: Array

    @classmethod
    def of(cls, class_mass: Array, n_rows: int, size: int) -> Self:
        least = class_mass.sum() / (5 * len(class_mass))
        boost = np.maximum(least / np.where(class_mass, class_mass, least), 1)
        floor = 1.0 if n_rows <= size else size / 2 / n_rows
        return cls(floor, size / 2 * boost / (boost @ class_mass))


def sample_size(width: int, n_rows: int | None = None) -> int:
    """How many rows of `width` cells a sample may have, up to `n_rows`."""
    return min(n_rows or _SAMPLE_ROWS, max(_FEW_ROWS, _SAMPLE_CELLS // max(width, 1)))


def first_rows(rows: Rows, n_rows: int) -> Rows:
    """Up to `n_rows` rows: a random sample, since training rows are shuffled."""
    return rows[: _within_cell_limit(rows, n_rows)]


def evenly_spaced(ordered: Array, n_rows: int) -> Array:
    """The middle row of each of `n_rows` equal parts. Rows repeat if they are fewer."""
    middles = (np.arange(n_rows) + 0.5) * len(ordered) / n_rows
    return ordered[middles.astype(np.intp)]


def stratified_head(rows: Rows, n_rows: int) -> Rows:
    """About `n_rows` of the first rows, with some of each class at its true share."""
    n_rows = _within_cell_limit(rows, n_rows)
    if len(rows) <= n_rows or not rows.has_classes:
        return rows[:n_rows]
    is_kept = rank_in_class(rows) < max(1, n_rows // (10 * rows.y.shape[1]))
    is_kept[:n_rows] = True
    kept = rows[is_kept]
    factors = rows.class_mass / np.maximum(kept.class_mass, 1e-300)
    weight = kept.weight * kept.by_class(factors)
    return replace(kept, weight=weight * (kept.weight.sum() / weight.sum()))


def weighted_sample(rows: Rows, n_rows: int, rng: Rng) -> Rows:
    """Arrays of all rows, or of about `n_rows` that can stand in for them."""
    if len(rows) <= n_rows:
        return rows[:]
    drawn = _draw(rows, Chance.of(rows.class_mass, rows.n_weighted, n_rows), rng)
    return replace(drawn, weight=drawn.weight / drawn.weight.mean())


def gather(rows: AllRows, rng: Rng) -> Rows:
    """The rows in this process: from Dask a bounded sample, or all if they are few."""
    if isinstance(rows, Rows):
        return rows
    chance = Chance.of(rows.class_mass, rows.n_weighted, sample_size(rows.width))

    def draw(part: Rows, seed: int) -> tuple[list[Rows]]:
        return ([_draw(part, chance, np.random.default_rng(seed))],)

    # The generator is left where it was, as it would be in memory.
    seeds = deepcopy(rng).integers(2**63, size=len(rows.parts))
    (parts,) = rows.total(draw, seeds)
    gathered = joined_rows(parts, np.concatenate([part.X for part in parts]))
    if parts[0].positions is None:
        return gathered
    return replace(gathered, positions=np.concatenate([p.positions for p in parts]))


def dense_rows(rows: Rows, reader: str) -> Rows:
    """The rows as arrays, for a `reader` that cannot take them in blocks."""
    return replace(rows, X=whole(rows.X, reader), y=whole(rows.y, reader))


def rank_in_class(rows: Rows) -> Array:
    """How many earlier rows share each row's class."""
    counts = np.bincount(rows.labels)
    rank = np.empty(len(rows), dtype=np.intp)
    rank[np.argsort(rows.labels, kind="stable")] = np.arange(len(rows))
    return rank - (np.cumsum(counts) - counts)[rows.labels]


def _draw(rows: Rows, chance: Chance, rng: Rng) -> Rows:
    """Draw rows by their chances, and weigh them to undo that bias."""
    odds = np.minimum(chance.floor + rows.weight * rows.by_class(chance.rates), 1)
    index = np.flatnonzero((rng.random(len(rows)) < odds) & (rows.weight > 0))
    return replace(rows[index], weight=rows.weight[index] / odds[index])


def _within_cell_limit(rows: Rows, n_rows: int) -> int:
    return min(n_rows, max(_FEW_ROWS, _START_CELLS // max(rows.X.shape[1], 1)))
