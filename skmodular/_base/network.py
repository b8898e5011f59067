"""The base of every estimator that predicts through a network of modules."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._data import (
    AllRows,
    Encoding,
    Rows,
    Scaling,
    Schema,
    after_batch,
    count_observations,
    encode_rows,
    fit_encoder,
    gather,
    mark_validation,
    mark_validation_by_content,
    mean_weight,
    merge_duplicates,
    to_mean_one,
    weigh_classes,
    with_lines_that_fit,
    with_target_means,
)
from .._engine import FEATURES, Graph
from .._utils import Array, Constraints, Rng, Seed, Table, make_rng
from ..modules import Network, Rescale
from .estimator import Estimator
from .job import Job, Result, on_raw_columns, with_encoders_after_batch
from .methods import fit_method, row_by_row
from .progress import Progress


class Needs(NamedTuple):
    """How a solver wants its rows. For the last two, see `Job`."""

    encoding: Encoding
    validation_fraction: float = 0.0
    raw_inputs: bool = False
    raw_target: bool = False


class NetworkEstimator(Estimator):
    """Takes the steps of a fit: read, split, encode, solve, calibrate and publish."""

    standardize: bool
    random_state: Seed
    network_: Network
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
            The inputs, in any scale.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets, or for a classifier one label per row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. Whole numbers count as repeated rows.

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            reset = not self._continues()
            schema = self._training_schema(X, reset)
            given = self._read_rows(schema, X, y, sample_weight, reset)
            self._fit(schema, given, progress, continues=not reset)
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

    def _update(self, job: Job, graph: Graph) -> Result:
        """As `_solve`, to teach the fitted graph a later batch of raw rows."""
        raise NotImplementedError

    def _calibrate(self, job: Job, result: Result) -> Graph:
        return result.graph

    def _continues(self) -> bool:
        """Whether `fit` goes on from the fitted network."""
        return False

    def _class_factors(self, class_mass: Array) -> Array:
        """What each class's weights are multiplied by."""
        return np.ones(len(class_mass))

    def _fit_target_scaling(self, rows: AllRows, encoding: Encoding) -> Scaling | None:
        return None

    def _encoding(self, has_user_parts: bool = False, **options: Any) -> Encoding:
        """The user's own parts may need their inputs uncentred."""
        unscaled = "none" if has_user_parts else "center"
        return Encoding("standard" if self.standardize else unscaled, **options)

    def _fit(
        self,
        schema: Schema,
        given: AllRows,
        progress: Progress,
        continues: bool = False,
    ) -> None:
        rng = make_rng(self.random_state)
        local = gather(given, rng)
        rows = merge_duplicates(local, rng)
        total_weight, self._mean_weight = float(rows.weight.sum()), mean_weight(given)
        repeats = count_observations(local.weight, rows.weight) / len(rows)
        factors = self._class_factors(rows.class_mass)
        rows = weigh_classes(rows, factors)
        rows, full = replace(rows, weight=to_mean_one(rows.weight) * repeats), None
        if local.n_weighted < given.n_weighted:
            factors = factors * given.n_weighted / (factors @ given.class_mass)
            chunks: Any = given.map(partial(weigh_classes, factors=factors))
            full = replace(chunks, n_rows=given.n_weighted)
        fraction = self._needs().validation_fraction
        if full:
            mark = partial(mark_validation_by_content, fraction=fraction)
            rows, full = mark(rows), full.map(mark)
        else:
            rows = mark_validation(rows, fraction)
        job = self._job(schema, rows, full, rng, continues=continues)
        self._run(replace(job, total_weight=total_weight), self._solve, progress)

    def _learn_batch(self, schema: Schema, rows: Rows, progress: Progress) -> None:
        is_first, rng = not self.__sklearn_is_fitted__(), make_rng(self.random_state)
        if is_first:
            self._mean_weight = mean_weight(rows)
        factors = self._class_factors(rows.class_mass) / self._mean_weight
        rows = weigh_classes(rows, factors)
        if is_first:
            job = self._job(schema, rows, None, rng, is_batch=True)
            return self._run(job, self._solve, progress)
        encoder = after_batch(self.encoder_, schema, rows.X)
        job = Job(
            rows, encoder, None, rng, raw_inputs=True, raw_target=True, is_batch=True
        )
        graph = self._graph
        if encoder is not self.encoder_:
            graph = with_encoders_after_batch(graph, schema, rows.X)
        update = partial(self._update, graph=graph)
        return self._run(job, update, progress)

    def _job(
        self,
        schema: Schema,
        rows: Rows,
        full: AllRows | None,
        rng: Rng,
        continues: bool = False,
        is_batch: bool = False,
    ) -> Job:
        """Encode the inputs and scale the targets."""
        encoding, _, raw_inputs, raw_target = self._needs()
        if continues:
            encoder, y_scaling = self.encoder_, self._y_scaling
        else:
            encoder = fit_encoder(schema, rows, encoding, full, is_batch)
            encoder = with_lines_that_fit(encoder, rows) if rows.y.shape[1] else encoder
            y_scaling = self._fit_target_scaling(full or rows, encoding)
            y_scaling = y_scaling.open_ended() if y_scaling and is_batch else y_scaling

        means: dict[int, Array] = {}
        if encoding.categories == "means" and not is_batch:
            encoder, means = with_target_means(encoder, full or rows, not continues)

        def encoded(rows: Rows) -> Rows:
            if y_scaling and not raw_target:
                rows = replace(rows, y=y_scaling.apply(rows.y))
            return rows if raw_inputs else encode_rows(encoder, rows, means)

        return Job(
            encoded(rows),
            encoder,
            y_scaling,
            rng,
            full and full.map(encoded),
            raw_inputs=raw_inputs,
            raw_target=raw_target,
            is_batch=is_batch,
        )

    def _run(
        self, job: Job, solve: Callable[[Job], Result], progress: Progress
    ) -> None:
        describe = partial(self._snapshot, job)
        result = solve(replace(job, progress=progress, describe=describe))
        graph = self._calibrate(job, result)
        self.__dict__.update(result.history, **self._attributes(job, graph))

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
