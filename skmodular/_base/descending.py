"""Gradient training of a job, with early stopping on its splits."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

import numpy as np

from .._data import Rows, Split, first_rows
from .._engine import Descent, EarlyStopping, Graph, Training
from .job import Job
from .solving import mean_error

_COMPARED_ROWS = 1000
_RESIDUAL_ROWS = 5000
# A local start is tried if it leaves less than this share of the trained graph's error.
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
    wave. If a `local_start` finds one that they missed, it is trained too, and the
    start that validates better is kept.
    """

    def searched(start: Starter) -> Training:
        graphs = [start(split.training) for split in job.splits]
        training = job.training(*graphs, dtype=dtype)
        training.search(job.splits, descent, stopping or EarlyStopping(), job.refits)
        return training

    if not job.splits:
        training = job.training(start(job.rows), dtype=dtype)
        training.run(job.rows, descent)
    else:
        training = searched(start)
        trained = training.validated[0]
        if local_start and _finds_more(local_start, trained, job.splits[0]):
            training = max(training, searched(local_start), key=attrgetter("score"))
        if job.refits:
            training.settle(job.rows, descent)
    training.finish(job.rows, job.full, descent)
    return training


def _finds_more(start: Starter, trained: Graph, split: Split) -> bool:
    """Whether a start, untrained, clearly lowers the `trained` graph's error.

    A regressor's start is fitted to the residuals. It then shows a pattern that was
    learned only in part, even if it is too coarse to do better alone.
    """
    training = split.training
    validation = first_rows(split.validation, _COMPARED_ROWS)
    trained_error = mean_error(trained, validation)
    if not training.has_classes:
        training = _residuals(trained, first_rows(training, _RESIDUAL_ROWS))
        validation = _residuals(trained, validation)
    return mean_error(start(training), validation) < _CLEARLY_LESS * trained_error


def _residuals(graph: Graph, rows: Rows) -> Rows:
    return replace(rows, y=rows.y - graph.evaluate(graph.output, rows.X))


def input_noise_level(rows: Rows) -> float:
    """The noise that keeps a classifier smooth. It grows with the columns per row."""
    sparseness = min(rows.X.shape[1] / rows.n_observations, 1)
    return float(np.sqrt(np.mean(first_rows(rows, _NOISE_ROWS).X ** 2) * sparseness))


def without_costs(graph: Graph) -> Graph:
    return replace(graph, steps=[s for s in graph.steps if s not in graph.costs])
