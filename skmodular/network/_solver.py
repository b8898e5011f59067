"""Training any network of modules, for any task."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._base import (
    MEMORY,
    Job,
    Result,
    SolverMemory,
    shrinkage,
    shrunk,
    total_ratio,
    train,
    with_mean_kept,
)
from .._data import Rows
from .._engine import (
    Descent,
    EarlyStopping,
    Graph,
    PerArray,
    Step,
    Training,
    epochs_for,
    warn_if_short,
)
from .._utils import State
from ..modules import Exp, Rescale, SquaredError
from ._building import Design, build
from ._calibration import calibrated_node
from ._outputs import with_sharpness
from ._target import has_free_intercept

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


def train_network(
    job: Job, settings: Settings, design_for: Callable[[Job], Design]
) -> Result:
    design = design_for(job)
    if job.is_batch:
        (graph,) = build([job], settings.standardize, design)
        return train_on_batch(job, graph, memory=None, settings=settings)
    settings = replace(settings, n_steps=round(job.effort * settings.n_steps))
    rows = job.rows
    jobs = [job.on(split) for split in job.splits] or [job]
    graphs = build(jobs, settings.standardize, design)
    descent = _descent(settings, graphs[0], rows, rows.n_observations)
    if design.tune:
        descent = design.tune(descent, rows)
    stopping = EarlyStopping(
        settings.n_iter_no_change, may_repeat=settings.max_iter is None
    )
    if job.refits or len(graphs) == 1:  # `validation_curve_` has every epoch
        stopping = replace(stopping, n_checks=None)
    starts = iter(graphs)
    dtype = _precision(graphs[0], settings)
    training = train(job, lambda _: next(starts), descent, stopping, dtype=dtype)
    warn_if_short(training.is_falling, settings.max_iter)
    graph = with_sharpness(training.graph)
    if job.splits and _estimates_mean(graph):
        if design.tune:  # the default network, which ends in a read-out
            factors = shrinkage(job, training.validated, "readout")
            graph = shrunk(graph, "readout", factors)
        graph = with_mean_kept(graph, graph.output, "mean", rows)
    elif job.refits and (step := _log_of_amounts(graph)):
        weights = graph.weights[step.owner]
        intercept = weights["intercept"] + np.log(total_ratio(graph, rows))
        graph = graph.extended(**{step.owner: weights | {"intercept": intercept}})
    return Result(
        graph,
        _history(training, rows.n_observations),
        validated=list(map(with_sharpness, training.validated)),
        scores=calibrated_node(graph),
    )


def _estimates_mean(graph: Graph) -> bool:
    """Whether a shift of the output is free, and would lower the only cost."""
    if not isinstance(graph[graph.output].module, Rescale) or len(graph.costs) > 1:
        return False
    last = graph.origin(graph.output, past=(Rescale,))
    is_free = has_free_intercept(last.module) and last.is_trainable
    return is_free and graph.costs[0].module._behaves_as(SquaredError)


def _log_of_amounts(graph: Graph) -> Step | None:
    """The step whose intercept sets the total, if a deviance is the only cost."""
    if len(graph.costs) != 1 or not graph.costs[0].module._needs_positive:
        return None
    if not graph.origin(graph.output, past=(Rescale,)).module._behaves_as(Exp):
        return None
    last = graph.origin(graph.output, past=(Rescale, Exp))
    return last if has_free_intercept(last.module) and last.is_trainable else None


def train_on_batch(
    job: Job, graph: Graph, memory: SolverMemory | None, settings: Settings
) -> Result:
    """One epoch at a constant rate."""
    n_rows = len(job.rows)
    training = job.training(graph, dtype=_precision(graph, settings))
    if memory:
        training.optimizer.remember(memory.moments, memory.n_steps)
        n_rows += memory.n_rows
    descent = replace(
        _descent(settings, graph, job.rows, n_rows),
        n_epochs=1,
        anneal=False,
        rows_per_step=min(_ROWS_PER_STEP, settings.batch_size),
    )
    graph = with_sharpness(training.run(job.rows, descent, weight_unit=1.0))
    return Result(graph, _history(training, n_rows), scores=calibrated_node(graph))


def _history(training: Training, n_rows: int) -> State:
    optimizer = training.optimizer
    return {
        "loss_curve_": training.costs,
        "validation_curve_": training.validation_costs,
        MEMORY: SolverMemory(n_rows, optimizer.moments, optimizer.n_steps),
    }


def _descent(settings: Settings, graph: Graph, rows: Rows, n_rows: int) -> Descent:
    penalty: PerArray = {
        (step.owner, name): settings.alpha / n_rows
        for step in graph.steps
        for name in step.module.penalized
    }
    n_epochs = settings.max_iter or epochs_for(
        settings.n_steps, rows, settings.batch_size
    )
    descent = Descent(
        n_epochs,
        settings.solver,
        settings.learning_rate,
        settings.batch_size,
        settings.anneal,
        settings.shuffle,
        penalty=penalty,
    )
    if descent.is_stochastic or settings.max_iter:
        return descent
    return replace(descent, n_epochs=_FULL_BATCH_ITERATIONS)


def _precision(graph: Graph, settings: Settings) -> type:
    """Single precision for Adam, unless unscaled values depend on trained weights."""
    varying: set[str] = set()
    owners = graph.trained_owners()
    for step in graph.upstream(step.name for step in graph.costs):
        if step.owner in owners or varying.intersection(step.inputs):
            if step.module._reads_user_scale() or step.module._output_scale():
                return np.float64
            varying.add(step.name)
    return np.float32 if settings.solver == "adam" else np.float64
