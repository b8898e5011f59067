"""The shell of every estimator that predicts through a network of modules."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array

from .._core.base import Estimator, fit_method, make_rng
from .._core.chunks import AllRows
from .._core.dask_arrays import computed
from .._core.inputs import row_by_row
from .._core.params import Constraints
from .._core.progress import Progress
from .._core.rows import Rows, mean_weight
from .._core.scaling import Scaling
from .._core.types import Array, Rng, Seed, Table
from .._core.weights import check_weights, count_observations, relative
from ._graph import Graph
from ._job import PREDICTION, SCALED_INPUT, Job, RawJob
from ._network import Network, from_graph, to_graph


class NetworkEstimator(Estimator):
    """Checks and scales the data, has `_solve` build a graph, and predicts with it."""

    standardize: bool
    random_state: Seed
    network_: Network
    _transform_node: str
    # Whether `_solve` takes raw rows, and puts the scaling in its graph itself.
    _scales_in_graph = False
    _parameter_constraints: Constraints = {
        "standardize": ["boolean"],
        "random_state": ["random_state"],
    }

    @fit_method
    def fit(self, X: Table, y: Table, sample_weight: Table = None) -> Self:
        """Fit the network.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The inputs, in any units.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets, or for a classifier one label per row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. Whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            job = self._job(X, y, sample_weight, progress, self._continues())
            self._publish(job, self._solve(job))
        return self

    @row_by_row
    def transform(self, X: Table) -> Array:
        """Return the features that the network has learned; see the class for which.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
        """
        return self._evaluate(X, self._transform_node)

    def to_module(self, *, frozen: bool = False, features: bool = False) -> Network:
        """Return the fitted network as a module of a larger one.

        The module reads the same raw columns as the estimator. It carries a copy of the
        weights as a parameter, so they survive ``clone`` and pickle.

        Parameters
        ----------
        frozen : bool, default=False
            Whether the larger network must leave the weights alone.
        features : bool, default=False
            Whether the module ends at what `transform` gives, rather than at the
            predictions or, for a classifier, the probabilities.

        Returns
        -------
        Network
        """
        self._require_fitted()
        graph = to_graph(deepcopy(self.network_))
        output = self._transform_node if features else graph.output
        steps = graph.upstream([output])
        weights = {s.owner: graph.weights.get(s.owner, {}) for s in steps}
        # A shared module whose owner is cut off passes to the first step that is left.
        heirs = {step.owner: step.name for step in reversed(steps)}
        heirs |= {step.owner: step.name for step in steps if step.owner == step.name}
        steps = [
            s._replace(owner=heirs[s.owner], frozen=s.frozen or frozen) for s in steps
        ]
        return from_graph(
            Graph(steps, output, {heirs[k]: w for k, w in weights.items()})
        )

    def _solve(self, job: Job) -> Graph:
        """Train on the scaled rows, and return the graph that predicts from them."""
        raise NotImplementedError

    def _measure_target(self, rows: AllRows) -> Scaling | None:
        return None

    def _continues(self) -> bool:
        """Whether `fit` goes on from the fitted network."""
        return False

    def _job(
        self,
        X: Table,
        y: Table,
        sample_weight: Table,
        progress: Progress,
        continues: bool = False,
    ) -> Job:
        rng = make_rng(self.random_state)
        given = self._read_all(X, y, sample_weight, reset=not continues)
        local = given.gathered(rng)
        rows = local.merged(rng)
        self._total_weight = float(rows.weight.sum())
        self._mean_weight = mean_weight(given)
        n_observations = count_observations(local.weight, rows.weight)
        repeats, factors = n_observations / len(rows), self._factors(rows.class_mass)
        rows = rows.reweighed(factors)
        rows, larger = replace(rows, weight=relative(rows.weight) * repeats), None
        if local.n_weighty < given.n_weighty:
            larger = given.reweighed(factors)
        return self._job_on(rows, rng, progress, continues, larger=larger)

    def _job_on(
        self,
        rows: Rows,
        rng: Rng,
        progress: Progress,
        continues: bool,
        is_batch: bool = False,
        larger: AllRows | None = None,
    ) -> Job:
        if continues and not self._scales_in_graph:
            x_scaling, y_scaling = self._scalings()
        else:
            x_scaling = Scaling.identity(rows.X.shape[1])
            y_scaling = self._measure_target(larger or rows)
            if not self._scales_in_graph:
                x_scaling = self._measure_inputs(larger or rows)
            if is_batch:
                x_scaling = x_scaling.open_ended()
                y_scaling = y_scaling and y_scaling.open_ended()
        details = x_scaling, y_scaling, rng, progress, self._feature_names
        if self._scales_in_graph:
            return RawJob(rows, *details, larger)
        scaled = partial(Rows.scaled, x_scaling=x_scaling, y_scaling=y_scaling)
        return Job(scaled(rows), *details, larger and larger.map(scaled))

    def _factors(self, class_mass: Array) -> Array:
        """What each class's weights are multiplied by."""
        return np.ones(len(class_mass))

    def _has_supplied_parts(self) -> bool:
        """Whether the user's own parts see the data, and may need it uncentred."""
        return False

    def _measure_inputs(self, rows: AllRows) -> Scaling:
        if self._has_supplied_parts() and not self.standardize:
            return Scaling.identity(self.n_features_in_)
        mean, scale = rows.scaling(lambda rows: rows.X)
        # Centring changes no distance or slope, and spares single precision.
        return Scaling(mean, scale if self.standardize else np.ones_like(scale))

    def _scalings(self) -> tuple[Scaling, Scaling | None]:
        """The fitted scalings of the inputs and the targets."""
        weights = self._weights
        y_scaling = Scaling(**weights[PREDICTION]) if PREDICTION in weights else None
        return Scaling(**weights[SCALED_INPUT]), y_scaling

    def _publish(self, job: Job, graph: Graph) -> None:
        self.network_ = job.network(graph)
        features = graph.evaluate(self._transform_node, job.rows.X[:1])
        self._n_features_out = features.shape[1]

    def _evaluate(self, X: Table, node: str | None = None) -> Array:
        X = self._checked(X)
        graph = to_graph(self.network_)
        return graph.evaluate(node or graph.output, X)

    @property
    def _weights(self) -> dict[str, dict[str, Array]]:
        return self.network_.weights or {}


class NetworkRegressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):
    """A network whose output is one or more real targets."""

    @row_by_row
    def predict(self, X: Table) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Shaped as ``y`` was in `fit`.
        """
        return self._like_y(self._evaluate(X))

    def score(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """Return the coefficient of determination, averaged over the outputs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        float
        """
        from sklearn.metrics import r2_score  # slow to import

        y, predicted, weight = computed(y, self.predict(X), sample_weight)
        return float(r2_score(y, predicted, sample_weight=weight))

    def _like_y(self, values: Array) -> Array:
        """Drop the axis of outputs, which is the second, if ``y`` had none."""
        return values[:, 0] if self._y_is_flat else values

    def _read(self, X: Table, y: Table, sample_weight: Table, reset: bool) -> Rows:
        X, y = self._validated(X, reset, y=y, multi_output=True)
        try:
            y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        except ValueError as error:
            raise ValueError(
                f"y must hold finite numbers ({error}). For labels, use a classifier."
            ) from None
        columns = y.reshape(len(y), -1)
        if reset:
            self._y_is_flat, self.n_outputs_ = y.ndim == 1, columns.shape[1]
        elif columns.shape[1] != self.n_outputs_:
            raise ValueError(
                f"y has {columns.shape[1]} columns, but the model was fitted on "
                f"{self.n_outputs_}. Pass the same targets, or fit a new model."
            )
        return Rows(X, columns, check_weights(sample_weight, len(X)))

    def _measure_target(self, rows: AllRows) -> Scaling:
        if self._has_supplied_parts() and not self.standardize:
            return Scaling.identity(self.n_outputs_)
        return rows.scaling(lambda rows: rows.y)

    @property
    def _y_scaling(self) -> Scaling:
        return Scaling(**self._weights[PREDICTION])
