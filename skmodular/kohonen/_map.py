"""Kohonen's self-organising map."""

from collections.abc import Callable
from dataclasses import astuple, replace
from typing import Any, Self

import numpy as np

from .._base import Progress, Quantizer, fit_method, partial_fit_method, row_by_row
from .._data import (
    AllRows,
    Encoding,
    Rows,
    Schema,
    Sums,
    after_batch,
    drop_zero_weights,
    encode_rows,
    fit_encoder,
    gather,
    map_blocks,
    mean_weight,
    merge_duplicates,
    to_mean_one,
)
from .._numerics import Spheres, fill_from_nearest, masked_distances, nearest
from .._utils import (
    COUNT,
    N_JOBS,
    POSITIVE,
    Array,
    Constraints,
    Seed,
    Table,
    make_rng,
    one_of,
)
from ._grid import Grid
from ._training import (
    ROWS_TO_NARROW,
    principal_start,
    radius_schedule,
    train_map,
    train_on_batch,
)

# Narrower fits the rows more closely, but lets the map fold.
_FINAL_RADIUS = 0.65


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
        The prototypes, in the scale of ``X``.
    grid_ : Grid
        The lattice, with its ``positions``, ``edges()`` and ``is_hexagonal``.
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
            rng, schema = (
                make_rng(self.random_state),
                self._training_schema(X, reset=True),
            )
            given = self._read_rows(schema, X, None, sample_weight, reset=True)
            local = gather(given, rng)
            rows = merge_duplicates(local, rng)
            rows = replace(rows, weight=to_mean_one(rows.weight))
            table = rows if local.n_weighted == given.n_weighted else given
            self._start(schema, rows, table, mean_weight(given), is_batch=False)
            radii = radius_schedule(
                self.grid_, self.final_radius or _FINAL_RADIUS, self.max_iter
            )
            with progress.stage("epoch", self.max_iter) as epochs:
                self._centers, self.n_iter_ = train_map(
                    rows, table, self.encoder_, self.grid_, radii, rng, epochs
                )
            self._n_seen = max(len(given), 10 * ROWS_TO_NARROW * len(self._centers))
            self._summarize(given)
        return self

    @partial_fit_method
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
            schema = self._batch_schema(X)
            given = self._read_rows(schema, X, None, sample_weight, is_first)
            rows = given.subset(make_rng(self.random_state).permutation(len(given)))
            if is_first:
                weighted = drop_zero_weights(rows)
                self._start(schema, weighted, given, mean_weight(given), is_batch=True)
                self._centers = principal_start(rows, self.encoder_, self.grid_)
                self._n_seen, self.n_iter_ = 0, 1
            else:
                self.encoder_ = after_batch(self.encoder_, schema, given.X)
            rows = replace(rows, weight=rows.weight / self._mean_weight)
            self._centers = train_on_batch(
                encode_rows(self.encoder_, rows),
                self._centers,
                self.grid_,
                self.final_radius or _FINAL_RADIUS,
                self._n_seen,
            )
            self._n_seen += len(rows)
            self._summarize(given)
        return self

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
        return float(1 - self.grid_.are_adjacent(*pairs.T).mean())

    @property
    def positions_(self) -> Array:
        return self.grid_.positions

    @property
    def umatrix_(self) -> Array:
        distances = self._unit * self.grid_.neighbor_distances(self._centers)
        return distances.reshape(self.shape_)

    @property
    def grid_(self) -> Grid:
        return Grid(*self._lattice)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _start(
        self,
        schema: Schema,
        rows: Rows,
        table: AllRows,
        mean_weight: float,
        is_batch: bool,
    ) -> None:
        """Fix the grid and the encoder."""
        grid = Grid.of(self.shape, self.topology, self.toroidal, len(table))
        self.shape_, self._lattice = (grid.n_rows, grid.n_columns), astuple(grid)
        scaling = "standard" if self.standardize else "isotropic"
        encoding = Encoding(scaling, gaps="keep", categories="distance")
        self.encoder_ = fit_encoder(schema, rows, encoding, table, is_batch)
        self._unit = 1.0 if self.standardize else self.encoder_.unit
        self._hits, self._scatter = np.zeros((2, len(grid)))
        self._mean_weight = mean_weight

    def _summarize(self, given: AllRows) -> None:
        encoder, centers, unit = self.encoder_, self._centers, self.encoder_.unit
        points = encoder.unscale(centers) * encoder.geometry

        def statistics(rows: Rows) -> Sums:
            labels = nearest(encode_rows(encoder, rows).X, centers)

            def squared_distances(X: Array, labels: Array) -> Array:
                offsets = (encoder.expand(X) * encoder.geometry - points[labels]) / unit
                n_present = np.maximum((~np.isnan(offsets)).sum(axis=1), 1)
                return np.nansum(offsets**2, axis=1) * encoder.width / n_present

            squares = map_blocks(squared_distances, rows.X, labels, width=encoder.width)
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
        self._publish_spheres(Spheres(points, self._hits / self._hits.sum(), radii))

    def _distances(self, X: Array, centers: Array) -> Array:
        return self._unit * np.sqrt(masked_distances(X, centers))

    @row_by_row
    def _per_row(self, X: Table, measure: Callable[[Array, Array], Array]) -> Array:
        X, encoder = self._read(X), self.encoder_
        return map_blocks(
            lambda X: measure(encoder.encode(X), self._centers),
            X,
            width=len(self._centers),
        )

    def _as_points(self, X: Array) -> Array:
        encoder, expanded = self.encoder_, self.encoder_.expand(X)
        if (is_gap := np.isnan(expanded)).any():
            filled = encoder.unscale(
                fill_from_nearest(encoder.encode(X), self._centers)
            )
            expanded = np.where(is_gap, filled, expanded)
        return expanded * encoder.geometry
