"""Merging equal rows, and putting the rest in an order of their own."""

from dataclasses import replace

import numpy as np

from .._utils import Array, Rng
from .rows import Rows
from .views import Readable, column_range

_CELLS_PER_SORT = 2**21


def merge_duplicates(rows: Rows, rng: Rng) -> Rows:
    """The distinct rows, shuffled, each with the total weight of its copies."""
    index, weight, _ = distinct_labelled_rows(rows, rng)
    return replace(rows.subset(index), weight=weight)


def distinct_labelled_rows(rows: Rows, rng: Rng) -> tuple[Array, Array, Array]:
    """As `distinct_rows`. Rows of different groups or exposures are distinct."""
    targets = rows.labels if rows.has_classes else rows.y
    targets = np.column_stack([targets, *_circumstances(rows)])
    return distinct_rows(rows.X, targets, rows.weight, rng)


def number_inputs(rows: Rows) -> Array:
    """A number from 0 that rows share if they differ in their targets at most."""
    return number_rows(rows.X, *(column[:, None] for column in _circumstances(rows)))


def number_targets(rows: Rows) -> Array:
    """A number from 0 that rows with equal targets share."""
    return number_rows(rows.labels[:, None] if rows.has_classes else rows.y)


def _circumstances(rows: Rows) -> list[Array]:
    return [column for column in (rows.subjects, rows.exposure) if column is not None]


def distinct_rows(
    X: Readable, y: Array, weight: Array, rng: Rng
) -> tuple[Array, Array, Array]:
    """Merge equal rows, drop weightless ones and shuffle the rest.

    The outcome does not depend on the order of the rows, on the columns' scales or
    on whether a row is repeated or weighted.

    Returns
    -------
    index : ndarray of shape (n_distinct,)
        The position in `X` of one copy of each distinct row.
    merged_weight : ndarray of shape (n_distinct,)
        The total weight of its copies.
    inverse : ndarray of shape (n_rows,)
        For each row of `X` its place in `index`, or -1 if it has no weight.
    """
    order = np.flatnonzero(weight)
    is_first = np.arange(len(order)) == 0
    for table in X, y.reshape(len(y), -1):
        _sort_ties(table, order, is_first)
    # Weights break ties, so that copies are always added up in one order.
    _sort_ties(weight[:, None], order, is_first.copy())

    firsts = np.flatnonzero(is_first)
    shuffle = rng.permutation(len(firsts))
    places = np.empty_like(shuffle)
    places[shuffle] = np.arange(len(shuffle))
    inverse = np.full(len(X), -1)
    inverse[order] = places[np.cumsum(is_first) - 1]
    merged_weight = np.add.reduceat(weight[order], firsts)
    return order[firsts[shuffle]], merged_weight[shuffle], inverse


def number_rows(*tables: Readable) -> Array:
    """A number from 0 for each row, shared by those that are equal in all tables."""
    order = np.arange(len(tables[0]))
    is_first = order == 0
    for table in tables:
        _sort_ties(table, order, is_first)
    numbers = np.empty_like(order)
    numbers[order] = np.cumsum(is_first) - 1
    return numbers


def _sort_ties(table: Readable, order: Array, is_first: Array) -> None:
    """Sort each run of `order` by the table's columns, and split it where they differ.

    `is_first` marks where the runs begin. A row is read only for as long as it ties
    with another, which for measurements is seldom beyond the first column.
    """
    start = 0
    while start < table.shape[1]:
        tied = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
        if not len(tied):
            return
        stop = start + (max(1, _CELLS_PER_SORT // len(tied)) if start else 1)
        rows = order[tied]
        runs = np.cumsum(is_first[tied])
        keys = _sort_keys(column_range(table, slice(start, stop))[rows])
        if runs[-1] == keys.shape[1] == 1:
            ranks = np.argsort(keys[:, 0])
        else:
            text = np.column_stack([runs.view(np.uint64), keys]).astype(">u8", "C")
            ranks = np.argsort(text.view(f"S{text[0].nbytes}").ravel())
        order[tied] = rows[ranks]
        keys = keys[ranks]
        is_first[tied[1:]] |= (keys[1:] != keys[:-1]).any(axis=1)
        start = stop


def _sort_keys(cells: Array) -> Array:
    """Integers that sort as the floats do, and in which NaN equals NaN."""
    bits = (cells + 0.0).view(np.int64)  # + 0.0 clears -0.0
    return (bits ^ (bits >> 63 | np.iinfo(np.int64).min)).view(np.uint64)
