"""Kohonen's self-organising map."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from .._core.base import fit_method, make_rng
from .._core.blocks import Sums, map_blocks
from .._core.chunks import AllRows
from .._core.clustering import Quantizer, Spheres
from .._core.inputs import row_by_row
from .._core.params import COUNT, N_JOBS, POSITIVE, Constraints, counts_in, one_of
from .._core.progress import Progress
from .._core.prototypes import completed, distances_to_own, masked_distances, nearest
from .._core.rows import Rows, mean_weight, sample_size
from .._core.scaling import Scaling
from .._core.types import Array, Rng, Seed, Table
from .._core.weights import relative
from ._grid import Grid
from ._self_organization import move_centers, principal_start

_START_ROWS, _STREAM_STEP = 1000, 100
_ORDERING_ROWS, _FULL_EPOCHS = 100_000, 5

# In a stream, the radius nears its end by a factor of e in this many rows per unit.
_ROWS_TO_NARROW = 5


class KohonenMap(Quantizer):
    """A self-organising map: prototypes on a grid, neighbours there being alike.

    `fit` trains in batches from the principal components, while the neighbourhood
    narrows. Missing cells are left out of every distance and mean. `predict` gives each
    row's winning unit, numbered row by row; some units may win nothing. `transform`
    gives the distance to each unit, on the scaled columns.

    Parameters
    ----------
    shape : int or tuple (rows, columns), default=None
        An integer makes a chain. None makes a square of about five times the square
        root of the number of distinct rows, up to 30 by 30.
    topology : {"rectangular", "hexagonal"}, default="rectangular"
    toroidal : bool, default=False
        Whether opposite edges meet. A hexagonal torus needs an even number of rows.
    max_iter : int, default=50
        The epochs of `fit`.
    final_radius : float, default=None
        The standard deviation of the neighbourhood at the end, in steps of the grid.
        Less fits the rows more closely, and more keeps the map smoother. None means
        0.65, or 0.05 as the layer of a counterpropagation network.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows.
    random_state : int, RandomState or None, default=None
        Seeds the sample that the start is taken from, and the order within a batch.

    Attributes
    ----------
    shape_ : tuple (rows, columns)
    cluster_centers_ : ndarray of shape (n_units, n_features)
        The prototypes, in the units of ``X``.
    positions_ : ndarray of shape (n_units, 2)
        Each unit's (x, y) on the grid. ``positions_[predict(X)]`` places the rows.
    umatrix_ : ndarray of shape ``shape_``
        Each prototype's mean distance from its neighbours', on the scaled columns.
    labels_ : ndarray of shape (n_samples,)
        The winners of the rows of `fit`, or of the last batch.
    cluster_shares_, cluster_radii_ : ndarray of shape (n_units,)
        Each unit's share of the rows, and their root mean square distance from it.
    n_iter_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import KohonenMap
    >>> X = load_iris().data
    >>> som = KohonenMap((6, 8), topology="hexagonal", random_state=0).fit(X)
    >>> som.umatrix_.shape, som.quantization_error(X) < 0.6
    ((6, 8), True)
    """

    _centers: Array
    _allows_nan = _fits_chunks = True
    _parameter_constraints: Constraints = {
        "shape": [COUNT, tuple, list, None],
        "topology": [one_of("rectangular", "hexagonal")],
        "toroidal": ["boolean"],
        "max_iter": [COUNT],
        "final_radius": [POSITIVE, None],
        "standardize": ["boolean"],
        "n_jobs": N_JOBS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        shape: Any = None,
        *,
        topology: str = "rectangular",
        toroidal: bool = False,
        max_iter: int = 50,
        final_radius: float | None = None,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.toroidal = toroidal
        self.max_iter = max_iter
        self.final_radius = final_radius
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_method
    def fit(self, X: Table, y: Table = None, sample_weight: Table = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            May hold NaN.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            rng = make_rng(self.random_state)
            given = self._read_all(X, None, sample_weight, reset=True)
            self._mean_weight = mean_weight(given)
            local = given.gathered(rng)
            rows = local.merged(rng)
            rows = replace(rows, weight=relative(rows.weight))
            table = rows if local.n_weighty == given.n_weighty else given
            self._start(rows, table, is_batch=False)
            self._run_epochs(rows, table, rng, progress)
            self._n_seen = max(len(given), 10 * _ROWS_TO_NARROW * len(self._grid))
            self._summarize(given)
        return self

    @fit_method
    def partial_fit(
        self, X: Table, y: Table = None, sample_weight: Table = None
    ) -> Self:
        """Train on a batch. The neighbourhood goes on narrowing from where it was.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The first batch, unless `fit` came before, fixes the scaling and the start.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight):
            is_first = not self.__sklearn_is_fitted__()
            given = self._read(X, None, sample_weight, reset=is_first)
            order = make_rng(self.random_state).permutation(len(given))
            if is_first:
                self._start(given.subset(order), given, is_batch=True)
                self._mean_weight = mean_weight(given)
                self._n_seen, self.n_iter_ = 0, 1
            rows, grid = given.scaled(self._scaling), self._grid
            rows = replace(rows, weight=rows.weight / self._mean_weight)
            for step in gen_batches(len(rows), _STREAM_STEP):
                age, batch = self._n_seen / len(grid), rows[order[step]]
                widening = self._first_radius - self._last_radius
                radius = self._last_radius + widening * np.exp(-age / _ROWS_TO_NARROW)
                self._centers = move_centers(
                    batch, self._centers, grid, radius, 1 + age / 5
                )
                self._n_seen += len(batch)
            self._summarize(given)
        return self

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Return each row's winning unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._per_row(X, nearest)

    @row_by_row
    def transform(self, X: Table) -> Array:
        """Return the distance from each row to each unit, on the scaled columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_units)
        """
        return self._per_row(X, self._distances)

    def quantization_error(self, X: Table) -> float:
        """Return the rows' mean distance from their winners, on the scaled columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float
        """
        gaps = self._per_row(X, lambda *pair: self._distances(*pair).min(axis=1))
        return float(gaps.mean())

    def topographic_error(self, X: Table) -> float:
        """Return the share of the rows whose two nearest units do not touch.

        A unit touches eight others on a rectangular grid, and six on a hexagonal one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float
        """

        def two_nearest(X: Array, centers: Array) -> Array:
            second = min(1, len(centers) - 1)
            return np.argpartition(masked_distances(X, centers), second)[:, [0, second]]

        pairs = np.asarray(self._per_row(X, two_nearest))
        return float(1 - self._grid.are_adjacent(*pairs.T).mean())

    @property
    def positions_(self) -> Array:
        return self._grid.positions

    @property
    def umatrix_(self) -> Array:
        distances = self._unit * self._grid.neighbor_distances(self._centers)
        return distances.reshape(self.shape_)

    @property
    def _grid(self) -> Grid:
        return Grid(*self._lattice)

    @property
    def _scaling(self) -> Scaling:
        return Scaling(self._mean, self._scale)

    @property
    def _last_radius(self) -> float:
        return self.final_radius or 0.65

    @property
    def _first_radius(self) -> float:
        return max(max(self.shape_) / 7, self._last_radius, 1)

    def _start(self, rows: Rows, table: AllRows, is_batch: bool) -> None:
        """Fix the grid and the scaling by `table`; start from its shuffled `rows`."""
        side = int(np.clip(np.sqrt(5 * np.sqrt(len(table))), 2, 30) // 2 * 2)
        shape = counts_in((side, side) if self.shape is None else self.shape, "shape")
        if len(shape) not in (1, 2):
            raise ValueError(
                f"shape must be one or two positive integers. Got {self.shape}."
            )
        self.shape_ = (1, shape[0]) if len(shape) == 1 else (shape[0], shape[1])
        self._lattice = (
            *self.shape_,
            self.topology == "hexagonal" and self.shape_[0] > 1,
            bool(self.toroidal),
        )
        if all(self._lattice) and self.shape_[0] % 2:
            raise ValueError(
                f"A hexagonal torus needs an even number of rows: {self.shape}."
            )
        scaling = table.scaling(lambda rows: rows.X)
        if not self.standardize:
            scaling = scaling.isotropic()
        self._mean, self._scale = scaling.open_ended() if is_batch else scaling
        self._unit = 1.0 if self.standardize else self._scale[0]
        sample = rows.weighty().first(_START_ROWS).scaled(self._scaling)
        self._centers = principal_start(sample.X[:], sample.weight, self._grid)
        self._hits, self._scatter = np.zeros((2, len(self._centers)))

    def _run_epochs(
        self, rows: Rows, table: AllRows, rng: Rng, progress: Progress
    ) -> None:
        """A sample of `rows` orders the map, and the last epochs take `table`."""
        scaling = self._scaling

        def in_single_precision(rows: Rows) -> Rows:
            return rows.with_inputs(lambda X: scaling.apply(X).astype(np.float32))

        size = sample_size(self.n_features_in_, _ORDERING_ROWS)
        ordering = in_single_precision(rows.sample(size, rng))[:]
        table = table.map(in_single_precision) if len(table) > size else ordering
        # A map that ends on the winner alone needs more of its epochs near there.
        steepness = 2 if self._last_radius > 0.3 else 2.5
        widths = np.linspace(0, 1, self.max_iter)[::-1] ** steepness
        radii = self._last_radius + (self._first_radius - self._last_radius) * widths
        with progress.stage("epoch", self.max_iter) as epochs:
            for epoch in epochs:
                seen = ordering if epoch < self.max_iter - _FULL_EPOCHS else table
                self._centers = move_centers(
                    seen, self._centers, self._grid, radii[epoch], 0
                )
                self.n_iter_ = epoch + 1

    def _summarize(self, given: AllRows) -> None:
        scaling, centers = self._scaling, self._centers
        unit = scaling.scale.max() or 1.0
        stretch = scaling.scale / unit

        def statistics(rows: Rows) -> Sums:
            scaled = rows.scaled(scaling)
            labels = nearest(scaled.X, centers)
            stretched = scaled.with_inputs(lambda X: X * stretch).X
            squares = distances_to_own(stretched, centers * stretch, labels)
            return (
                np.bincount(labels, rows.weight, len(centers)),
                np.bincount(labels, rows.weight * squares, len(centers)),
                [labels],
            )

        hits, scatter, labels = given.total(statistics)
        self.labels_ = np.concatenate(labels)
        self._hits = self._hits + hits / self._mean_weight
        self._scatter = self._scatter + scatter / self._mean_weight
        radii = unit * np.sqrt(self._scatter / np.where(self._hits, self._hits, 1))
        centers = self._scaling.undo(self._centers)
        self._publish_spheres(Spheres(centers, self._hits / self._hits.sum(), radii))

    def _distances(self, X: Array, centers: Array) -> Array:
        return self._unit * np.sqrt(masked_distances(X, centers))

    @row_by_row
    def _per_row(self, X: Table, measure: Callable[[Array, Array], Array]) -> Array:
        X, scaling = self._checked(X), self._scaling
        return map_blocks(
            lambda X: measure(scaling.apply(X), self._centers),
            X,
            width=len(self._centers),
        )

    def _as_points(self, X: Array) -> Array:
        filled = self._scaling.undo(completed(self._scaling.apply(X), self._centers))
        return np.where(np.isnan(X), filled, X)
