"""The base of every estimator that predicts through a network of modules."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._data import (
    AllRows,
    ColumnNeeds,
    Rows,
    Scaling,
    Schema,
    fit_encoder,
    gather,
    mean_weight,
    weigh_classes,
)
from .._engine import FEATURES, Graph
from .._utils import Array, Constraints, Seed, State, Table, make_rng
from ..modules import Network, Rescale
from .calibration import power_and_offsets, with_calibration
from .estimator import Estimator
from .explaining import gradients, is_differentiable
from .job import Job, Result, on_raw_columns
from .methods import fit_method, row_by_row
from .preparing import encoded_job, raw_job, with_splits, with_validation_set
from .progress import Progress


class Needs(NamedTuple):
    """How a solver wants its rows. For the last two, see `Job`."""

    encoding: ColumnNeeds
    validation_fraction: float = 0.0
    raw_inputs: bool = False
    raw_target: bool = False


class NetworkEstimator(Estimator):
    """Takes the steps of a fit: read, split, encode, solve, calibrate and publish."""

    standardize: bool
    random_state: Seed
    network_: Network
    # Whether a stream's first batch is merged and split, as the rows of `fit` are.
    _fits_first_batch = True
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
            The weight of each row. A whole number is the same as repeating the row.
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
            reset = not self._continues()
            schema = self._training_schema(X, reset)
            given = self._read_rows(schema, X, y, sample_weight, reset, groups)
            validation = self._read_validation(schema, X_val, y_val, sample_weight_val)
            self._fit(schema, given, progress, validation, continues=not reset)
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
        return slopes[:, 0] if getattr(self, "_y_is_flat", False) else slopes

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
            s._replace(owner=heirs[s.owner], frozen=s.frozen or frozen) for s in steps
        ]
        return Network.from_graph(
            Graph(steps, output, {heirs[k]: w for k, w in weights.items()})
        )

    def _needs(self) -> Needs:
        raise NotImplementedError

    def _solve(self, job: Job) -> Result:
        """Hand the job and the settings to the family's solver."""
        raise NotImplementedError

    def _update(self, job: Job, graph: Graph, history: State) -> Result:
        """As `_solve`, to teach the fitted graph a later batch of raw rows.

        `history` is that of the batch's previous piece, if there was one.
        """
        raise NotImplementedError

    @property
    def _is_textbook(self) -> bool:
        """Whether the settings ask for the plain algorithm and its own outputs."""
        return False

    @property
    def _shares_folds(self) -> bool:
        """Whether one solve gives a validated graph for each split."""
        return False

    def _calibrate(self, job: Job, result: Result) -> Graph:
        """The result's graph, with probabilities that hold on the validation rows."""
        if not self._calibrates(job):
            return result.graph
        return with_calibration(result.graph, *self._power_and_offsets(job, result))

    def _calibrates(self, job: Job) -> bool:
        is_later_batch = job.is_batch and not job.splits
        return (
            job.rows.has_classes
            and bool(self._needs().validation_fraction)
            and not is_later_batch
        )

    def _power_and_offsets(self, job: Job, result: Result) -> tuple[float, Array]:
        validated = result.validated or [
            self._solve(job.on(s)).graph for s in job.splits
        ]
        return power_and_offsets(job, result.graph, validated, result.graph.output)

    def _continues(self) -> bool:
        """Whether `fit` goes on from the fitted network."""
        return False

    def _class_factors(self, class_mass: Array) -> Array:
        """What each class's weights are multiplied by."""
        return np.ones(len(class_mass))

    def _fit_target_scaling(
        self, rows: AllRows, encoding: ColumnNeeds
    ) -> Scaling | None:
        return None

    def _encoding(self, has_user_parts: bool = False, **options: Any) -> ColumnNeeds:
        """The user's own parts may need their inputs uncentred."""
        unscaled = "none" if has_user_parts else "center"
        return ColumnNeeds("standard" if self.standardize else unscaled, **options)

    def _read_validation(
        self, schema: Schema, X: Table, y: Table, sample_weight: Table
    ) -> Rows | None:
        if X is None and y is None and sample_weight is None:
            return None
        if X is None or y is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        if not self._needs().validation_fraction:
            raise ValueError(
                "These settings use no validation set, for instance because "
                "early_stopping is False. Leave out X_val and y_val."
            )
        rows = self._read_rows(schema, X, y, sample_weight, reset=False)
        return gather(rows, make_rng(self.random_state))

    def _fit(
        self,
        schema: Schema,
        given: AllRows,
        progress: Progress,
        validation: Rows | None = None,
        continues: bool = False,
        is_batch: bool = False,
    ) -> None:
        encoder = self.encoder_ if continues else None
        self._mean_weight, factors = (
            mean_weight(given),
            self._class_factors(given.class_mass),
        )
        job = raw_job(
            schema,
            given,
            self._needs().encoding,
            factors,
            make_rng(self.random_state),
            encoder,
            is_batch,
        )
        job = (
            with_validation_set(job, validation, factors)
            if validation
            else self._split(job, given)
        )
        self._run(self._encoded(job, continues), progress)

    def _split(self, job: Job, given: AllRows) -> Job:
        return with_splits(job, self._needs().validation_fraction)

    def _start_stream(self, schema: Schema, rows: Rows, progress: Progress) -> None:
        if self._fits_first_batch and not self._is_textbook:
            return self._fit(schema, rows, progress, is_batch=True)
        self._mean_weight = mean_weight(rows)
        rows = weigh_classes(
            rows, self._class_factors(rows.class_mass) / self._mean_weight
        )
        encoder = fit_encoder(schema, rows, self._needs().encoding, is_batch=True)
        job = Job(rows, encoder, None, make_rng(self.random_state), is_batch=True)
        return self._run(self._encoded(job), progress)

    def _encoded(self, job: Job, continues: bool = False) -> Job:
        """A job of raw rows, with its inputs encoded and its targets scaled."""
        encoding, _, raw_inputs, raw_target = self._needs()
        y_scaling = (
            self._y_scaling
            if continues
            else self._fit_target_scaling(job.table, encoding)
        )
        y_scaling = y_scaling.open_ended() if y_scaling and job.is_batch else y_scaling
        job = replace(
            job, y_scaling=y_scaling, raw_inputs=raw_inputs, raw_target=raw_target
        )
        return encoded_job(
            job, encoding.categories == "means" and not job.is_batch, not continues
        )

    def _watched(self, job: Job, progress: Progress) -> Job:
        return replace(job, progress=progress, describe=partial(self._snapshot, job))

    def _run(self, job: Job, progress: Progress) -> None:
        result = self._solve(self._watched(job, progress))
        self._publish(job, self._calibrate(job, result), result.history)

    def _publish(self, job: Job, graph: Graph, history: State) -> None:
        self.__dict__.update(history, **self._attributes(job, graph))

    def _attributes(self, job: Job, graph: Graph) -> dict[str, Any]:
        """What `predict` and `transform` need to know of a solver's graph."""
        features = graph.evaluate(graph.roles[FEATURES], job.rows.X[:1])
        return {
            "encoder_": job.encoder,
            "network_": Network.from_graph(on_raw_columns(job, graph)),
            "_n_features_out": features.shape[1],
        }

    def _snapshot(self, job: Job, graph: Graph) -> dict[str, Any]:
        """All that a callback needs to score a graph that is still in training."""
        return self._attributes(job, graph)

    def _outputs(self, cells: Array) -> Array:
        graph = self._graph
        return graph.evaluate(graph.output, cells)

    def _evaluate(self, X: Table, role: str | None = None) -> Array:
        """The values of the node that has a role, or else of the output."""
        X, graph = self._read(X), self.network_.to_graph()
        return graph.evaluate(graph.roles[role] if role else graph.output, X)

    @property
    def _graph(self) -> Graph:
        return self.network_.to_graph()

    @property
    def _y_scaling(self) -> Any:
        """For a regressor that ends in a Rescale, the `Scaling` of the target."""
        graph = self._graph
        is_rescaled = isinstance(graph[graph.output].module, Rescale)
        return Scaling(**graph.weights[graph.output]) if is_rescaled else None
