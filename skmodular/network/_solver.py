"""Training any network of modules, for any task."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr
from sklearn.base import clone

from .._base import Job, Result, without_outliers
from .._data import Rows, Scaling
from .._engine import (
    TARGET,
    Cost,
    Descent,
    EarlyStopping,
    Graph,
    Module,
    Step,
    Training,
    epochs_for,
    plain_step,
    warn_if_short,
)
from .._utils import Array
from ..modules import Builder, Network, Rescale

_FULL_BATCH_ITERATIONS = 500


@dataclass(frozen=True)
class Settings:
    n_steps: int  # the default length of training, on 1,000 rows
    solver: str
    learning_rate: float
    anneal: bool
    batch_size: int
    max_iter: int | None
    alpha: float
    early_stopping: bool
    n_iter_no_change: int | None
    shuffle: bool
    standardize: bool


class Design(NamedTuple):
    """What to train.

    Without a `cost`, `default_cost` gives one for the output module, unless the network
    has its own. `add_output` turns a node into what the estimator predicts.
    """

    network: Network
    cost: Cost | None
    default_cost: Callable[[Module], Cost]
    add_output: Callable[[Builder, str], str]
    n_outputs: int
    transform_node: str | None = None


class Trained(NamedTuple):
    """What a stream has learned so far, beside its weights."""

    loss_curve: list[float]
    validation_curve: list[float]
    n_rows: int
    optimizer_memory: tuple[Array, int] | None


def train_network(job: Job, settings: Settings, design: Design) -> Result:
    graph = _build(job, settings, design)
    if job.is_batch:
        return train_on_batch(job, settings, graph, Trained([], [], 0, None))
    job = without_outliers(job) if settings.early_stopping and job.y_scaling else job
    rows, training = job.rows, job.training(graph, _precision(graph, settings))
    descent = _descent(settings, graph, rows, rows.n_observations)
    stopping = EarlyStopping(settings.n_iter_no_change)
    if rows.has_classes:
        guessing = entr(rows.class_mass / rows.weight.sum()).sum()
        stopping = replace(stopping, tolerance=partial(_tolerance, guessing))
    training.run(rows, descent, stopping if settings.early_stopping else None)
    warn_if_short(training.is_falling, settings.max_iter)
    return Result(
        training.finish(rows, job.full, descent),
        _history(training, Trained([], [], 0, None), rows.n_observations),
        training.validated if training.validation else None,
    )


def train_on_batch(job: Job, settings: Settings, graph: Graph, past: Trained) -> Result:
    """One epoch at a constant rate."""
    rows, training = job.rows, job.training(graph, _precision(graph, settings))
    if past.optimizer_memory:
        training.optimizer.remember(*past.optimizer_memory)
    descent = _descent(settings, graph, rows, past.n_rows + len(rows))
    graph = training.run(rows, replace(descent, n_epochs=1, anneal=False), None, 1.0)
    return Result(graph, _history(training, past, len(rows)))


def _history(training: Training, past: Trained, n_rows: int) -> dict[str, Any]:
    loss_curve = past.loss_curve + training.costs
    return {
        "loss_curve_": loss_curve,
        "validation_curve_": past.validation_curve + training.validation_costs,
        "n_iter_": max(len(loss_curve), 1),
        "_n_rows": past.n_rows + n_rows,
        "_solver_memory": (training.optimizer.moments, training.optimizer.n_steps),
    }


def _build(job: Job, settings: Settings, design: Design) -> Graph:
    """The network with its scaling, starting weights, cost and output."""
    source = clone(design.network).to_graph()
    last = source.origin(source.output)
    y_scaling = job.y_scaling and _within_bounds(job, last)
    builder = Builder(
        job.rows,
        job.rng,
        source,
        n_outputs=design.n_outputs,
        encoder=job.encoder if job.raw_inputs else None,
        y_scaling=y_scaling,
        standardize=settings.standardize,
        is_batch=job.is_batch,
        full=job.full,
    )
    for step in source.steps:
        builder.add(step)
    features = _feature_node(
        replace(builder.graph, output=source.output), design.transform_node
    )
    if design.cost or not _costs_reach(source.output, builder.graph):
        cost = clone(design.cost or design.default_cost(last.module))
        step = plain_step(builder.free_name("cost"), cost, source.output)
        # A round trip through Network gives the cost its target.
        steps = Network.from_graph(source.extended(step)).to_graph().steps
        for step in steps[len(source.steps) :]:
            builder.add(step)
    output = design.add_output(builder, source.output)
    return replace(builder.graph, output=output).with_roles(features=features)


def _feature_node(graph: Graph, transform_node: str | None) -> str:
    try:
        step = graph[transform_node or graph.output]
    except ValueError as error:
        raise ValueError(f"In the 'transform_node' parameter: {error}") from None
    if TARGET in {name for s in graph.upstream([step.name]) for name in s.inputs}:
        raise ValueError(f"Node {step} reads the target, which new rows do not have.")
    return transform_node or graph.origin(step.name, past=(Rescale,)).inputs[0]


def _descent(settings: Settings, graph: Graph, rows: Rows, n_rows: int) -> Descent:
    descent = Descent(
        settings.max_iter or epochs_for(settings.n_steps, rows, settings.batch_size),
        settings.solver,
        settings.learning_rate,
        settings.batch_size,
        settings.anneal,
        settings.shuffle,
        penalty={
            (step.owner, name): settings.alpha / n_rows
            for step in graph.steps
            for name in step.module.penalized
        },
    )
    if descent.is_stochastic or settings.max_iter:
        return descent
    return replace(descent, n_epochs=_FULL_BATCH_ITERATIONS)


def _precision(graph: Graph, settings: Settings) -> type:
    """Single precision for Adam, unless the user's scale pass through training."""
    varying: set[str] = set()
    owners = graph.trained_owners()
    for step in graph.upstream(step.name for step in graph.costs):
        if step.owner in owners or varying.intersection(step.inputs):
            if step.module._reads_user_scale() or step.module._output_scale():
                return np.float64
            varying.add(step.name)
    return np.float32 if settings.solver == "adam" else np.float64


def _tolerance(guessing: float, lowest: float, n_validation: int) -> float:
    """Where there is signal, a few held-out errors should not stop a classifier."""
    signal = np.clip(1 - lowest / max(guessing, 1e-12), 0, 1)
    return float(signal * np.sqrt(abs(lowest) / n_validation))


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
