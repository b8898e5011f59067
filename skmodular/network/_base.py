"""Training any network of modules, for whichever task a subclass sets."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.base import clone

from .._core.base import make_rng
from .._core.params import COUNT, FRACTION, NON_NEGATIVE, POSITIVE, Constraints, one_of
from .._core.progress import Progress
from .._core.rows import Rows
from .._core.scaling import Scaling
from ..modules._base import Cost, Module
from ..modules._builder import Builder
from ..modules._graph import Graph, Step, plain_step
from ..modules._job import Job
from ..modules._network import Network, to_graph, with_target
from ..modules._solvers import Descent
from ..modules._stream import Streaming
from ..modules._training import EarlyStopping, Training, epochs_for, warn_if_short

_FULL_BATCH_ITERATIONS = 500


class GraphEstimator(Streaming):
    """Builds a network on the raw rows, gives it a cost, and trains it."""

    solver: str
    learning_rate: float
    anneal: bool
    batch_size: int
    max_iter: int | None
    alpha: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int | None
    shuffle: bool
    _scales_in_graph = True
    _n_steps = 1000  # the default length of training, on 1,000 rows
    _parameter_constraints: Constraints = {
        **Streaming._parameter_constraints,
        "solver": [one_of("adam", "sgd", "gd", "lbfgs")],
        "learning_rate": [POSITIVE],
        "anneal": ["boolean"],
        "batch_size": [COUNT],
        "max_iter": [COUNT, None],
        "alpha": [NON_NEGATIVE],
        "early_stopping": ["boolean"],
        "validation_fraction": [FRACTION],
        "n_iter_no_change": [COUNT, None],
        "shuffle": ["boolean"],
    }

    def _network(self, rows: Rows) -> Network:
        raise NotImplementedError

    def _cost(self, output: Module) -> tuple[Cost, bool]:
        """The cost on the `output` module, and whether the user asked for it."""
        raise NotImplementedError

    def _feature_node(self, graph: Graph) -> str:
        """The node that `transform` reads."""
        raise NotImplementedError

    def _n_outputs(self, rows: Rows) -> int:
        return rows.y.shape[1]

    def _add_output(
        self, builder: Builder, node: str, y_scaling: Scaling | None
    ) -> str:
        """Add what turns the network's own output into the estimator's."""
        return node

    def _tuned(
        self, graph: Graph, rows: Rows, training: Training, is_batch: bool
    ) -> Graph:
        """A last adjustment after training."""
        return graph

    def _has_supplied_parts(self) -> bool:
        return True

    def _solve(self, job: Job) -> Graph:
        graph = self._build(job)
        job = job.tempered() if self.early_stopping and job.y_scaling else job
        rows = job.rows
        training = Training(graph, job.rng, job.stage, self._precision(graph))
        descent = self._descent(graph, rows, rows.n_observations)
        stopping = EarlyStopping(self.validation_fraction, self.n_iter_no_change)
        if rows.has_classes:
            guessing = entr(rows.class_mass / rows.weight.sum()).sum()
            stopping = replace(stopping, leeway=partial(_leeway, guessing))
        training.run(rows, descent, stopping if self.early_stopping else None)
        warn_if_short(training.is_falling, self.max_iter)
        trained = training.finish(rows, job.larger, descent)
        self.loss_curve_, self.validation_curve_ = (
            training.costs,
            training.held_out_costs,
        )
        self.n_iter_, self._n_rows = max(len(training.costs), 1), rows.n_observations
        self._solver_memory = training.solver.moments, training.solver.n_steps
        return self._tuned(trained, rows, training, is_batch=False)

    def _learn_batch(self, rows: Rows, is_first: bool, progress: Progress) -> None:
        """One epoch at a constant rate, with the scaling of the first batch."""
        if is_first:
            self._n_rows = 0
            self.loss_curve_, self.validation_curve_ = [], []
        job = self._job_on(
            rows, make_rng(self.random_state), progress, not is_first, is_batch=True
        )
        graph = self._build(job, is_batch=True) if is_first else to_graph(self.network_)
        training = Training(graph, job.rng, job.stage, self._precision(graph))
        if not is_first:
            training.solver.remember(*self._solver_memory)
        self._n_rows += len(rows)
        descent = self._descent(graph, rows, self._n_rows)
        trained = training.run(
            rows, replace(descent, n_epochs=1, anneal=False), None, 1.0
        )
        self.loss_curve_ = self.loss_curve_ + training.costs
        self.n_iter_ = max(len(self.loss_curve_), 1)
        self._solver_memory = training.solver.moments, training.solver.n_steps
        self._publish(job, self._tuned(trained, rows, training, is_batch=True))

    def _build(self, job: Job, is_batch: bool = False) -> Graph:
        source = to_graph(clone(self._network(job.rows)))
        y_scaling = job.y_scaling and _within_bounds(job, source.origin(source.output))
        builder = Builder(
            job.rows,
            job.rng,
            source,
            n_outputs=self._n_outputs(job.rows),
            feature_names=job.feature_names,
            y_scaling=y_scaling,
            standardize=self.standardize,
            is_batch=is_batch,
            larger=job.larger,
        )
        for step in source.steps:
            builder.add(step)
        self._transform_node = self._feature_node(
            replace(builder.graph, output=source.output)
        )
        cost, is_explicit = self._cost(source.origin(source.output).module)
        if is_explicit or not _costs_reach(source.output, builder.graph):
            name = builder.free_name("cost")
            for step in with_target(plain_step(name, clone(cost), source.output)):
                builder.add(step)
        output = self._add_output(builder, source.output, y_scaling)
        return replace(builder.graph, output=output)

    def _descent(self, graph: Graph, rows: Rows, n_rows: int) -> Descent:
        descent = Descent(
            self.max_iter or epochs_for(self._n_steps, rows, self.batch_size),
            self.solver,
            self.learning_rate,
            self.batch_size,
            self.anneal,
            self.shuffle,
            penalty={
                (step.owner, name): self.alpha / n_rows
                for step in graph.steps
                for name in step.module.penalized
            },
        )
        if descent.is_stochastic or self.max_iter:
            return descent
        return replace(descent, n_epochs=_FULL_BATCH_ITERATIONS)

    def _precision(self, graph: Graph) -> type:
        """Single precision for Adam, unless the user's units pass through training."""
        varying: set[str] = set()
        owners = graph.trained_owners()
        for step in graph.upstream(step.name for step in graph.costs):
            if step.owner in owners or varying.intersection(step.inputs):
                if step.module._reads_user_units() or step.module._output_units():
                    return np.float64
                varying.add(step.name)
        return np.float32 if self.solver == "adam" else np.float64


