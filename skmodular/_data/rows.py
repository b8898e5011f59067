"""Training rows that are in this process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._utils import Array
from .blocks import Sums, map_blocks, sum_blocks
from .views import Readable, derived, picked


@dataclass(frozen=True)
class Rows:
    """Inputs, two-dimensional targets and weights, row for row.

    `X`, and one-hot classes, may be views if large; indexing the rows gives arrays. In
    `fit` a weight is a number of observations. Where `has_classes` is set, `y` is
    one-hot. `subjects` are the groups that the user gave, and rows of equal `groups`
    stay on one side of any split. `exposure` belongs to counts. `positions` say where
    each row, or one of its copies, is in the user's table.
    """

    X: Any
    y: Any
    weight: Array
    has_classes: bool = False
    subjects: Any = None
    groups: Any = None
    exposure: Any = None
    positions: Any = None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: slice | Array) -> Self:
        return self._with_rows(self.X[index], self.y[index], index)

    def subset(self, index: slice | Array) -> Self:
        """Some of the rows, which may be too many to copy."""
        y = picked(self.y, index) if self.has_classes else self.y[index]
        return self._with_rows(picked(self.X, index), y, index)

    def numbered(self) -> Self:
        """The rows with their positions, unless they have some already."""
        if self.positions is not None:
            return self
        return replace(self, positions=np.arange(len(self)))

    def with_inputs(self, change: Callable[[Array], Array]) -> Self:
        """The rows with a function applied to each block of `X`."""
        return replace(self, X=derived(change, self.X, width=self.X.shape[1]))

    @property
    def has_values(self) -> bool:
        """Whether there are targets, and they are numbers."""
        return not self.has_classes and self.y.shape[1] > 0

    @property
    def n_observations(self) -> int:
        return max(round(self.weight.sum()), 1)

    @property
    def n_weighted(self) -> int:
        """The number of rows whose weight is not zero."""
        return int(np.count_nonzero(self.weight))

    @property
    def is_weighted(self) -> bool:
        """Whether the rows that have a weight differ in it."""
        return bool(np.ptp(self.weight[self.weight > 0]))

    @cached_property
    def labels(self) -> Array:
        """Each row's class, numbered from 0."""
        return map_blocks(lambda y: y.argmax(axis=1), self.y)

    @property
    def class_mass(self) -> Array:
        """The weight of each class. Rows without classes are all of one."""
        if not self.has_classes:
            return self.weight.sum(keepdims=True)
        return np.bincount(self.labels, self.weight, self.y.shape[1])

    def by_class(self, values: Array) -> Array:
        """Each row's entry of `values`, which has one for each class."""
        return values[self.labels if self.has_classes else 0]

    def map(self, change: Callable[["Rows"], "Rows"]) -> "Rows":
        return change(self)

    def total(self, statistics: Callable[["Rows"], Sums]) -> Sums:
        return statistics(self)

    def sum(self, statistics: Callable[..., Sums], width: int = 1) -> Sums:
        """Add up ``statistics(X, y, weight)`` over blocks of the rows."""
        return sum_blocks(statistics, self.X, self.y, self.weight, width=width)

    def _with_rows(self, X: Any, y: Any, index: slice | Array) -> Self:
        def chosen(values: Array | None) -> Array | None:
            return None if values is None else values[index]

        return type(self)(
            X,
            y,
            self.weight[index],
            self.has_classes,
            chosen(self.subjects),
            chosen(self.groups),
            chosen(self.exposure),
            chosen(self.positions),
        )


class Source(NamedTuple):
    """The user's own rows behind some prepared ones, unmerged.

    They have these `positions` in the user's table, the user's `weight`, and the
    `groups` of the rows that stand for them.
    """

    positions: Array
    weight: Array
    groups: Array

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """That of rows which are used as they came."""
        positions = np.arange(len(rows))
        return cls(positions, rows.weight, positions)

    def within(self, groups: Array) -> "Source":
        is_chosen = np.isin(self.groups, groups)
        return Source(*(column[is_chosen] for column in self))


def unlabelled(X: Readable) -> Rows:
    """Rows with no target and equal weights."""
    return Rows(X, np.empty((len(X), 0)), np.ones(len(X)))


def joined_rows(parts: Sequence[Rows], X: Array) -> Rows:
    """The targets, weights and subjects of several sets of rows, with other inputs."""
    y = np.concatenate([part.y[:] for part in parts])
    weight = np.concatenate([part.weight for part in parts])
    subjects = None
    if parts[0].subjects is not None:
        subjects = np.concatenate([part.subjects for part in parts])
    return Rows(X, y, weight, parts[0].has_classes, subjects)
