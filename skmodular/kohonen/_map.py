"""Kohonen's self-organising map."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import Tags, check_scalar

from .._base import (
    Progress,
    Quantizer,
    fit_method,
    partial_fit_method,
    row_by_row,
    starting_centers,
    warm_up,
)
from .._data import (
    AllRows,
    Encoder,
    Rows,
    Schema,
    Sums,
    after_batch,
    derived,
    drop_zero_weights,
    gather,
    map_blocks,
    mean_weight,
    merge_duplicates,
    to_mean_one,
    whole,
    with_gaps_filled,
)
from .._numerics import (
    Spheres,
    above_zero,
    cell_sums,
    distances_to_own,
    link_prototypes,
    masked_cell_sums,
)
from .._utils import (
    COUNT,
    N_JOBS,
    POSITIVE,
    Array,
    Constraints,
    Rng,
    Seed,
    Table,
    make_rng,
    one_of,
)
from ._grid import Grid, Shape
from ._metrics import METRICS, Cosine
from ._space import Space, column_factors, fit_map_encoder
from ._training import (
    ROWS_TO_NARROW,
    principal_start,
    radius_schedule,
    train_map,
    train_on_batch,
)

# Narrower fits the rows more closely, but lets the map fold.
_FINAL_RADIUS = 0.65
# After `fit`, a stream goes on as if each unit had seen at least this many rows.
_SETTLED_ROWS_PER_UNIT = 10 * ROWS_TO_NARROW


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
    metric : {"euclidean", "manhattan", "cosine", "tanimoto"}, default="euclidean"
        The distance between a row and a unit. "cosine" compares directions, whatever
        the rows' sizes. "tanimoto" is for bits and counts, which it leaves unscaled.
    feature_weights : array-like or dict, default=None
        Each column's weight in the distance. In a dictionary, a key is a column or a
        tuple of columns that share the weight, and the columns left out have 1.
    init : "pca", "random" or array-like of shape (n_units, n_features), default="pca"
        The starting prototypes: on the plane of the principal components, on random
        rows, or your own.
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
    encoded_centers_ : ndarray of shape (n_units, n_encoded)
    column_factors_ : ndarray of shape (n_encoded,)
        The metric compares ``encoder_.transform(X) * column_factors_`` with those.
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
    encoder_ : Encoder
        How the columns are read and scaled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    CounterpropagationClassifier : A map whose units predict classes.
    CounterpropagationRegressor : A map whose units predict numbers.
    ARTClusterer : Clusters that a stream can add to, and novel rows.

    References
    ----------
    * T. Kohonen (2001). *Self-Organizing Maps*, third edition.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import KohonenMap
    >>> X = load_iris().data
    >>> som = KohonenMap((6, 8), topology="hexagonal", random_state=0).fit(X)
    >>> som.umatrix_.shape, som.quantization_error(X) < 0.6
    ((6, 8), True)
    """

    grid_: Grid
    labels_: Array
    _centers: Array
    _warms_up = True
    _parameter_constraints: Constraints = {
        "shape": [COUNT, tuple, list, None],
        "topology": [one_of("rectangular", "hexagonal")],
        "toroidal": ["boolean"],
        "metric": [one_of(*METRICS)],
        "feature_weights": ["array-like", dict, None],
        "init": [one_of("pca", "random"), "array-like"],
        "max_iter": [COUNT],
        "final_radius": [POSITIVE, None],
        "standardize": ["boolean"],
        "n_jobs": N_JOBS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        shape: Shape = None,
        *,
        topology: str = "rectangular",
        toroidal: bool = False,
        metric: str = "euclidean",
        feature_weights: Table = None,
        init: Table = "pca",
        max_iter: int = 50,
        final_radius: float | None = None,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.shape = shape
        self.topology = topology
        self.toroidal = toroidal
        self.metric = metric
        self.feature_weights = feature_weights
        self.init = init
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
            schema = self._training_schema(X, reset=True)
            given = self._read_rows(schema, X, None, sample_weight, reset=True)
            local = gather(given, rng)
            rows = merge_duplicates(local, rng)
            rows = replace(rows, weight=to_mean_one(rows.weight))
            has_every_row = local.n_weighted == given.n_weighted
            table = rows if has_every_row else given
            self._start(schema, rows, table, mean_weight(given), rng, is_batch=False)
            grid = self.grid_
            radii = radius_schedule(grid, self._last_radius, self.max_iter)
            with progress.stage("epoch", self.max_iter) as epochs:
                self._centers, self.n_iter_ = train_map(
                    rows, table, self._space, grid, self._centers, radii, rng, epochs
                )
            self._n_seen = max(len(given), _SETTLED_ROWS_PER_UNIT * len(grid))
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
            Unless `fit` came before, the map keeps the first 1,000 rows until it has
            learned its scaling and its start from them.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight):
            is_first = not self.__sklearn_is_fitted__()
            schema = self._batch_schema(X)
            given = self._read_rows(schema, X, None, sample_weight, reset=is_first)
            stream = self._stream_so_far(0 if is_first else self._n_seen)
            must_start = self._has_other_kinds(schema)
            self._stream, schema, anew = warm_up(stream, schema, given, must_start)
            n_new = len(given)
            given = anew or given
            rng = make_rng(self.random_state)
            rows = given.subset(rng.permutation(len(given)))
            if anew:
                weighted = drop_zero_weights(rows)
                self._start(
                    schema, weighted, given, mean_weight(given), rng, is_batch=True
                )
                self._n_seen = 0
                self.n_iter_ = 1
            else:
                self.encoder_ = after_batch(self.encoder_, schema, given.X)
            rows = replace(rows, weight=rows.weight / self._mean_weight)
            self._centers = train_on_batch(
                self._space.rows(rows),
                self._centers,
                self.grid_,
                self._last_radius,
                self._n_seen,
                self._space.metric,
            )
            self._n_seen += len(rows)
            self._summarize(given)
            self.labels_ = self.labels_[-n_new:]
        return self

    def fit_predict(
        self, X: Table, y: Table = None, sample_weight: Table = None
    ) -> Array:
        """Train the map, and return each row's winning unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Table) -> Array:
        """Return each row's winning unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._per_row(
            X, lambda X, centers: self._space.metric.nearest(X, centers)
        )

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

    def impute(self, X: Table) -> Table:
        """Return a copy of the table, with its gaps filled from each row's winner.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        DataFrame or ndarray of shape (n_samples, n_features)
        """
        cells = whole(self._read(X), "impute")
        winners = self.predict(X)
        if isinstance(self._space.metric, Cosine):
            centers = self._scaled_to_rows(cells, winners)
        else:
            centers = self.cluster_centers_[winners]
        return with_gaps_filled(X, self.encoder_.schema, cells, centers)

    def segments(self, n_clusters: int | None = None) -> Array:
        """Join the units into a few connected groups, by Ward's criterion.

        Parameters
        ----------
        n_clusters : int, default=None
            The number of segments. None chooses it.

        Returns
        -------
        ndarray of shape (n_units,)
            Each unit's segment. ``segments()[predict(X)]`` gives those of some rows.
        """
        self._require_fitted()
        if n_clusters is not None:
            n_units = len(self.grid_)
            check_scalar(n_clusters, "n_clusters", Integral, min_val=1, max_val=n_units)
        edges = self.grid_.edges()
        return link_prototypes(self._centers, self._hits, n_clusters, edges)

    def segment_profiles(self, n_clusters: int | None = None) -> Table:
        """Return each of the `segments` as a row of a data frame, in your own columns.

        Parameters
        ----------
        n_clusters : int, default=None

        Returns
        -------
        DataFrame of shape (n_clusters, 1 + n_features)
            The segment's share of the training rows, and then their mean in each
            column, or their commonest level.
        """
        labels = self.segments(n_clusters)
        encoder = self.encoder_
        cells = encoder.collapse(self._segment_means(labels))
        frame = nw.from_native(encoder.schema.to_frame(cells))
        shares = nw.new_series(
            "share of rows",
            np.bincount(labels, self.cluster_shares_),
            backend=frame.implementation,
        )
        profiles = frame.with_columns(shares).select(shares.name, *frame.columns)
        return profiles.to_native()

    def quantization_error(self, X: Table) -> float:
        """Return the rows' mean distance from their winners, on the scaled columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        float
        """

        def least_distance(X: Array, centers: Array) -> Array:
            return self._distances(X, centers).min(axis=1)

        return float(self._per_row(X, least_distance).mean())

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
            return np.argpartition(self._distances(X, centers), second)[:, [0, second]]

        winners, runners_up = np.asarray(self._per_row(X, two_nearest)).T
        return float(1 - self.grid_.are_adjacent(winners, runners_up).mean())

    @property
    def positions_(self) -> Array:
        return self.grid_.positions

    @property
    def encoded_centers_(self) -> Array:
        return self._centers

    @property
    def column_factors_(self) -> Array:
        return self._factors

    @property
    def umatrix_(self) -> Array:
        measure = self._space.metric.distances
        distances = self._unit * self.grid_.neighbor_distances(self._centers, measure)
        return distances.reshape(self.shape_)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def _last_radius(self) -> float:
        return self.final_radius or _FINAL_RADIUS

    @property
    def _space(self) -> Space:
        return Space(self.encoder_, self._factors, METRICS[self._metric_name])

    def _start(
        self,
        schema: Schema,
        rows: Rows,
        table: AllRows,
        mean_weight: float,
        rng: Rng,
        is_batch: bool,
    ) -> None:
        """Fix the grid, the encoder and the starting centres."""
        grid = Grid.of(self.shape, self.topology, self.toroidal, len(table))
        metric = METRICS[self.metric]
        encoder = fit_map_encoder(
            schema, rows, table, metric, self.standardize, is_batch
        )
        self._place(grid, encoder, mean_weight)
        self._centers = self._first_centers(rows, rng)

    def _first_centers(self, rows: Rows, rng: Rng) -> Array:
        space = self._space
        n_units = len(self.grid_)
        if not isinstance(self.init, str):
            centers = starting_centers(self.init, self.encoder_, n_units)
            assert centers is not None  # as init is not
            return space.of_encoded(centers)
        if self.init == "random":
            drawn = rng.integers(len(rows), size=n_units)
            return np.nan_to_num(space.encode(rows.X[drawn]))
        return principal_start(rows, space, self.grid_)

    def _place(self, grid: Grid, encoder: Encoder, mean_weight: float) -> None:
        """Fix the grid and the space, and set the units' running totals to zero."""
        metric = METRICS[self.metric]
        self.grid_ = grid
        self.shape_ = (grid.n_rows, grid.n_columns)
        self.encoder_ = encoder
        self._metric_name = self.metric
        self._factors = column_factors(self.feature_weights, encoder, metric)
        self._unit = 1.0 if self.standardize or metric.has_origin else encoder.unit
        self._mean_weight = mean_weight
        self._hits = np.zeros(len(grid))
        self._scatter = np.zeros(len(grid))
        # By unit and column, the sum of the cells and the weight of those present.
        self._sums = np.zeros((2, len(grid), encoder.width))

    @classmethod
    def _of_centers(
        cls, grid: Grid, encoder: Encoder, centers: Array, hits: Array, scatter: Array
    ) -> Self:
        """Another estimator's map. `scatter` is on the encoded columns."""
        shape = (grid.n_rows, grid.n_columns)
        topology = "hexagonal" if grid.is_hexagonal else "rectangular"
        som = cls(shape, topology=topology, toroidal=grid.is_toroidal)
        som._place(grid, encoder, mean_weight=1.0)
        som._centers = centers
        som._hits = hits
        som._scatter = scatter
        sums, mass = som._sums
        sums[:] = hits[:, None] * encoder.unscale(centers) / encoder.unit
        mass[:] = hits[:, None]
        som._n_seen = _SETTLED_ROWS_PER_UNIT * len(grid)
        som.n_features_in_ = encoder.schema.n_columns
        if encoder.schema.names:
            som.feature_names_in_ = np.array(encoder.schema.names, object)
        som._publish_units()
        return som

    def _summarize(self, given: AllRows) -> None:
        """Label the rows, and add them to their units' running totals."""
        space = self._space
        centers = self._centers
        encoder = self.encoder_
        points = space.unscale(centers) / encoder.unit

        def statistics(rows: Rows) -> Sums:
            labels = space.metric.nearest(space.rows(rows).X, centers)
            X = derived(
                lambda X: encoder.expand(X) / encoder.unit, rows.X, width=encoder.width
            )
            weighted = derived(lambda X: X * encoder.geometry, X, width=encoder.width)
            squares = distances_to_own(weighted, points * encoder.geometry, labels)
            return (
                np.bincount(labels, rows.weight, len(centers)),
                np.bincount(labels, rows.weight * squares, len(centers)),
                np.array(masked_cell_sums(X, rows.weight, labels, len(centers))),
                [labels],
            )

        hits, scatter, sums, labels = given.total(statistics)
        self.labels_ = np.concatenate(labels)
        self._hits = self._hits + hits / self._mean_weight
        self._scatter = self._scatter + scatter / self._mean_weight
        self._sums = self._sums + sums / self._mean_weight
        self._publish_units()

    def _publish_units(self) -> None:
        points = self._space.unscale(self._centers) * self.encoder_.geometry
        mean_squares = self._scatter / np.where(self._hits, self._hits, 1)
        radii = self.encoder_.unit * np.sqrt(mean_squares)
        self._publish_spheres(Spheres(points, self._hits / self._hits.sum(), radii))

    def _segment_means(self, labels: Array) -> Array:
        """Each segment's mean in each expanded column, or NaN if it has no value."""
        unit_sums, unit_mass = self._sums
        n_segments = labels.max() + 1
        ones = np.ones(len(labels))
        sums, _ = cell_sums(unit_sums, ones, labels, n_segments)
        mass, _ = cell_sums(unit_mass, ones, labels, n_segments)
        means = np.where(mass > 0, sums / np.where(mass > 0, mass, 1), np.nan)
        return means * self.encoder_.unit

    def _scaled_to_rows(self, cells: Array, winners: Array) -> Array:
        """The winners' directions, each scaled to fit its row by least squares."""
        encoded = np.nan_to_num(self.encoder_.encode(cells))
        directions = self._centers[winners] / self._factors
        squares = np.vecdot(directions * (encoded != 0), directions)
        sizes = np.vecdot(encoded, directions) / above_zero(squares)
        return self.encoder_.decode(directions * sizes[:, None])

    def _distances(self, X: Array, centers: Array) -> Array:
        return self._unit * self._space.metric.distances(X, centers)

    @row_by_row
    def _per_row(self, X: Table, measure: Callable[[Array, Array], Array]) -> Array:
        X = self._read(X)
        space = self._space
        return map_blocks(
            lambda X: measure(space.encode(X), self._centers),
            X,
            width=len(self._centers),
        )

    def _as_points(self, X: Array) -> Array:
        expanded = self.encoder_.expand(X)
        is_gap = np.isnan(expanded)
        if is_gap.any():
            space = self._space
            winners = space.metric.nearest(space.encode(X), self._centers)
            expanded = np.where(is_gap, space.unscale(self._centers[winners]), expanded)
        return expanded * self.encoder_.geometry

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.metric == "tanimoto"
        return tags
