"""The lattice of a Kohonen map."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from .._data import map_blocks
from .._utils import Array, counts_in, require_at_most

_MAX_SIDE, _MAX_UNITS = 10_000, 250_000


@dataclass(frozen=True)
class Grid:
    """Units numbered row by row, each at distance one from its nearest neighbours."""

    n_rows: int
    n_columns: int
    is_hexagonal: bool
    is_toroidal: bool

    @classmethod
    def of(cls, shape: Any, topology: str, is_toroidal: bool, n_samples: int) -> Self:
        """From a map's parameters. Without a `shape`, `n_samples` sets the size."""
        side = int(np.clip(np.sqrt(5 * np.sqrt(n_samples)), 2, 30) // 2 * 2)
        sides = counts_in((side, side) if shape is None else shape, "shape")
        if len(sides) not in (1, 2):
            raise ValueError(
                f"shape must be one or two positive integers. Got {shape}."
            )
        n_rows, n_columns = (1, *sides)[-2:]
        require_at_most(max(sides), _MAX_SIDE, "A side of the map's shape")
        require_at_most(n_rows * n_columns, _MAX_UNITS, "The number of units in shape")
        is_hexagonal = topology == "hexagonal" and n_rows > 1
        if is_hexagonal and is_toroidal and n_rows % 2:
            raise ValueError(
                f"A hexagonal torus needs an even number of rows: {shape}."
            )
        return cls(n_rows, n_columns, is_hexagonal, bool(is_toroidal))

    def __len__(self) -> int:
        return self.n_rows * self.n_columns

    @property
    def positions(self) -> Array:
        """Each unit's (x, y). On a hexagonal grid, odd rows are shifted by a half."""
        return np.column_stack(self._sites()[::-1]) * self._pitch

    @property
    def extent(self) -> Array:
        return np.array([self.n_columns, self.n_rows * self._pitch[1]])

    def smooth(self, values: Array, radius: float) -> Array:
        """For each unit, the sum of all units' `values` under a Gaussian around it.

        The Gaussian is one along the rows times one along the columns, so the work does
        not grow with the square of the number of units.
        """
        rows, columns = self._sites()
        field = np.zeros(
            (self.n_rows, self.n_columns * (1 + self.is_hexagonal), values.shape[1])
        )
        field[rows, columns] = values
        along, down = (
            self._bell(field.shape[1 - axis], axis, radius) for axis in (0, 1)
        )
        field = np.tensordot(down, along @ field, axes=1)
        return field[rows, columns]

    def are_adjacent(self, first: Array, second: Array) -> Array:
        """Whether units touch: six on a hexagonal grid, and otherwise eight."""
        positions = self.positions
        gaps = self._wrapped(positions[first] - positions[second], self.extent)
        return np.vecdot(gaps, gaps) < 2.1

    def edges(self) -> Array:
        """The pairs of units at distance one."""
        tree = KDTree(self.positions, boxsize=self.extent if self.is_toroidal else None)
        return tree.query_pairs(1.01, output_type="ndarray")

    def neighbor_distances(
        self, centers: Array, measure: Callable[[Array, Array], Array] | None = None
    ) -> Array:
        """Each centre's mean distance from those of its neighbours: the U-matrix."""
        ends = self.edges()
        lengths = np.linalg.norm(centers[ends[:, 0]] - centers[ends[:, 1]], axis=1)
        if measure and len(ends):
            lengths = map_blocks(
                lambda pairs: measure(*centers[pairs.T]).diagonal(), ends, width=2**16
            )
        totals = np.bincount(ends.ravel(), lengths.repeat(2), len(self))
        return totals / np.maximum(np.bincount(ends.ravel(), minlength=len(self)), 1)

    @property
    def _pitch(self) -> Array:
        return np.array([0.5, np.sqrt(0.75)] if self.is_hexagonal else [1.0, 1.0])

    def _sites(self) -> tuple[Array, Array]:
        """Places on a rectangular lattice; a hexagonal grid uses every other one."""
        rows, columns = np.divmod(np.arange(len(self)), self.n_columns)
        return rows, 2 * columns + rows % 2 if self.is_hexagonal else columns

    def _bell(self, n_sites: int, axis: int, radius: float) -> Array:
        places = np.arange(n_sites) * self._pitch[axis]
        gaps = self._wrapped(places - places[:, None], self.extent[axis])
        # The floor leaves a unit far from all data with the nearest that there is.
        return np.exp(np.maximum(-0.5 * (gaps / radius) ** 2, -300))

    def _wrapped(self, gaps: Array, extent: Array) -> Array:
        gaps = np.abs(gaps)
        return np.minimum(gaps, extent - gaps) if self.is_toroidal else gaps
