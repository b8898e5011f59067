"""Maximum entropy clustering as an estimator."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

from scipy.spatial.distance import cdist
from scipy.special import entr
from sklearn.base import ClusterMixin

from .._base import Progress, Quantizer, fit_method, row_by_row, starting_centers
from .._data import (
    ColumnNeeds,
    Rows,
    distinct_rows,
    encode_rows,
    fit_encoder,
    map_blocks,
    to_mean_one,
)
from .._numerics import Spheres, nearest, softmax, squared_distances
from .._utils import (
    COUNT,
    N_JOBS,
    NON_NEGATIVE,
    POSITIVE,
    REPEATS,
    UNITS,
    Array,
    Constraints,
    Seed,
    Table,
    between,
    make_rng,
    settings_of,
)
from ._sizes import size_shares
from ._solver import Clustering, Settings, find_clusters

# Keeps the memberships finite when every row lies on its centre.
_LEAST_RADIUS = 1e-6


class MaxEntropyClusterer(ClusterMixin, Quantizer):
    """Maximum entropy clustering, with resampling to find clusters of unequal size.

    The entropy of a partition is highest when its clusters are of equal size.
    ``n_bootstrap=0`` gives the most compact such partition. By default, Rojas's
    algorithm 16.2.1 then labels the data, draws as many rows from each cluster and
    clusters those again, which moves the borders to where the data has gaps.

    The columns keep their relative scales, as in ``KMeans``. `transform` gives the
    distance to each centre.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    n_bootstrap : int, default=10
        The rounds of resampling. With 0, ``labels_`` are of equal size to within a row,
        or of equal total ``sample_weight`` as nearly as the rows allow.
    sizes : array-like of shape (n_clusters,), default=None
        The size of each cluster, in rows or in any proportional unit. It sets the
        number of clusters, and implies ``n_bootstrap=0``.
    size_min, size_max : float or array-like of shape (n_clusters,), default=None
        The least and the greatest size of a cluster: its number of rows or, given
        ``sample_weight``, its total weight. Either implies ``n_bootstrap=0``.
    init : array-like of shape (n_clusters, n_features), default=None
        Centres for one start, in place of the ``n_init`` random ones.
    n_init : int, default=10
        The number of starts.
    max_iter : int, default=300
        The most iterations of a maximum entropy clustering of the data.
    tol : float, default=1e-5
        Iterations stop when one gains less than this share of the inertia.
    n_jobs : int, default=None
        The processes that run the starts.
    random_state : int, RandomState or None, default=None
        Seeds the starts and the resampling.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row. It is what `predict` gives, except where
        equal rows had to be divided between clusters.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    encoded_centers_ : ndarray of shape (n_clusters, n_encoded)
    prices_ : ndarray of shape (n_clusters,)
        `predict` adds each cluster's price to the squared distance of
        ``encoder_.transform(X)`` from its encoded centre. Without sizes they are 0.
    cluster_shares_ : ndarray of shape (n_clusters,)
        Each cluster's share of the training rows.
    cluster_radii_ : ndarray of shape (n_clusters,)
        The root mean square distance of each cluster's rows from its centre.
    n_clusters_ : int
        The number of clusters; less than asked for if there are too few distinct rows.
    entropy_ : float
        The entropy of the shares in nats, which is at most ``log(n_clusters)``.
    inertia_ : float
        The weighted sum of squared distances from each row to its cluster's centre.
    n_iter_ : int
        The iterations, or rounds of resampling, of the best start.
    encoder_ : Encoder
        How the columns are read and scaled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    ARTClusterer : Clusters that a stream can add to, and novel rows.
    KohonenMap : Prototypes on a grid, for looking at a table.

    References
    ----------
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.2.2.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_blobs
    >>> from skmodular import MaxEntropyClusterer
    >>> X, _ = make_blobs([200, 40], centers=[(0, 0), (9, 0)], random_state=0)
    >>> plain = MaxEntropyClusterer(2, n_bootstrap=0, random_state=0).fit(X)
    >>> np.bincount(plain.labels_)
    array([120, 120])
    >>> np.sort(np.bincount(MaxEntropyClusterer(2, random_state=0).fit_predict(X)))
    array([ 40, 200])
    """

    _fits_chunks = False
    _parameter_constraints: Constraints = {
        "n_clusters": [UNITS],
        "n_bootstrap": [between(0, 1000)],
        "sizes": ["array-like", None],
        "size_min": [NON_NEGATIVE, "array-like", None],
        "size_max": [POSITIVE, "array-like", None],
        "init": ["array-like", None],
        "n_init": [REPEATS],
        "max_iter": [COUNT],
        "tol": [NON_NEGATIVE],
        "n_jobs": N_JOBS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_bootstrap: int = 10,
        sizes: Table = None,
        size_min: Table = None,
        size_max: Table = None,
        init: Table = None,
        n_init: int = 10,
        max_iter: int = 300,
        tol: float = 1e-5,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_bootstrap = n_bootstrap
        self.sizes = sizes
        self.size_min = size_min
        self.size_max = size_max
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_method
    def fit(self, X: Table, y: Table = None, sample_weight: Table = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None
            The mass of each row.

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            rng = make_rng(self.random_state)
            schema = self._training_schema(X, reset=True)
            given = self._read_rows(schema, X, None, sample_weight, reset=True)
            shares = size_shares(
                self.n_clusters, self.sizes, self.size_min, self.size_max, given.weight
            )
            index, mass, inverse = distinct_rows(given.X, given.y, given.weight, rng)
            distinct = replace(given.subset(index), weight=mass)
            needs = ColumnNeeds(
                "isotropic", gaps="fill", categories="distance", derives_inputs=False
            )
            self.encoder_ = fit_encoder(schema, distinct, needs)
            encoded = encode_rows(self.encoder_, given)
            rows = replace(encoded.subset(index), weight=to_mean_one(mass))
            settings = self._settings(shares)
            clustering = find_clusters(rows, encoded, inverse, settings, rng, progress)
            self._publish(clustering, encoded)
        return self

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Return the cluster in whose territory each row lies.

        That is the nearest centre, after a handicap for each cluster that gives the
        training rows their required sizes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._per_row(X, lambda X, centers: nearest(X, centers, self._prices))

    @row_by_row
    def transform(self, X: Table) -> Array:
        """Return the distance from each row to each centre.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
        """
        distances = self._per_row(X, cdist)
        distances *= self._spheres.frame.scale[0]
        return distances

    @row_by_row
    def memberships(self, X: Table) -> Array:
        """Return soft memberships, which sum to one and peak at `predict`.

        They are the distribution of highest entropy for the clusters' mean squared
        radius: a softmax of the negative squared distances.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
        """
        distances = self._per_row(X, squared_distances) + self._prices
        spheres = self._spheres
        radius = max(spheres.pooled_radius / spheres.frame.scale[0], _LEAST_RADIUS)
        return softmax(distances, -0.5 * self.n_features_in_ / radius**2)

    @property
    def entropy_(self) -> float:
        return float(entr(self.cluster_shares_).sum())

    @property
    def encoded_centers_(self) -> Array:
        return self.encoder_.scaling.apply(self._center_points / self.encoder_.geometry)

    @property
    def prices_(self) -> Array:
        return self._prices * (self._spheres.frame.scale[0] / self.encoder_.unit) ** 2

    def _settings(self, shares: Array) -> Settings:
        sizes = [self.sizes, self.size_min, self.size_max]
        has_sizes = any(size is not None for size in sizes)
        return settings_of(
            self,
            Settings,
            shares=shares,
            is_constrained=has_sizes or not self.n_bootstrap,
            centers=starting_centers(self.init, self.encoder_, shares.shape[1]),
        )

    def _publish(self, clustering: Clustering, encoded: Rows) -> None:
        """Set the fitted attributes, in the user's scale."""
        encoder = self.encoder_
        self.labels_ = clustering.labels
        self.n_iter_ = clustering.n_iter
        weight = to_mean_one(encoded.weight)
        _, shares, radii = Spheres.of(
            encoded.X, weight, clustering.centers, self.labels_
        )
        points = encoder.unscale(clustering.centers) * encoder.geometry
        spheres = Spheres(points, shares, radii * encoder.unit)
        self._publish_spheres(spheres)
        self._prices = clustering.prices * (encoder.unit / spheres.frame.scale[0]) ** 2
        radius = spheres.pooled_radius
        self.inertia_ = float(encoded.weight.sum()) * radius * radius

    def _per_row(self, X: Table, measure: Callable[[Array, Array], Array]) -> Array:
        X = self._read(X)
        frame = self._spheres.frame
        centers = frame.apply(self._center_points)
        return map_blocks(
            lambda X: measure(frame.apply(self._as_points(X)), centers),
            X,
            width=len(centers),
        )

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_
