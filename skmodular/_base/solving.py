"""Steps that several solvers share: samples, a last pass on all rows, and restarts."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._data import Rows, dense_rows, sample_size, weighted_sample
from .._engine import READOUT, TARGET, Cost, Descent, Graph, PerArray, plain_step
from .._utils import Array, Rng, jobs_of
from .job import AnyJob, Job
from .progress import UNWATCHED
from .restarts import restarts

Run = TypeVar("Run")


def sampled(job: AnyJob, width: int = 0, n_rows: int | None = None) -> AnyJob:
    """The job for a solver that needs its rows at once, with `width` cells each."""
    rows = job.rows
    size = sample_size(max(width, rows.X.shape[1] + rows.y.shape[1]), n_rows)
    full = job.table if len(rows) > size else job.full
    splits = [
        split._replace(training=weighted_sample(split.training, size, job.rng))
        for split in job.splits
    ]
    sample = weighted_sample(rows, size, job.rng)
    return replace(job, rows=sample, full=full, splits=splits)


def in_memory(job: AnyJob, reader: str) -> AnyJob:
    """The job for a `reader` that needs every row at once."""
    if job.full:
        raise ValueError(
            f"{reader} needs all rows at once, and this Dask array has too many to "
            "gather. Leave it at its default, or pass a sample of X."
        )
    return replace(job, rows=dense_rows(job.rows, reader))


def finish(job: Job, graph: Graph, penalty: PerArray) -> Graph:
    """Carry a graph that was solved on a sample over to all rows."""
    if not job.full:
        return graph
    descent = Descent(n_epochs=0, penalty=penalty)
    return job.training(graph).finish(job.rows, job.full, descent)


def finish_readout(job: Job, graph: Graph, cost: Cost, penalty: Array) -> Graph:
    """As `finish`, for the read-out alone. `penalty` has an entry for each input."""
    readout = graph.roles[READOUT]
    steps = [step._replace(frozen=step.name != readout) for step in graph.steps]
    steps.append(plain_step("cost", cost, graph.output, TARGET))
    per_row = penalty[:, None] / job.rows.n_observations
    finished = finish(job, replace(graph, steps=steps), {(readout, "coef"): per_row})
    return replace(graph, weights=finished.weights)


def run_starts(job: Job, solve: Callable[[Job, int], Run], starts: range) -> list[Run]:
    """Solve from several starts. A lone one reports its own stages."""
    if starts == range(1):
        return [solve(job, 0)]
    quiet = replace(job, progress=UNWATCHED)

    def solve_from(start: int, rng: Rng) -> Run:
        return solve(replace(quiet, rng=rng), start)

    # A cluster is busy with one start, and other processes could not reach it.
    with jobs_of(None) if job.full else nullcontext():
        return restarts(solve_from, starts, job.rng, job.progress)


def mean_error(graph: Graph, rows: Rows) -> float:
    """The mean squared error of the output; for classes, Brier's score."""
    errors = graph.evaluate(graph.output, rows.X) - rows.y
    return float(rows.weight @ np.vecdot(errors, errors) / rows.weight.sum())


def with_mean_kept(graph: Graph, node: str, name: str, rows: Rows) -> Graph:
    """Shift a node's weight `name` by the mean error on `rows`.

    Training that stops early leaves it short of rare, large targets.
    """

    def total_error(X: Array, y: Array, weight: Array) -> tuple[Array]:
        return (weight @ (y - graph.evaluate(graph.output, X)),)

    (total,) = rows.sum(total_error, graph.width)
    shift = total / rows.weight.sum()
    weights = graph.weights[node]
    shifted = weights[name].copy()
    # The first row of a matrix, or a vector, has an entry for each unit and output.
    np.atleast_2d(shifted)[0] += np.resize(shift, shifted.shape[-1])
    return graph.extended(**{node: weights | {name: shifted}})


def total_ratio(graph: Graph, rows: Rows) -> Array:
    """For each output, the targets' weighted total over that of the predictions."""

    def totals(X: Array, y: Array, weight: Array) -> tuple[Array, Array]:
        return weight @ y, weight @ graph.evaluate(graph.output, X)

    wanted, found = rows.sum(totals, graph.width)
    return np.where(wanted > 0, wanted / found, 1)
