"""Training rows: their samples, their sums and the held-out split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .blocks import Sums, map_blocks, sum_blocks
from .merging import distinct_rows
from .scaling import Scaling
from .types import Array, Rng
from .views import Readable, derived, picked, whole
from .weights import MAX_REPEATED

# A start takes fewer rows from a wide table, to stay within this many cells.
_START_CELLS, _FEW_ROWS = 2**23, 500
# A solver that needs its rows at once takes a sample of at most this size.
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 2**24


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


@dataclass(frozen=True)
class Rows:
    """Inputs, two-dimensional targets and weights, row for row.

    `X`, and one-hot classes, may be views if large; indexing the rows gives arrays. In
    `fit` a weight is a number of observations. Where `has_classes` is set, `y` is
    one-hot, and subsets keep every class.
    """

    X: Any
    y: Any
    weight: Array
    has_classes: bool = False

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: slice | Array) -> Self:
        return replace(
            self, X=self.X[index], y=self.y[index], weight=self.weight[index]
        )

    def subset(self, index: slice | Array) -> Self:
        """Some of the rows, which may be too many to copy."""
        y = picked(self.y, index) if self.has_classes else self.y[index]
        return replace(self, X=picked(self.X, index), y=y, weight=self.weight[index])

    def whole(self, reader: str) -> Self:
        """The rows as arrays, for a `reader` that cannot take them in blocks."""
        return replace(self, X=whole(self.X, reader), y=whole(self.y, reader))

    def weighty(self) -> Self:
        """The rows that have a weight."""
        return self if self.weight.all() else self.subset(self.weight > 0)

    def reweighed(self, factors: Array) -> Self:
        """The rows with each class's weights times its factor."""
        return replace(self, weight=self.weight * self._of_class(factors)).weighty()

    def merged(self, rng: Rng) -> Self:
        """The distinct rows, shuffled."""
        targets = self.labels if self.has_classes else self.y
        index, weight, _ = distinct_rows(self.X, targets, self.weight, rng)
        return replace(self.subset(index), weight=weight)

    def with_inputs(self, change: Callable[[Array], Array]) -> Self:
        return replace(self, X=derived(change, self.X, width=self.X.shape[1]))

    def scaled(self, x_scaling: Scaling, y_scaling: Scaling | None = None) -> Self:
        y = y_scaling.apply(self.y) if y_scaling else self.y
        return replace(self.with_inputs(x_scaling.apply), y=y)

    @property
    def n_observations(self) -> int:
        return max(round(self.weight.sum()), 1)

    @property
    def n_weighty(self) -> int:
        return int(np.count_nonzero(self.weight))

    @cached_property
    def labels(self) -> Array:
        return map_blocks(lambda y: y.argmax(axis=1), self.y)

    @property
    def class_mass(self) -> Array:
        """The weight of each class. Rows without classes are all of one."""
        if not self.has_classes:
            return self.weight.sum(keepdims=True)
        return np.bincount(self.labels, self.weight, self.y.shape[1])

    def gathered(self, rng: Rng) -> Self:
        return self

    def map(self, change: Callable[["Rows"], "Rows"]) -> "Rows":
        return change(self)

    def total(self, statistics: Callable[["Rows"], Sums]) -> Sums:
        return statistics(self)

    def sum(self, statistics: Callable[..., Sums], width: int = 1) -> Sums:
        """Add up ``statistics(X, y, weight)`` over blocks of the rows."""
        return sum_blocks(statistics, self.X, self.y, self.weight, width=width)

    def scaling(self, values: Callable[["Rows"], Readable]) -> Scaling:
        return Scaling.of(values(self), self.weight)

    def tempered(self, n_rows: int | None = None) -> Self:
        """The rows, with next to no weight on up to three wild targets.

        A target is wild if it holds a good part of all the variance on its own. A
        flexible model would bend towards it, and held-out rows seldom lie near enough
        to notice. The bar rises with `n_rows`, those of the whole table, so large
        tables keep their means.
        """
        if self.has_classes or len(self) < 30:
            return self
        squares = ((self.y - np.median(self.y, axis=0)) ** 2).sum(axis=1)
        order = np.argpartition(squares, -3)
        top, rest = order[-3:], order[:-3]
        bar = max(50, (n_rows or len(self)) / 10) * np.average(
            squares[rest], weights=self.weight[rest]
        )
        if not 0 < bar < squares.max():
            return self
        weight = self.weight.copy()
        weight[top] *= (bar / np.maximum(squares[top], bar)) ** 3
        return replace(self, weight=weight)

    def first(self, n_rows: int) -> Self:
        """Up to `n_rows` rows: a random sample, since training rows are shuffled."""
        return self[: self._affordable(n_rows)]

    def head(self, n_rows: int) -> Self:
        """About `n_rows` rows, with some of each class."""
        n_rows = self._affordable(n_rows)
        if len(self) <= n_rows or not self.has_classes:
            return self[:n_rows]
        is_kept = self._rank_in_class() < max(1, n_rows // (10 * self.y.shape[1]))
        is_kept[:n_rows] = True
        return self[is_kept]

    def sample(self, n_rows: int, rng: Rng) -> Self:
        """Arrays of all rows, or of about `n_rows` that can stand in for them."""
        if len(self) <= n_rows:
            return self[:]
        drawn = self.drawn(Chance.of(self.class_mass, self.n_weighty, n_rows), rng)
        return replace(drawn, weight=drawn.weight / drawn.weight.mean())

    def drawn(self, chance: Chance, rng: Rng) -> Self:
        """Draw rows by their chances, and weigh them to undo that bias."""
        odds = np.minimum(chance.floor + self.weight * self._of_class(chance.rates), 1)
        index = np.flatnonzero((rng.random(len(self)) < odds) & (self.weight > 0))
        return replace(self[index], weight=self.weight[index] / odds[index])

    def hold_out(self, fraction: float) -> tuple[Self, Self]:
        """Split into training and held-out rows. The latter may be none."""
        if fraction and len(self) <= MAX_REPEATED / 4 and np.median(self.weight) >= 4:
            # A few patterns, each seen often: new rows will repeat them too.
            training, held_out = (1 - fraction) * self.weight, fraction * self.weight
            return replace(self, weight=training), replace(self, weight=held_out)
        if not self.has_classes:
            n_kept = len(self) - int(fraction * len(self))
            return self.subset(slice(n_kept)), self.subset(slice(n_kept, None))
        rank = self._rank_in_class()
        is_held_out = np.floor((rank + 1) * fraction) > np.floor(rank * fraction)
        return self.subset(~is_held_out), self.subset(is_held_out)

    def _affordable(self, n_rows: int) -> int:
        return min(n_rows, max(_FEW_ROWS, _START_CELLS // max(self.X.shape[1], 1)))

    def _of_class(self, values: Array) -> Array:
        return values[self.labels if self.has_classes else 0]

    def _rank_in_class(self) -> Array:
        """How many earlier rows share each row's class."""
        counts = np.bincount(self.labels)
        rank = np.empty(len(self), dtype=np.intp)
        rank[np.argsort(self.labels, kind="stable")] = np.arange(len(self))
        return rank - (np.cumsum(counts) - counts)[self.labels]


def mean_weight(rows: Any) -> float:
    """That of the rows that have one: the unit for a stream's later weights."""
    return float(rows.class_mass.sum() / rows.n_weighty)


def sample_size(width: int, n_rows: int | None = None) -> int:
    """How many rows of `width` cells a sample may have, up to `n_rows`."""
    return min(n_rows or _SAMPLE_ROWS, max(_FEW_ROWS, _SAMPLE_CELLS // width))
