"""The base of every estimator that predicts through a network of modules."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from .._data import (
    AllRows,
    ColumnNeeds,
    Domain,
    Given,
    Readable,
    Rows,
    Scaling,
    Schema,
    after_batch,
    drop_zero_weights,
    fit_domain,
    gather,
    mean_weight,
)
from .._engine import FEATURES, Graph
from .._utils import Array, Constraints, Seed, State, Table, make_rng
from ..modules import Network, Rescale
from .estimator import Estimator
from .explaining import gradients, is_differentiable
from .job import Job, RawJob, Result
from .learner import Learner
from .methods import fit_method, row_by_row
from .nonnegative import without_floor
from .preparing import Past, encoded
from .progress import Progress
from .stream import updated, updated_average, with_encoders_after_batch
from .stream_state import RunningAverage, SolverMemory, Stream, TargetBounds
from .warm_up import first_target_bounds, warm_up, within_target_bounds

# In a stream's running average, a model from `fit` counts as this many rows.
_ROWS_OF_A_FIT = 1000
# After `fit`, a stream's targets count in full within this many standard deviations.
_FITTED_REACH = 3


class NetworkEstimator(Estimator):
    """Reads the table, has its `Learner` fit it, and publishes the result."""

    standardize: bool
    random_state: Seed
    network_: Network
    domain_: Domain | None  # if the estimator is supervised
    _mean_weight: float
    _n_features_out: int
    _solver_memory: SolverMemory | None = None
    # Whether a stream's first batch is shuffled and split, as the rows of `fit` are.
    _fits_first_batch = True
    _has_fixed_units = False  # whether a stream trains only what follows its units
    _has_members = False
    _has_slopes = True
    _parameter_constraints: Constraints = {
        "standardize": ["boolean"],
        "random_state": ["random_state"],
    }

    @fit_method
    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        X_val: Table = None,
        y_val: Table = None,
        sample_weight_val: Table = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Any table: numbers in any scale, text, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets, or for a classifier one label per row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. In a table of counts, the number of such rows.
        groups : array-like of shape (n_samples,), default=None
            Labels such as the patient or specimen. A group is never divided between the
            training rows and the validation rows.
        X_val, y_val, sample_weight_val : array-like, default=None
            A validation set of your own, for early stopping and calibration. The model
            then trains on all of ``X``, and never on these rows.

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            past = self._past()
            reset = past is None
            schema = self._training_schema(X, reset)
            rows = self._read_rows(schema, X, y, sample_weight, reset, groups)
            validation = self._read_validation(schema, X_val, y_val, sample_weight_val)
            given = self._given(schema, rows, X=X, X_val=X_val, validation=validation)
            self._fit(self._next_learner(), given, progress, past)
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
        return self._evaluate(X, FEATURES)

    @available_if(is_differentiable)
    @row_by_row
    def predict_gradient(self, X: Table) -> Array:
        """Return the slope of each row's prediction along each column, unscaled.

        For a classifier, these are the slopes of the probabilities. Dates are in
        seconds. A category or a missing value has a slope of 0.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features) or (n_samples, n_outputs, n_features)
            With an axis of outputs or classes wherever the prediction has one.
        """
        cells = self._read(X)
        slopes = gradients(self._graph, cells)
        return slopes[:, 0] if self._y_is_flat else slopes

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
        graph = deepcopy(self.network_).to_graph()
        output = graph.roles[FEATURES] if features else graph.output
        steps = graph.upstream([output])
        weights = {s.owner: graph.weights.get(s.owner, {}) for s in steps}
        # A shared module whose owner is cut off passes to the first step that is left.
        heirs = {step.owner: step.name for step in reversed(steps)}
        heirs |= {step.owner: step.name for step in steps if step.owner == step.name}
        steps = [
            step._replace(owner=heirs[step.owner], frozen=step.frozen or frozen)
            for step in steps
        ]
        weights = {heirs[owner]: arrays for owner, arrays in weights.items()}
        return Network.from_graph(Graph(steps, output, weights))

    def _learner(self) -> Learner:
        """How to learn, from the parameters alone."""
        raise NotImplementedError

    def _next_learner(self) -> Learner:
        """The learner for this call of `fit`, which may go on from a fitted network."""
        return self._learner()

    def _past(self) -> Past | None:
        """What `fit` keeps, if it goes on from the fitted network."""
        return None

    def _column_needs(
        self, has_user_parts: bool = False, **options: Any
    ) -> ColumnNeeds:
        """The user's own parts may need their inputs uncentred."""
        unscaled = "none" if has_user_parts else "center"
        return ColumnNeeds("standard" if self.standardize else unscaled, **options)

    def _given(self, schema: Schema, rows: AllRows, **others: Any) -> Given:
        return Given(schema, rows, classes=self._class_labels, **others)

    def _read_validation(
        self, schema: Schema, X: Table, y: Table, sample_weight: Table
    ) -> Rows | None:
        if X is None and y is None and sample_weight is None:
            return None
        if X is None or y is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        if not self._learner().folds:
            raise ValueError(
                "These settings use no validation set, for instance because "
                "early_stopping is False. Leave out X_val and y_val."
            )
        rows = self._read_rows(schema, X, y, sample_weight, reset=False)
        return gather(rows, make_rng(self.random_state))

    def _fit(
        self,
        learner: Learner,
        given: Given,
        progress: Progress,
        past: Past | None = None,
    ) -> None:
        self._mean_weight = mean_weight(given.rows)
        # Only supervised models have a domain, and clusterers read their rows again.
        is_supervised = is_classifier(self) or is_regressor(self)
        if is_supervised and not (past or given.is_batch or self._known_schemas()):
            given = given.without_unweighted_levels()
        raw = learner.raw_job_for(given, make_rng(self.random_state), past)
        job = encoded(raw, learner.needs, past)
        result = learner.assessed(job, learner.solve(self._watched(job, progress)))
        self._publish(job, result)
        self._assure(learner, raw, job, result)

    def _assure(self, learner: Learner, raw: RawJob, job: Job, result: Result) -> None:
        """Publish what says how far the predictions can be trusted."""
        if raw.rows.y.shape[1]:
            self.domain_ = fit_domain(raw.encoder.schema, raw.rows)

    def _assure_batch(self, schema: Schema, rows: Rows) -> None:
        """Bring that up to date, after a later batch of a stream."""
        if rows.y.shape[1] and self.domain_:
            self.domain_ = self.domain_.after_batch(schema, rows)

    @property
    def _warms_up(self) -> bool:
        return get_tags(self).target_tags.required and not self._learner().is_textbook

    def _learn_batch(self, schema: Schema, rows: Rows, progress: Progress) -> None:
        """Start a network from a batch of raw rows, or teach it one more."""
        learner = self._learner()
        rows = drop_zero_weights(rows)
        if rows.y.shape[1] and not learner.is_textbook:
            self._learn_with_warm_up(learner, schema, rows, progress)
        elif self.__sklearn_is_fitted__():
            job, graph = self._later_batch(learner, schema, rows, progress)
            self._publish(job, updated(learner, job, graph, self._solver_memory))
        else:
            self._start_stream(learner, schema, rows, progress)

    def _learn_with_warm_up(
        self, learner: Learner, schema: Schema, rows: Rows, progress: Progress
    ) -> None:
        stream = self._stream_so_far(_ROWS_OF_A_FIT)
        must_start = self._has_other_kinds(schema)
        stream, schema, first_rows = warm_up(stream, schema, rows, must_start)
        rows = first_rows or rows
        if not rows.has_classes:
            bounds = self._target_bounds(stream, first_rows)
            rows, bounds = within_target_bounds(rows, bounds)
            stream = replace(stream, target_bounds=bounds)
        if first_rows:
            self._start_stream(learner, schema, rows, progress)
        else:
            job, graph = self._later_batch(learner, schema, rows, progress)
            average = stream.average or RunningAverage({}, age=stream.n_started)
            result, average = updated_average(
                learner, job, graph, self._solver_memory, average
            )
            self._publish(job, result)
            stream = replace(stream, average=average)
        self._stream = stream

    def _target_bounds(self, stream: Stream, first_rows: Rows | None) -> TargetBounds:
        if first_rows:
            return first_target_bounds(first_rows.y)
        if stream.target_bounds:
            return stream.target_bounds
        # A reach of zero is no bound, which suits a target that was never scaled.
        mean, scale = self._y_scaling or np.zeros((2, self.n_outputs_))
        return TargetBounds(mean, _FITTED_REACH * scale)

    def _start_stream(
        self, learner: Learner, schema: Schema, rows: Rows, progress: Progress
    ) -> None:
        columns = learner.needs.columns._replace(has_fixed_units=self._has_fixed_units)
        learner = replace(learner, needs=replace(learner.needs, columns=columns))
        if learner.is_textbook or not self._fits_first_batch:
            needs = replace(learner.needs, keeps_order=True)
            learner = replace(learner, needs=needs, folds=None)
        self._fit(learner, self._given(schema, rows, is_batch=True), progress)

    def _later_batch(
        self, learner: Learner, schema: Schema, rows: Rows, progress: Progress
    ) -> tuple[Job, Graph]:
        """The job for a batch, and the fitted graph, ready for its new levels."""
        encoder = after_batch(self.encoder_, schema, rows.X)
        self._assure_batch(schema, rows)
        graph = without_floor(self._graph)
        if encoder is not self.encoder_:
            graph = with_encoders_after_batch(graph, schema, rows.X)
        needs = replace(learner.needs, form=RawJob, keeps_order=True)
        job = replace(learner, needs=needs, folds=None).job_for(
            self._given(schema, rows, is_batch=True),
            make_rng(self.random_state),
            Past(encoder, mean_weight=self._mean_weight),
        )
        return self._watched(job, progress), graph

    def _watched(self, job: Job, progress: Progress) -> Job:
        return replace(job, progress=progress.describing(partial(self._snapshot, job)))

    def _publish(self, job: Job, result: Result) -> None:
        self.__dict__.update(result.history, **self._attributes(job, result.graph))

    def _attributes(self, job: Job, graph: Graph) -> State:
        """What `predict` and `transform` need to know of a solver's graph."""
        features = graph.evaluate(graph.roles[FEATURES], job.rows.X[:1])
        return {
            "encoder_": job.encoder,
            "network_": Network.from_graph(job.on_raw_columns(graph)),
            "_n_features_out": features.shape[1],
        }

    def _snapshot(self, job: Job, graph: Graph) -> State:
        """All that a callback needs to score a graph that is still in training."""
        return self._attributes(job, graph)

    def _outputs(self, cells: Array) -> Array:
        graph = self._graph
        return graph.evaluate(graph.output, cells)

    def _evaluate(self, X: Table, role: str | None = None) -> Array:
        """The values of the node that has a role, or else of the output."""
        cells = self._read(X)
        graph = self._graph
        node = graph.roles[role] if role else graph.output
        return self._values_of(graph, node, cells, X)

    def _values_of(self, graph: Graph, node: str, cells: Readable, X: Table) -> Array:
        """A node's values on a table `X`, whose `cells` these are."""
        return graph.evaluate(node, cells)

    @property
    def _graph(self) -> Graph:
        return self.network_.to_graph()

    @property
    def _y_scaling(self) -> Any:
        """For a regressor that ends in a Rescale, the `Scaling` of the target."""
        graph = without_floor(self._graph)
        is_rescaled = isinstance(graph[graph.output].module, Rescale)
        return Scaling(**graph.weights[graph.output]) if is_rescaled else None
