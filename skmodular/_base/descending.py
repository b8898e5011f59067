"""Gradient training of a job, with early stopping on its splits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._data import Rows, Split, first_rows
from .._engine import Descent, EarlyStopping, Graph, Training
from .job import Job
from .solving import mean_error

_COMPARED_ROWS = 1000
# A local start is better if it has less than this share of the trained graph's error.
_CLEARLY_LESS = 0.7
_NOISE_ROWS = 2000

# Builds a graph, with its costs and starting weights, from some training rows.
Starter = Callable[[Rows], Graph]


def train(
    job: Job,
    start: Starter,
    descent: Descent,
    stopping: EarlyStopping | None = None,
    *,
    local_start: Starter | None = None,
    dtype: type = np.float32,
) -> Training:
    """Train a graph for each split, all at once, and then the first on all rows.

    Broad units suit most tables, but give no gradient towards a fine pattern such as a
    wave. If a `local_start` validates better untrained, training begins anew from it.
    """
    if not job.splits:
        training = job.training(start(job.rows), dtype=dtype)
        training.run(job.rows, descent)
    else:
        graphs = [start(split.training) for split in job.splits]
        training = job.training(*graphs, dtype=dtype)
        training.search(job.splits, descent, stopping or EarlyStopping(), job.refits)
        if local_start and _is_better(
            local_start, training.validated[0], job.splits[0]
        ):
            return train(job, local_start, descent, stopping, dtype=dtype)
        if job.refits:
            training.settle(job.rows, descent)
    training.finish(job.rows, job.full, descent)
    return training


def _is_better(start: Starter, trained: Graph, split: Split) -> bool:
    validation = first_rows(split.validation, _COMPARED_ROWS)
    untrained_error = mean_error(start(split.training), validation)
    return untrained_error < _CLEARLY_LESS * mean_error(trained, validation)


def input_noise_level(rows: Rows) -> float:
    """The noise that keeps a classifier smooth. It grows with the columns per row."""
    sparseness = min(rows.X.shape[1] / rows.n_observations, 1)
    return float(np.sqrt(np.mean(first_rows(rows, _NOISE_ROWS).X ** 2) * sparseness))


def without_costs(graph: Graph) -> Graph:
    return replace(graph, steps=[s for s in graph.steps if s not in graph.costs])