def _leeway(guessing: float, lowest: float, n_held_out: int) -> float:
    """Where there is signal, a few held-out errors should not stop a classifier."""
    signal = np.clip(1 - lowest / max(guessing, 1e-12), 0, 1)
    return float(signal * np.sqrt(abs(lowest) / n_held_out))


def _within_bounds(job: Job, output: Step) -> Scaling | None:
    """The target's scaling, given that a bounded output bounds the raw target."""
    if output.module._bounds is None or job.y_scaling is None:
        return job.y_scaling
    (lower, upper), y, scale = (
        output.module._bounds,
        job.rows.y,
        np.hypot(*job.y_scaling),
    )
    if not lower <= y.mean(axis=0).min() <= y.mean(axis=0).max() <= upper:
        raise ValueError(
            f"The output, node {output}, stays between {lower} and {upper}, but y runs "
            f"from {y.min():g} to {y.max():g}. End the network with Linear()."
        )
    return Scaling(0 * scale, np.where((scale > 0) & np.isinf(upper), scale, 1))


def _costs_reach(output: str, graph: Graph) -> bool:
    """Whether the network's own costs train all that its output depends on."""
    trainable = graph.trainable_owners(graph.upstream([output]))
    return bool(graph.costs) and set(trainable) <= set(graph.trained_owners())


def reading(graph: Graph, node: str) -> str:
    """What the costs take a node's output for: values, probabilities or distances."""
    aliases = {node, f"softmax of {node}"}
    costs: Any = (step.module for step in graph.costs if step.inputs[0] in aliases)
    return next((cost.reads for cost in costs), "values")


def require_width(builder: Builder, node: str, width: int, each: str) -> None:
    if (found := builder.values[node].shape[1]) != width:
        raise ValueError(
            f"The output, node {builder.graph[node]}, has {found} columns, but needs "
            f"{width}: one for each {each}. Linear() takes that width by itself."
        )
