"""Dask collections as arrays in chunks of rows. Dask is imported once one is seen."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from .types import Array, Table


def is_dask(table: Table) -> bool:
    return hasattr(table, "__dask_graph__")


def _is_frame(table: Table) -> bool:
    return hasattr(type(table), "map_partitions")


def row_chunked(table: Table) -> Any:
    """Any table as a new Dask array whose chunks are whole rows."""
    import dask.array as da

    if not is_dask(table):
        return da.from_array(np.asarray(table), chunks=-1, name=False)
    if _is_frame(table):
        if table.ndim == 2:
            refuse_text(list(table.select_dtypes(["object", "string"]).columns))
            table = table.astype(float)
        table = table.map_partitions(np.asarray)
    array = da.asarray(table)
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1)).copy()


def refuse_text(columns: list[str]) -> None:
    if columns:
        raise ValueError(
            f"The columns {columns} hold text, but X must hold numbers. Encode them "
            "first, for instance with OneHotEncoder."
        )


def computed(*tables: Table) -> tuple[Table, ...]:
    """The tables in memory, in one pass over whatever Dask makes them from."""
    if not any(map(is_dask, tables)):
        return tables
    import dask

    return dask.compute(*(row_chunked(t) if _is_frame(t) else t for t in tables))


def aligned(*tables: Table) -> list[Any]:
    """The tables in the non-empty chunks of the first. None and numbers stay."""
    arrays = {i: row_chunked(t) for i, t in enumerate(tables) if has_rows(t)}
    for array in arrays.values():
        if np.isnan(array.shape[0]):
            array.compute_chunk_sizes()
    lengths = [len(array) for array in arrays.values()]
    if len(set(lengths)) > 1 or 0 in lengths:
        raise ValueError(
            "X, y and sample_weight must have the same number of rows, and at least "
            f"one. Got {lengths}."
        )
    sizes = {0: tuple(filter(None, arrays[0].chunks[0]))}
    return [
        arrays[i].rechunk(sizes) if i in arrays else t for i, t in enumerate(tables)
    ]


def has_rows(table: Table) -> bool:
    return not (table is None or np.isscalar(table))


def in_turn(X: Table, *others: Table) -> Iterator[list[Table]]:
    """Bring each chunk of the tables to the client, one after another."""
    for parts in zipped_parts(*aligned(X, *others)):
        first, *rest = computed(*parts)
        yield [with_columns_of(X, first), *rest]


def with_columns_of(X: Table, values: Array) -> Table:
    """`values` under the names of the Dask collection's columns, if it has any."""
    if not hasattr(X, "columns"):
        return values
    import pandas as pd

    return pd.DataFrame(values, columns=X.columns)


def distinct_labels(y: Any) -> Array:
    """The classes of a Dask array, which is not gathered."""
    import dask

    def of_chunk(y: Array) -> Array:
        check_classification_targets(y)
        return np.unique(y)

    parts = dask.compute(*map(dask.delayed(of_chunk), _parts_of(y)))
    return np.unique(np.concatenate(parts))


def zipped_parts(X: Any, *others: Any) -> Iterator[tuple[Any, ...]]:
    rest = (_parts_of(t) if has_rows(t) else repeat(t) for t in others)
    return zip(_parts_of(X), *rest, strict=False)


def _parts_of(array: Any) -> list[Any]:
    # Unfused, a chunk that X and y both come from is computed only once.
    return list(array.to_delayed(optimize_graph=False).flat)
