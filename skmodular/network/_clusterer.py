"""A network of the user's own as a clusterer."""

from typing import Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._core.base import fit_method
from .._core.blocks import map_blocks
from .._core.chunks import AllRows
from .._core.clustering import Clusterer
from .._core.inputs import nameless, row_by_row
from .._core.moments import add_moments, spheres_from
from .._core.params import COUNT, Constraints
from .._core.progress import Progress
from .._core.rows import Rows
from .._core.scaling import Scaling
from .._core.types import Array, Seed, Table
from .._core.views import Readable
from ..modules._base import Cost, Module
from ..modules._builder import Builder
from ..modules._costs import are_probabilities
from ..modules._distance import Distance
from ..modules._lvq import QuantizationError
from ..modules._network import Network, to_graph
from ..modules._stream import can_stream
from ._modular import ModularNetwork


class ModularNetworkClusterer(Clusterer, ModularNetwork):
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
        Whether held-out rows decide when to stop. A short run on all rows follows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out.
    n_iter_no_change : int, default=None
        The epochs to wait for a better held-out cost. None means a third of them.
    shuffle : bool, default=True
        Whether to draw a new order of the rows for each epoch. With False,
        `partial_fit` takes them as they come.
    transform_node : str, default=None
        The node that `transform` gives. None means the last module's input.
    standardize : bool, default=True
        Whether to standardise the inputs. Fitted models within the network get the raw
        columns either way.
    random_state : int, RandomState or None, default=None
        Seeds the starting weights, the held-out rows and the batches.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row of `fit`, or of the last batch.
    n_clusters_ : int
        `fit` drops the columns that win no row.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster's rows, in the units of ``X``.
    cluster_shares_, cluster_radii_ : ndarray of shape (n_clusters,)
        Each cluster's share of the rows, and their root mean square distance from its
        centre.
    network_ : Network
        The trained modules with their ``weights``, and the scaling and costs around
        them.
    loss_curve_, validation_curve_ : list of float
        The mean cost in each epoch, and on the held-out rows after it.
    n_iter_ : int

    Examples
    --------
    >>> from skmodular import ModularNetworkClusterer
    >>> model = ModularNetworkClusterer(n_clusters=2, random_state=0)
    >>> sorted(model.fit([[0], [2], [10], [12]]).cluster_centers_.round(3).tolist())
    [[1.0], [11.0]]
    """

    _columns: Array  # those of the output that are clusters
    _parameter_constraints: Constraints = {
        **ModularNetwork._parameter_constraints,
        "n_clusters": [COUNT],
    }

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
    def fit(self, X: Table, y: Table = None, sample_weight: Table = None) -> Self:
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
            job = self._job(X, None, sample_weight, progress)
            self._publish(job, self._solve(job))
            given = self._read_all(X, None, sample_weight, reset=False)
            self._summarize(given, is_first=True)
            if not (is_used := self.cluster_shares_ > 0).all():
                self._columns = self._columns[is_used]
                self._summarize(given, is_first=True)
        return self

    @available_if(can_stream)
    @fit_method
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
            rows = self._read(X, y, sample_weight, is_first)
            self._take_batch(rows, is_first, progress)
            self._summarize(rows, is_first)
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
        return self._labels(self._checked(X))

    def _labels(self, X: Readable) -> Array:
        graph = to_graph(self.network_)
        best = np.argmax if self._highest_wins else np.argmin
        return map_blocks(
            lambda X: best(
                graph.evaluate(graph.output, X).take(self._columns, 1), axis=1
            ),
            X,
            width=graph.width,
        )

    def _default_network(self) -> Network:
        return Network([("distances", Distance())])

    def _default_cost(self, output: Module) -> Cost:
        return QuantizationError()

    def _n_outputs(self, rows: Rows) -> int:
        return self.n_clusters

    def _add_output(
        self, builder: Builder, node: str, y_scaling: Scaling | None
    ) -> str:
        graph = builder.graph
        before = graph.trainable_owners(graph.upstream(graph.origin(node).inputs))
        if before and all(isinstance(s.module, QuantizationError) for s in graph.costs):
            raise ValueError(
                f"Node {before[0]!r} could bring the quantisation error to zero by "
                "sending every row to one place. Freeze it, or add a cost that needs "
                "the rows kept apart, such as a reconstruction of 'X'."
            )
        self._columns = np.arange(builder.values[node].shape[1])
        self._highest_wins = are_probabilities(builder.values[node])
        return node

    def _summarize(self, rows: AllRows, is_first: bool) -> None:
        if is_first:
            self._frame = tuple(rows.scaling(lambda rows: rows.X).open_ended())
            self._moments = np.zeros((len(self._columns), 3, self.n_features_in_))
        moments, labels = rows.total(nameless(self)._labelled_moments)
        self._moments, self.labels_ = self._moments + moments, np.concatenate(labels)
        spheres = spheres_from(self._moments, Scaling(*self._frame))
        self.cluster_centers_, self.cluster_shares_, self.cluster_radii_ = spheres

    def _labelled_moments(self, rows: Rows) -> tuple[Array, list[Array]]:
        labels, scaled = self._labels(rows.X), rows.scaled(Scaling(*self._frame))
        moments = add_moments(
            self._moments[:0], len(self._columns), scaled.X, rows.weight, labels
        )
        return moments, [labels]
