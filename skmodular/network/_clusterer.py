"""A network of the user's own as a clusterer."""

from copy import copy
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils.metaestimators import available_if

from .._base import (
    Job,
    Learner,
    Progress,
    Quantizer,
    RawJob,
    can_stream,
    fit_method,
    partial_fit_method,
    row_by_row,
)
from .._data import (
    AllRows,
    Readable,
    Rows,
    Scaling,
    Sums,
    derived,
    first_rows,
    fit_scaling,
    map_blocks,
)
from .._engine import Cost, Graph
from .._numerics import add_moments, spheres_from
from .._utils import UNITS, Array, Constraints, Seed, State, Table, settings_of
from ..modules import Network
from ._base import USER_NETWORK, GraphEstimator
from ._designs import Parts, clustering_design

# For a callback, the clusters are summarised from this many rows.
_SNAPSHOT_ROWS = 5000
_N_MOMENTS = 3  # the total weight, the sum, and the sum of squares


class ModularNetworkClusterer(ClusterMixin, Quantizer, GraphEstimator):
    """A clusterer that trains any network of modules without a target.

    Each row goes to the column where the network's output is least or, if the output
    is probabilities, highest. `transform` gives the output of one node.

    Parameters
    ----------
    network : Network, default=None
        The modules. None means one ``Distance()``, which makes this k-means.
    n_clusters : int, default=8
        The width of a module that does not give its own.
    cost : Cost, default=None
        A cost on the network's output. None means ``QuantizationError()``, unless the
        network holds costs that train all its parts.
    solver : {"adam", "sgd", "gd", "lbfgs"}, default="adam"
        "sgd" and "gd" are Bottou and Gallinari's stochastic and full-batch gradient.
        Adam works in single precision, and the others in double.
    learning_rate : float, default=0.01
        The step size; L-BFGS finds its own.
    anneal : bool, default=True
        Whether the step size falls to zero over the second half of the last run.
    batch_size : int, default=256
        The most rows in a step of "adam" or "sgd".
    max_iter : int, default=None
        The most epochs. None sizes them to the data.
    alpha : float, default=1.0
        The weight decay of matrix products, against the sum of the rows' costs.
    early_stopping : bool, default=False
        Whether validation rows decide when to stop. A short run on all rows follows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out.
    n_iter_no_change : int, default=None
        The epochs to wait for a better validation cost. None means a third of them.
    shuffle : bool, default=True
        Whether to draw a new order of the rows for each epoch. With False,
        `partial_fit` takes them as they come.
    transform_node : str, default=None
        The node that `transform` gives. None means the last module's input.
    standardize : bool, default=True
        Whether to standardise the inputs. Fitted models within the network get the raw
        columns either way.
    random_state : int, RandomState or None, default=None
        Seeds the starting weights, the validation rows and the batches.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row of `fit`, or of the last batch.
    n_clusters_ : int
        `fit` drops the columns that win no row.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster's rows, in the scale of ``X``.
    cluster_shares_, cluster_radii_ : ndarray of shape (n_clusters,)
        Each cluster's share of the rows, and their root mean square distance from its
        centre.
    output_columns_ : ndarray of shape (n_clusters,)
        The column of the network's output that each cluster stands for.
    network_ : Network
        The trained modules with their ``weights``, and the scaling and costs around
        them.
    loss_curve_, validation_curve_ : list of float
        The mean cost in each epoch, and on the validation rows after it.
    n_iter_ : int
    encoder_ : Encoder
        How the columns are read and scaled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    KohonenMap : Prototypes on a grid, for looking at a table.
    MaxEntropyClusterer : Clusters of equal or limited size.

    References
    ----------
    * L. Bottou and P. Gallinari (1990). A framework for the cooperation of learning
      algorithms. *NIPS 3*.

    Examples
    --------
    >>> from skmodular import ModularNetworkClusterer
    >>> model = ModularNetworkClusterer(n_clusters=2, random_state=0)
    >>> sorted(model.fit([[0], [2], [10], [12]]).cluster_centers_.round(3).tolist())
    [[1.0], [11.0]]
    """

    _columns: Array  # those of the output that are clusters
    # Each cluster's running sums, of rows standardised by this mean and scale.
    _moments: Array
    _moments_mean: Array
    _moments_scale: Array
    _has_slopes = False
    _parameter_constraints: Constraints = {**USER_NETWORK, "n_clusters": [UNITS]}

    def __init__(
        self,
        network: Network | None = None,
        *,
        n_clusters: int = 8,
        cost: Cost | None = None,
        solver: str = "adam",
        learning_rate: float = 0.01,
        anneal: bool = True,
        batch_size: int = 256,
        max_iter: int | None = None,
        alpha: float = 1.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.15,
        n_iter_no_change: int | None = None,
        shuffle: bool = True,
        transform_node: str | None = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.network = network
        self.n_clusters = n_clusters
        self.cost = cost
        self.solver = solver
        self.learning_rate = learning_rate
        self.anneal = anneal
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.alpha = alpha
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.transform_node = transform_node
        self.standardize = standardize
        self.random_state = random_state

    @fit_method
    def fit(  # type: ignore[override]
        self, X: Table, y: Table = None, sample_weight: Table = None
    ) -> Self:
        """Train the network, and label the rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            schema = self._training_schema(X, reset=True)
            rows = self._read_rows(schema, X, None, sample_weight, reset=True)
            self._fit(self._learner(), self._given(schema, rows), progress)
            self._start_summary(rows)
            is_used = self.cluster_shares_ > 0
            if not is_used.all():
                self._start_summary(rows, self._columns[is_used])
        return self

    @available_if(can_stream)
    @partial_fit_method
    def partial_fit(
        self, X: Table, y: Table = None, sample_weight: Table = None
    ) -> Self:
        """Train for one epoch on a batch, at a constant learning rate.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The first batch, unless `fit` came before, fixes the scaling.
        y : ignored
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            is_first = not self.__sklearn_is_fitted__()
            schema = self._batch_schema(X)
            rows = self._read_rows(schema, X, None, sample_weight, reset=is_first)
            self._learn_batch(schema, rows, progress)
            if is_first:
                self._start_summary(rows)
            else:
                self._add_to_summary(rows)
        return self

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Return each row's cluster.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._read(X)
        return _labels(self._graph, self._columns, X)

    @property
    def output_columns_(self) -> Array:
        return self._columns

    def _learner(self) -> Learner:
        columns = self._column_needs(
            has_user_parts=True,
            is_linear=self.network is not None,
            gaps="fill",
            categories="distance",
            derives_inputs=False,
        )
        parts = settings_of(self, Parts)
        design = partial(clustering_design, parts=parts, n_clusters=self.n_clusters)
        return self._graph_learner(columns, design)

    def _snapshot(self, job: Job, graph: Graph) -> State:
        rows = first_rows(job.rows, _SNAPSHOT_ROWS)
        if not isinstance(job, RawJob):
            rows = rows.with_inputs(job.encoder.decode)
        model = copy(self)
        model.__dict__.update(self._attributes(job, graph))
        model._start_summary(rows)
        return model.__dict__

    def _start_summary(self, rows: AllRows, columns: Array | None = None) -> None:
        """Describe the clusters by these rows alone. None means all output columns."""
        encoder = self.encoder_
        if columns is None:
            any_row = encoder.decode(np.zeros((1, encoder.width)))
            columns = np.arange(self._outputs(any_row).shape[1])
        self._columns = columns

        def expanded(part: Rows) -> Readable:
            return derived(encoder.expand, part.X, width=encoder.width)

        scaling = fit_scaling(rows, expanded).open_ended()
        self._moments_mean = scaling.mean
        self._moments_scale = scaling.scale
        self._moments = np.zeros((len(columns), _N_MOMENTS, len(scaling.mean)))
        self._add_to_summary(rows)

    def _add_to_summary(self, rows: AllRows) -> None:
        # Dask sends `statistics` to its workers, so it must not refer to `self`.
        graph = self._graph
        columns = self._columns
        encoder = self.encoder_
        scaling = Scaling(self._moments_mean, self._moments_scale)
        empty = self._moments[:0]

        def standardized(X: Array) -> Array:
            return scaling.apply(encoder.expand(X))

        def statistics(part: Rows) -> Sums:
            labels = _labels(graph, columns, part.X)
            X = derived(standardized, part.X, width=encoder.width)
            return add_moments(empty, len(columns), X, part.weight, labels), [labels]

        moments, labels = rows.total(statistics)
        self._moments = self._moments + moments
        self.labels_ = np.concatenate(labels)
        self._publish_spheres(spheres_from(self._moments, scaling, encoder.geometry))


def _labels(graph: Graph, columns: Array, X: Readable) -> Array:
    """Each row's best of the output's `columns`."""
    best = np.argmax if "memberships" in graph.roles else np.argmin

    def of_block(X: Array) -> Array:
        outputs = graph.evaluate(graph.output, X)
        return best(outputs.take(columns, axis=1), axis=1)

    return map_blocks(of_block, X, width=graph.width)
