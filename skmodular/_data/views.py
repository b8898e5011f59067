"""Tables that are too large to copy, and are computed a block at a time instead."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import issparse

from .._utils import Array, Table
from .blocks import map_blocks

# A table of up to this many cells, 32 MB, is computed once and kept.
_MAX_KEPT_CELLS = 2**22
# No dense copy may be larger than this, 2 GB.
_MAX_DENSE_CELLS = 2**28


@dataclass(frozen=True)
class View:
    """The rows `index` of ``function(*sources)``. Indexing it computes them."""

    function: Callable[..., Array]
    sources: tuple[Any, ...]
    shape: tuple[int, ...]
    index: Array | None = None

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        rows = rows if self.index is None else self.index[rows]
        return self.function(*(source[rows] for source in self.sources))

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("A View is read by slicing its rows.")


Readable = Array | View


def derived(function: Callable[..., Array], *tables: Any, width: int) -> Readable:
    """A function of each row, which gives about `width` columns."""
    n_rows = tables[0].shape[0]
    if n_rows * width <= _MAX_KEPT_CELLS:
        return map_blocks(function, *tables, width=width)
    first = function(*(table[:1] for table in tables))
    return View(function, tables, (n_rows, *first.shape[1:]))


def picked(table: Readable, index: slice | Array) -> Readable:
    """Some rows of a table, by slice, positions or mask."""
    if isinstance(index, slice) and not isinstance(table, View):
        return table[index]
    positions = np.arange(len(table))[index]
    row_shape = table.shape[1:]
    if len(positions) * np.prod(row_shape) <= _MAX_KEPT_CELLS:
        return table[positions]
    return View(np.asarray, (table,), (len(positions), *row_shape), positions)


def as_floats(X: Table) -> Readable:
    """A checked table, dense or sparse and of any dtype, as float64."""
    if isinstance(X, View) or (isinstance(X, np.ndarray) and X.dtype == np.float64):
        return X
    return derived(_floats, X, width=X.shape[1])


def column_range(X: Readable, columns: slice) -> Readable:
    """Some columns of a table; if it can be helped, without reading the others."""
    if not isinstance(X, View):
        return X[:, columns]
    if X.function is _floats:
        source = X.sources[0][:, columns]
    elif X.function is np.asarray:
        source = column_range(X.sources[0], columns)
    else:
        width = len(range(X.shape[1])[columns])
        return View(lambda X: X[:, columns], (X,), (len(X), width))
    return replace(X, sources=(source,), shape=(len(X), source.shape[1]))


def whole(table: Readable, reader: str) -> Array:
    """All rows at once, for a `reader` that cannot take them in blocks."""
    if not isinstance(table, View):
        return table
    if np.prod(table.shape) > _MAX_DENSE_CELLS:
        raise ValueError(
            f"{reader} needs a dense copy of all {len(table):,} rows of "
            f"{table.shape[1]:,} columns, and the limit is {_MAX_DENSE_CELLS:,} cells. "
            "Leave it at its default, or use fewer rows or columns."
        )
    return map_blocks(np.asarray, table)


def _floats(block: Table) -> Array:
    if issparse(block):
        return block.astype(np.float64, copy=False).toarray()
    return block.astype(np.float64, order="C")
