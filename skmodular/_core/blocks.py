"""Work on a table one block of rows at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterator

import numpy as np

from .types import Array

# A block's temporaries then stay in the processor's cache.
_CELLS_PER_BLOCK = 2**16
_MIN_ROWS_PER_BLOCK = 128


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Cut the rows into blocks, for work that needs `width` cells per row."""
    size = max(_MIN_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // max(width, 1))
    return (slice(start, start + size) for start in range(0, n_rows, size))


def map_blocks(function: Callable[..., Array], *tables: Array, width: int) -> Array:
    """Stack the results of `function` on each block of the tables."""
    n_rows = tables[0].shape[0]
    result = np.empty(0)
    for block in row_blocks(n_rows, width):
        part = function(*(table[block] for table in tables))
        if block.start == 0:
            result = np.empty((n_rows, *part.shape[1:]), part.dtype)
        result[block] = part
    return result


def sum_blocks(
    statistics: Callable[..., tuple[Array, ...]], *tables: Array, width: int
) -> tuple[Array, ...]:
    """Add up the `statistics` of each block of the tables, in a fixed order."""
    parts = (
        statistics(*(table[block] for table in tables))
        for block in row_blocks(len(tables[0]), width)
    )
    totals = next(parts)
    for part in parts:
        totals = tuple(map(np.add, totals, part))
    return totals
