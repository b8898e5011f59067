"""Training rows that stay on the workers of a Dask cluster."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import starmap
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from .blocks import Sums, add_up
from .dask_arrays import zipped_parts
from .rows import Chance, Rows, sample_size
from .scaling import Scaling, column_mass
from .threads import serially
from .types import Array, Rng, Table
from .views import Readable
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

        parts = starmap(delayed(part), zipped_parts(X, y, sample_weight))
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
