"""Dask arrays, whose chunks stay on the workers. Dask is imported once one is seen."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat, starmap
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets

from .blocks import Sums, add_up
from .rows import Chance, Rows, sample_size
from .scaling import Scaling, column_mass
from .threads import serially
from .types import Array, Rng, Table
from .views import Readable
from .weights import as_weights, require_weight

_PARTS_PER_SUM = 8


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
    for parts in _zipped_parts(*aligned(X, *others)):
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


def _zipped_parts(X: Any, *others: Any) -> Iterator[tuple[Any, ...]]:
    rest = (_parts_of(t) if has_rows(t) else repeat(t) for t in others)
    return zip(_parts_of(X), *rest, strict=False)


def _parts_of(array: Any) -> list[Any]:
    # Unfused, a chunk that X and y both come from is computed only once.
    return list(array.to_delayed(optimize_graph=False).flat)


@dataclass(frozen=True)
class Chunks:
    """Rows on the workers, with the methods of `Rows` that need no copy of them.

    Each part computes to `Rows`, which may be empty, and is then left out of all sums.
    """

    parts: list[Any]
    n_rows: int
    width: int  # of X and y together

    @classmethod
    def of(
        cls,
        read: Callable[[Table, Table], Rows],
        X: Any,
        y: Any,
        sample_weight: Any,
        width: int,
    ) -> Self:
        """From aligned arrays. `read` checks one chunk of `X` and `y`."""
        from dask import delayed

        def part(X: Table, y: Table, sample_weight: Table) -> Rows:
            try:
                rows = read(X, y)
            except ValueError as error:
                error.add_note("This is in one chunk, where rows count from 0 again.")
                raise
            return replace(rows, weight=as_weights(sample_weight, len(rows)))

        parts = starmap(delayed(part), _zipped_parts(X, y, sample_weight))
        return cls(list(parts), len(X), width)

    def __len__(self) -> int:
        return self.n_rows

    @cached_property
    def _census(self) -> Sums:
        mass, n_weighty = self.total(lambda rows: (rows.class_mass, rows.n_weighty))
        require_weight(n_weighty)
        return mass, n_weighty

    @property
    def class_mass(self) -> Array:
        return self._census[0]

    @property
    def n_weighty(self) -> int:
        return self._census[1]

    def reweighed(self, factors: Array) -> Self:
        """As for `Rows`, and then scaled to a mean weight of one."""
        factors = factors * self.n_weighty / (factors @ self.class_mass)
        changed = self.map(partial(Rows.reweighed, factors=factors))
        return replace(changed, n_rows=self.n_weighty)

    def map(self, change: Callable[[Rows], Rows]) -> Self:
        return replace(self, parts=self._each(change))

    def total(self, statistics: Callable[..., Sums], *per_part: Any) -> Sums:
        """Add up the statistics of each part's `Rows`, on the workers and in order."""
        from dask import delayed

        sums = self._each(statistics, *per_part)
        while len(sums) > 1:
            groups = gen_batches(len(sums), _PARTS_PER_SUM)
            sums = [delayed(_add_up_some)(sums[group]) for group in groups]
        return sums[0].compute()

    def sum(self, statistics: Callable[..., Sums], width: int = 1) -> Sums:
        return self.total(lambda rows: rows.sum(statistics, width))

    def scaling(self, values: Callable[[Rows], Readable]) -> Scaling:
        def measured(rows: Rows) -> Sums:
            table = values(rows)
            return [Scaling.of(table, rows.weight)], [column_mass(table, rows.weight)]

        return Scaling.pooled(*self.map(Rows.weighty).total(measured))

    def tempered(self) -> Self:
        return self.map(partial(Rows.tempered, n_rows=self.n_rows))

    def gathered(self, rng: Rng) -> Rows:
        """A bounded sample from all chunks, which for few rows is all of them."""
        chance = Chance.of(self.class_mass, self.n_weighty, sample_size(self.width))
        # The generator is left where it was, as it would be in memory.
        (parts,) = self.total(
            lambda rows, seed: ([rows.drawn(chance, np.random.default_rng(seed))],),
            deepcopy(rng).integers(2**63, size=len(self.parts)),
        )
        X, y, weight = map(
            np.concatenate, zip(*((p.X, p.y, p.weight) for p in parts), strict=True)
        )
        return replace(parts[0], X=X, y=y, weight=weight)

    def _each(self, function: Callable[..., Any], *per_part: Any) -> list[Any]:
        from dask import delayed

        def unless_empty(rows: Rows | None, *arguments: Any) -> Any:
            return serially(function, rows, *arguments) if rows else None

        return list(map(delayed(unless_empty), self.parts, *per_part))


# Every row of a fit, wherever they are.
AllRows = Rows | Chunks


def _add_up_some(parts: list[Sums | None]) -> Sums | None:
    return add_up(filter(None, parts)) if any(parts) else None
