"""Dask collections, a chunk of rows at a time. Dask is imported once one is seen.

After a merge or a shuffle, a frame's rows can come in another order each time that it
is computed. Dask's optimiser would give X and y a shuffle each. So no graph here is
optimised on its own, and matching chunks are always computed together.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, pairwise, repeat, starmap
from typing import Any

import numpy as np

from .._utils import Array, Table

# Dask's names for the tasks that hand rows on in the order in which they arrive.
_SHUFFLE_TASKS = "diskshuffle", "shuffle-barrier"


def is_dask(table: Table) -> bool:
    return hasattr(table, "__dask_graph__")


def has_rows(table: Table) -> bool:
    return not (table is None or np.isscalar(table))


def refuse_dask(estimator: Any, table: Table) -> None:
    if is_dask(table):
        raise TypeError(
            f"This method of {type(estimator).__name__} needs all rows at once, and "
            "will not gather a Dask collection by itself. Pass its compute(), or a "
            "sample of it."
        )


def placeholder(X: Table) -> Table:
    """A table with the columns and dtypes of a Dask collection, and made-up rows."""
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, but has {X.ndim}. Reshape it.")
    return X._meta_nonempty if _is_frame(X) else np.zeros((1, X.shape[1]), X.dtype)


def row_parts(table: Table) -> tuple[list[Any], list[float]]:
    """The delayed chunks of whole rows, and their lengths, which may be NaN."""
    if _is_frame(table):
        return table.to_delayed(optimize_graph=False), [np.nan] * table.npartitions
    table = table.rechunk(dict.fromkeys(range(1, table.ndim), -1))
    return list(table.to_delayed(optimize_graph=False).flat), list(table.chunks[0])


def stack_parts(parts: list[Any], lengths: Sequence[float], example: Array) -> Any:
    """A Dask array of delayed chunks, each like `example` but for its length."""
    import dask.array as da

    chunks = [
        da.from_delayed(part, (length, *example.shape[1:]), meta=example[:0])
        for part, length in zip(parts, lengths, strict=True)
    ]
    return da.concatenate(chunks)


def aligned_parts(X: Table, *others: Table) -> tuple[list[tuple[Any, ...]], int]:
    """Each chunk of `X` with the same rows of the others, and the number of rows."""
    import dask

    _refuse_separate_shuffles(X, *others)
    tables = [row_parts(X), *(row_parts(_as_array(t)) for t in others if has_rows(t))]
    (lengths,) = dask.compute(
        [
            [
                dask.delayed(np.size)(part, 0) if np.isnan(length) else length
                for part, length in zip(*table, strict=True)
            ]
            for table in tables
        ]
    )
    totals = list(map(sum, lengths))
    if len(set(totals)) > 1 or 0 in totals:
        raise ValueError(
            "X, y and sample_weight must have the same number of rows, and at least "
            f"one. Got {totals}."
        )
    recut = (
        _recut(parts, own, lengths[0])
        for (parts, _), own in zip(tables[1:], lengths[1:], strict=True)
    )
    columns = [next(recut) if has_rows(t) else repeat(t) for t in others]
    parts = zip(tables[0][0], *columns, strict=False)
    return list(compress(parts, lengths[0])), totals[0]


def in_turn(X: Table, *others: Table) -> Iterator[tuple[Table, ...]]:
    """Bring each chunk of the tables to the client, one after another."""
    import dask

    return starmap(dask.compute, aligned_parts(X, *others)[0])


def computed(*tables: Table) -> tuple[Table, ...]:
    """The tables in memory, from one computation of whatever Dask makes them from."""
    if not any(map(is_dask, tables)):
        return tables
    import dask

    _refuse_separate_shuffles(*tables)
    parts = dask.compute(*(row_parts(t)[0] if is_dask(t) else None for t in tables))
    return tuple(
        np.concatenate(own) if own else table
        for own, table in zip(parts, tables, strict=True)
    )


def map_parts(function: Callable[[Table], Any], table: Table) -> tuple[Any, ...]:
    """The function's result on each chunk of rows."""
    import dask

    return dask.compute(*map(dask.delayed(function), row_parts(table)[0]))


def _is_frame(table: Table) -> bool:
    return hasattr(type(table), "map_partitions")


def _as_array(table: Table) -> Any:
    import dask.array as da

    return table if is_dask(table) else da.from_array(np.asarray(table), -1, name=False)


def _recut(parts: list[Any], lengths: list[int], wanted: list[int]) -> list[Any]:
    """The same rows, in chunks of the `wanted` lengths."""
    import dask

    if lengths == wanted:
        return parts
    starts, chunks = np.cumsum([0, *lengths]), []
    for start, stop in pairwise(np.cumsum([0, *wanted])):
        pieces = [
            dask.delayed(np.asarray)(parts[i])[
                max(start - starts[i], 0) : stop - starts[i]
            ]
            for i in np.flatnonzero((starts[:-1] < stop) & (starts[1:] > start))
        ]
        chunks.append(dask.delayed(np.concatenate)(pieces))
    return chunks


def _refuse_separate_shuffles(*tables: Table) -> None:
    """Refuse lazy inputs that Dask has already given a shuffle each."""
    from dask.utils import key_split

    def shuffles(table: Table) -> frozenset[Any]:
        keys = (key for part in row_parts(table)[0][:1] for key in part.dask)
        return frozenset(k for k in keys if key_split(k).startswith(_SHUFFLE_TASKS))

    lazy = list(filter(is_dask, tables))
    if len(lazy) > 1 and len(set(map(shuffles, lazy))) > 1:
        raise ValueError(
            "X, y and sample_weight come from separate runs of a Dask merge or "
            "shuffle, so their rows would not line up. Pass columns of one Dask frame "
            "without converting them, or persist() the frame first."
        )
