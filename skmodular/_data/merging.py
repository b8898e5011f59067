"""Merging equal rows, and putting the rest in an order of their own."""

from dataclasses import replace

import numpy as np

from .._utils import Array, Rng
from .rows import Rows
from .views import Readable, column_range

_CELLS_PER_SORT = 2**21


def merge_duplicates(rows: Rows, rng: Rng) -> Rows:
    """The distinct rows, shuffled, each with the total weight of its copies."""
    targets = rows.labels if rows.has_classes else rows.y
    if others := [own for own in (rows.subjects, rows.exposure) if own is not None]:
        targets = np.column_stack([targets, *others])
    index, weight, _ = distinct_rows(rows.X, targets, rows.weight, rng)
    return replace(rows.subset(index), weight=weight)


def distinct_rows(
    X: Readable, y: Array, weight: Array, rng: Rng
) -> tuple[Array, Array, Array]:
    """Merge equal rows, drop weightless ones and shuffle the rest.

    The outcome does not depend on the order of the rows, on the columns' scales or
    on whether a row is repeated or weighted. No row can then be both trained on
    and held out.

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


def number_rows(X: Readable) -> Array:
    """A number for each row from 0, which equal rows share."""
    order, is_first = np.arange(len(X)), np.arange(len(X)) == 0
    _sort_ties(X, order, is_first)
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
        rows, runs = order[tied], np.cumsum(is_first[tied])
        keys = _sort_keys(column_range(table, slice(start, stop))[rows])
        if runs[-1] == keys.shape[1] == 1:
            ranks = np.argsort(keys[:, 0])
        else:
            text = np.column_stack([runs.view(np.uint64), keys]).astype(">u8", "C")
            ranks = np.argsort(text.view(f"S{text[0].nbytes}").ravel())
        order[tied], keys = rows[ranks], keys[ranks]
        is_first[tied[1:]] |= (keys[1:] != keys[:-1]).any(axis=1)
        start = stop


def _sort_keys(cells: Array) -> Array:
    """Integers that sort as the floats do, and in which NaN equals NaN."""
    bits = (cells + 0.0).view(np.int64)  # + 0.0 clears -0.0
    return (bits ^ (bits >> 63 | np.iinfo(np.int64).min)).view(np.uint64)
