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


def refuse_dask(estimator: object, table: Table) -> None:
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
    tables = [X, *(_as_array(table) for table in others if has_rows(table))]
    chunked = [row_parts(table) for table in tables]
    (lengths,) = dask.compute([_lazy_lengths(*chunks) for chunks in chunked])
    totals = [sum(table_lengths) for table_lengths in lengths]
    if len(set(totals)) > 1 or 0 in totals:
        raise ValueError(
            "X, y and sample_weight must have the same number of rows, and at least "
            f"one. Got {totals}."
        )
    X_lengths = lengths[0]
    recut = (
        _recut(parts, table_lengths, X_lengths)
        for (parts, _), table_lengths in zip(chunked, lengths, strict=True)
    )
    X_parts = next(recut)
    columns = [next(recut) if has_rows(table) else repeat(table) for table in others]
    aligned = zip(X_parts, *columns, strict=False)
    nonempty = list(compress(aligned, X_lengths))
    return nonempty, sum(X_lengths)


def in_turn(X: Table, *others: Table) -> Iterator[tuple[Table, ...]]:
    """Bring each chunk of the tables to the client, one after another."""
    import dask

    parts, _ = aligned_parts(X, *others)
    return starmap(dask.compute, parts)


def computed(*tables: Table) -> tuple[Table, ...]:
    """The tables in memory, from one computation of whatever Dask makes them from."""
    if not any(map(is_dask, tables)):
        return tables
    import dask

    _refuse_separate_shuffles(*tables)
    lazy = [_delayed_chunks(table) if is_dask(table) else None for table in tables]
    return tuple(
        np.concatenate(chunks) if chunks else table
        for chunks, table in zip(dask.compute(*lazy), tables, strict=True)
    )


def map_parts(function: Callable[[Table], Any], table: Table) -> tuple[Any, ...]:
    """The function's result on each chunk of rows."""
    import dask

    return dask.compute(*map(dask.delayed(function), _delayed_chunks(table)))


def _delayed_chunks(table: Table) -> list[Any]:
    parts, _ = row_parts(table)
    return parts


def _lazy_lengths(parts: list[Any], lengths: list[float]) -> list[Any]:
    """The lengths of the chunks, with a task in place of each unknown one."""
    import dask

    return [
        dask.delayed(np.size)(part, axis=0) if np.isnan(length) else length
        for part, length in zip(parts, lengths, strict=True)
    ]


def _is_frame(table: Table) -> bool:
    return hasattr(type(table), "map_partitions")


def _as_array(table: Table) -> Any:
    import dask.array as da

    if is_dask(table):
        return table
    return da.from_array(np.asarray(table), chunks=-1, name=False)


def _recut(parts: list[Any], lengths: list[int], wanted: list[int]) -> list[Any]:
    """The same rows, in chunks of the `wanted` lengths."""
    import dask

    if lengths == wanted:
        return parts
    edges = np.cumsum([0, *lengths])
    chunks = []
    for start, stop in pairwise(np.cumsum([0, *wanted])):
        overlapping = np.flatnonzero((edges[:-1] < stop) & (edges[1:] > start))
        pieces = []
        for i in overlapping:
            rows = slice(max(start - edges[i], 0), stop - edges[i])
            pieces.append(dask.delayed(np.asarray)(parts[i])[rows])
        chunks.append(dask.delayed(np.concatenate)(pieces))
    return chunks


def _refuse_separate_shuffles(*tables: Table) -> None:
    """Refuse lazy inputs that Dask has already given a shuffle each."""
    from dask.utils import key_split

    def shuffles(table: Table) -> frozenset[Any]:
        return frozenset(
            key
            for first_chunk in _delayed_chunks(table)[:1]
            for key in first_chunk.dask
            if key_split(key).startswith(_SHUFFLE_TASKS)
        )

    lazy = list(filter(is_dask, tables))
    if len(lazy) > 1 and len(set(map(shuffles, lazy))) > 1:
        raise ValueError(
            "X, y and sample_weight come from separate runs of a Dask merge or "
            "shuffle, so their rows would not line up. Pass columns of one Dask frame "
            "without converting them, or persist() the frame first."
        )
