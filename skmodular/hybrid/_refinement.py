"""Training a layer of Gaussian units together with its read-out."""

from dataclasses import replace

import numpy as np

from .._core.prototypes import distances_to_own, nearest
from .._core.rows import Rows
from .._core.types import Array
from ..modules._base import Weights
from ..modules._basis import basis_weights
from ..modules._costs import CrossEntropy, SquaredError
from ..modules._graph import TARGET, Graph, plain_step
from ..modules._job import Job
from ..modules._solvers import Descent
from ..modules._training import EarlyStopping, Training, warn_if_short


def broad_units(centers: Array, rows: Rows) -> Weights:
    """Units as wide as the data, which give every row a gradient to start from."""
    sample = rows.first(2000).X
    return _round_units(centers, np.sqrt(np.vdot(sample, sample) / len(sample)))


def tile_units(centers: Array, rows: Rows) -> Weights:
    """Units that are hard tiles with soft edges."""
    sample = rows.first(5000).X
    squares = distances_to_own(sample, centers, nearest(sample, centers))
    return _round_units(centers, 0.5 * np.sqrt(squares.mean()))


def _round_units(centers: Array, width: float) -> Weights:
    weights = basis_weights(centers, np.ones(len(centers)))
    weights["log_scales"] += np.log(width or 1)
    return weights


def with_cost(graph: Graph, rows: Rows) -> Graph:
    cost = CrossEntropy() if rows.has_classes else SquaredError(1 / rows.y.shape[1])
    return graph.extended(plain_step("cost", cost, graph.output, TARGET))


def holding(descent: Descent, node: str, *names: str) -> Descent:
    """The descent, with some of a node's weights left where they are."""
    return replace(
        descent, pace={**descent.pace, **{(node, name): 0 for name in names}}
    )


def refine(
    job: Job,
    graph: Graph,
    descent: Descent,
    max_iter: int | None,
    stops_early: bool = True,
) -> Training:
    rows = job.rows
    training = Training(with_cost(graph, rows), job.rng, job.stage, np.float32)
    training.run(rows, descent, EarlyStopping() if stops_early else None)
    warn_if_short(training.is_falling, max_iter)
    return training
