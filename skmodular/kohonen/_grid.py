"""The lattice of a Kohonen map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from .._data import Record, map_blocks
from .._utils import Array, counts_in, require_at_most

Shape = int | Sequence[int] | None

_MAX_SIDE = 10_000
_MAX_UNITS = 250_000
# The default size: this many units for each square root of the number of rows.
_UNITS_PER_ROOT = 5
_MAX_DEFAULT_SIDE = 30

# With room for rounding: the length of an edge, and the squared length of a diagonal.
_EDGE_LENGTH = 1.01
_SQUARED_DIAGONAL = 2.1
# A floor on the Gaussian, so that a unit far from all data still follows the nearest.
_LEAST_EXPONENT = -300
# Measuring n edges takes an n by n matrix. A large width keeps the blocks short.
_EDGE_WIDTH = 2**16


@dataclass(frozen=True)
class Grid(Record):
    """Units numbered row by row, each at distance one from its nearest neighbours."""

    n_rows: int
    n_columns: int
    is_hexagonal: bool
    is_toroidal: bool

    @classmethod
    def of(cls, shape: Shape, topology: str, is_toroidal: bool, n_samples: int) -> Self:
        """From a map's parameters. Without a `shape`, `n_samples` sets the size."""
        sides = counts_in(
            _default_shape(n_samples) if shape is None else shape, "shape"
        )
        if len(sides) not in (1, 2):
            raise ValueError(
                f"shape must be one or two positive integers. Got {shape}."
            )
        n_rows, n_columns = sides if len(sides) == 2 else (1, *sides)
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
        rows, columns = self._sites()
        return np.column_stack([columns, rows]) * self._pitch

    @property
    def extent(self) -> Array:
        _, row_height = self._pitch
        return np.array([self.n_columns, self.n_rows * row_height])

    def smooth(self, values: Array, radius: float) -> Array:
        """For each unit, the sum of all units' `values` under a Gaussian around it.

        The Gaussian is one along the rows times one along the columns, so the work does
        not grow with the square of the number of units.
        """
        rows, columns = self._sites()
        sites_per_row = 2 * self.n_columns if self.is_hexagonal else self.n_columns
        field = np.zeros((self.n_rows, sites_per_row, values.shape[1]))
        field[rows, columns] = values
        along = self._gaussian(sites_per_row, radius, axis=0)
        down = self._gaussian(self.n_rows, radius, axis=1)
        field = np.tensordot(down, along @ field, axes=1)
        return field[rows, columns]

    def are_adjacent(self, first: Array, second: Array) -> Array:
        """Whether units touch: six on a hexagonal grid, and otherwise eight."""
        positions = self.positions
        gaps = self._wrapped(positions[first] - positions[second], self.extent)
        return np.vecdot(gaps, gaps) < _SQUARED_DIAGONAL

    def edges(self) -> Array:
        """The pairs of units at distance one."""
        tree = KDTree(self.positions, boxsize=self.extent if self.is_toroidal else None)
        return tree.query_pairs(_EDGE_LENGTH, output_type="ndarray")

    def neighbor_distances(
        self, centers: Array, measure: Callable[[Array, Array], Array] | None = None
    ) -> Array:
        """Each centre's mean distance from those of its neighbours: the U-matrix."""
        edges = self.edges()
        if measure and len(edges):
            lengths = map_blocks(
                lambda pairs: measure(*centers[pairs.T]).diagonal(),
                edges,
                width=_EDGE_WIDTH,
            )
        else:
            first, second = edges.T
            lengths = np.linalg.norm(centers[first] - centers[second], axis=1)
        totals = np.bincount(edges.ravel(), lengths.repeat(2), len(self))
        n_neighbors = np.bincount(edges.ravel(), minlength=len(self))
        return totals / np.maximum(n_neighbors, 1)

    @property
    def _pitch(self) -> Array:
        """The spacing of the sites in x and in y."""
        return np.array([0.5, np.sqrt(0.75)] if self.is_hexagonal else [1.0, 1.0])

    def _sites(self) -> tuple[Array, Array]:
        """Places on a rectangular lattice; a hexagonal grid uses every other one."""
        rows, columns = np.divmod(np.arange(len(self)), self.n_columns)
        if self.is_hexagonal:
            columns = 2 * columns + rows % 2
        return rows, columns

    def _gaussian(self, n_sites: int, radius: float, axis: int) -> Array:
        places = np.arange(n_sites) * self._pitch[axis]
        gaps = self._wrapped(places - places[:, None], self.extent[axis])
        return np.exp(np.maximum(-0.5 * (gaps / radius) ** 2, _LEAST_EXPONENT))

    def _wrapped(self, gaps: Array, extent: Array) -> Array:
        gaps = np.abs(gaps)
        return np.minimum(gaps, extent - gaps) if self.is_toroidal else gaps


def _default_shape(n_samples: int) -> tuple[int, int]:
    """A square whose side is even, as a hexagonal torus needs."""
    n_units = _UNITS_PER_ROOT * np.sqrt(n_samples)
    side = int(np.clip(np.sqrt(n_units), 2, _MAX_DEFAULT_SIDE) // 2 * 2)
    return side, side
