"""Training any network of modules, for any task."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base import Job, Result, train, with_mean_kept
from .._data import Rows
from .._engine import Descent, EarlyStopping, Graph, Training, epochs_for, warn_if_short
from .._utils import Array
from ..modules import Linear, Rescale, SquaredError
from ._building import Design, build
from ._outputs import with_sharpness

_FULL_BATCH_ITERATIONS = 500
# In a stream, this many single rows move the weights as far as one batch of them.
_ROWS_PER_STEP = 32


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


class Trained(NamedTuple):
    """What a stream has learned so far, beside its weights."""

    loss_curve: list[float]
    validation_curve: list[float]
    n_rows: int
    optimizer_memory: tuple[Array, float] | None


def train_network(job: Job, settings: Settings, design: Design) -> Result:
    if job.is_batch:
        return train_on_batch(
            job,
            settings,
            build([job], settings.standardize, design)[0],
            Trained([], [], 0, None),
        )
    settings = replace(settings, n_steps=round(job.effort * settings.n_steps))
    own = [job.on(split) for split in job.splits] or [job]
    graphs = build(own, settings.standardize, design)
    starts, rows = iter(graphs), job.rows
    descent = _descent(settings, graphs[0], rows, rows.n_observations)
    stopping = EarlyStopping(
        settings.n_iter_no_change, None if job.refits or len(graphs) == 1 else 30
    )
    if design.tune:
        descent = design.tune(descent, rows)
    training = train(
        job,
        lambda _: next(starts),
        descent,
        stopping,
        dtype=_precision(graphs[0], settings),
    )
    warn_if_short(training.is_falling, settings.max_iter)
    graph, *validated = map(with_sharpness, [training.graph, *training.validated])
    if job.splits and _estimates_mean(graph):
        graph = with_mean_kept(graph, graph.output, "mean", rows)
    history = _history(training, Trained([], [], 0, None), rows.n_observations)
    return Result(graph, history, validated)


def _estimates_mean(graph: Graph) -> bool:
    """Whether a shift of the output is free, and would lower the only cost."""
    if not isinstance(graph[graph.output].module, Rescale) or len(graph.costs) > 1:
        return False
    last = graph.origin(graph.output, past=(Rescale,))
    is_free = (
        type(last.module) is Linear and last.module.intercept and last.is_trainable
    )
    return is_free and type(graph.costs[0].module) is SquaredError


def train_on_batch(job: Job, settings: Settings, graph: Graph, past: Trained) -> Result:
    """One epoch at a constant rate."""
    rows, training = job.rows, job.training(graph, dtype=_precision(graph, settings))
    if past.optimizer_memory:
        training.optimizer.remember(*past.optimizer_memory)
    descent = _descent(settings, graph, rows, past.n_rows + len(rows))
    rows_per_step = min(_ROWS_PER_STEP, settings.batch_size)
    descent = replace(descent, n_epochs=1, anneal=False, rows_per_step=rows_per_step)
    graph = with_sharpness(training.run(rows, descent, 1.0))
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
