"""Training rows that stay on the workers of a Dask cluster."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import starmap
from typing import Any, Self

from sklearn.utils import gen_batches

from .._utils import Array, Table, run_serially
from .blocks import Sums, add_up
from .dask import aligned_parts
from .rows import Rows
from .targets import read_groups
from .weights import as_weights, require_weight

_PARTS_PER_SUM = 8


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
        cls, read: Callable[[Table, Table], Rows], tables: list[Table], width: int
    ) -> Self:
        """From X, y, the weights and the groups. `read` checks one chunk of X and y."""
        from dask import delayed

        def part(X: Table, y: Table, sample_weight: Table, groups: Table) -> Rows:
            try:
                rows = read(X, y)
            except ValueError as error:
                error.add_note("This is in one chunk, where rows count from 0 again.")
                raise
            weight = as_weights(sample_weight, len(rows))
            return replace(rows, weight=weight, subjects=read_groups(groups, len(rows)))

        parts, n_rows = aligned_parts(*tables)
        return cls(list(starmap(delayed(part), parts)), n_rows, width)

    def __len__(self) -> int:
        return self.n_rows

    @cached_property
    def _census(self) -> Sums:
        mass, n_weighted = self.total(lambda rows: (rows.class_mass, rows.n_weighted))
        require_weight(n_weighted)
        return mass, n_weighted

    @property
    def class_mass(self) -> Array:
        return self._census[0]

    @property
    def n_weighted(self) -> int:
        return self._census[1]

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

    def _each(self, function: Callable[..., Any], *per_part: Any) -> list[Any]:
        from dask import delayed

        def unless_empty(rows: Rows | None, *arguments: Any) -> Any:
            return run_serially(function, rows, *arguments) if rows else None

        return list(map(delayed(unless_empty), self.parts, *per_part))


# Every row of a fit, wherever they are.
AllRows = Rows | Chunks


def _add_up_some(parts: list[Sums | None]) -> Sums | None:
    return add_up(filter(None, parts)) if any(parts) else None
