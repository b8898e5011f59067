"""Work on a table one block of rows at a time, so that memory stays bounded.

A table is anything with a shape whose rows can be sliced. Blocks, and the order in
which their results are added, depend on the shape alone.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from .._utils import Array, Table, in_threads

# A block's temporaries then stay in the processor's cache.
_CELLS_PER_BLOCK = 2**16
_MIN_ROWS_PER_BLOCK = 128
# Threads get about `_FEW_TASKS` tasks, or more if these would have too many blocks.
_FEW_TASKS = 16
_BLOCKS_PER_TASK = 32

Sums = tuple[Any, ...]


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Cut the rows into blocks, for work that needs `width` cells per row."""
    size = max(_MIN_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // max(width, 1))
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def map_blocks(function: Callable[..., Array], *tables: Table, width: int = 1) -> Array:
    """Stack the results of `function` on each block of the tables."""
    first, *others = _blocks_of(tables[0], width)
    part = function(*(table[first] for table in tables))
    # A part that does not own its memory may be a slice of the caller's table.
    if not others and part.flags.owndata:
        return part
    result = np.empty((tables[0].shape[0], *part.shape[1:]), part.dtype)
    result[first] = part

    def fill(blocks: list[slice]) -> None:
        for block in blocks:
            result[block] = function(*(table[block] for table in tables))

    list(in_threads(fill, _tasks(others)))
    return result


def sum_blocks(statistics: Callable[..., Sums], *tables: Table, width: int = 1) -> Sums:
    """Add up the `statistics` of each block of the tables."""

    def of_block(block: slice) -> Sums:
        return statistics(*(table[block] for table in tables))

    def of_task(blocks: list[slice]) -> Sums:
        return add_up(map(of_block, blocks))

    tasks = _tasks(_blocks_of(tables[0], width))
    return add_up(in_threads(of_task, tasks))


def add_up(parts: Iterable[Sums]) -> Sums:
    """Add tuples entry by entry. Lists among the entries are thereby joined."""
    return reduce(lambda total, part: tuple(map(add, total, part)), parts)


def zero_padded(array: Array, capacity: int) -> Array:
    """A copy of `array`, with rows of zeros up to `capacity`."""
    padded = np.zeros((capacity, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded


def _blocks_of(table: Table, width: int) -> list[slice]:
    return row_blocks(table.shape[0], max((width, *table.shape[1:])))


def _tasks(blocks: list[slice]) -> list[list[slice]]:
    size = min(_BLOCKS_PER_TASK, 1 + len(blocks) // _FEW_TASKS)
    return [blocks[start : start + size] for start in range(0, len(blocks), size)]
