"""Training a mixture for prediction, by gradient descent on all its parts at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.rows import Rows
from .._core.types import Array, Rng
from ..modules._costs import SquaredError
from ..modules._graph import TARGET, Graph, plain_step
from ..modules._job import Job
from ..modules._mixture import MixtureLikelihood
from ..modules._solvers import Descent
from ..modules._training import EarlyStopping, Training, epochs_for, warn_if_short
from ..modules._tree import levels, n_branches
from ._calibration import calibrated
from ._em import tree_centers
from ._gaussian import LinearExperts
from ._layout import Layout

_BATCH_SIZE = 256
_LIKELIHOOD_WEIGHT = 0.06
_GATE, _EXPERTS = ("gate scores", "coef"), ("experts", "coef")


class Descended(NamedTuple):
    graph: Graph
    n_epochs: int
    merit: float


def fit_regression(
    job: Job, layout: Layout, alpha: float, max_iter: int | None
) -> Descended:
    """Train a mixture of linear regressions.

    The cost is the squared error, and enough of the likelihood to let experts part
    where the target has several modes.
    """
    rows, experts = job.rows, LinearExperts(job.rows[:1], layout, alpha)
    experts.coef[-1] = job.rng.normal(0, 0.3, experts.coef.shape[1:])
    start = layout.graph(_start_gate(rows, layout, job.rng), experts.graph())
    *steps, likelihood = start.steps
    costs = [
        likelihood._replace(module=MixtureLikelihood(_LIKELIHOOD_WEIGHT)),
        plain_step("error", SquaredError(1 / rows.y.shape[1]), "mixture", TARGET),
    ]
    training = Training(
        replace(start, steps=steps + costs), job.rng, job.stage, np.float32
    )
    descent = Descent(
        max_iter or epochs_for(1100, len(rows), _BATCH_SIZE),
        learning_rate=0.04,
        batch_size=_BATCH_SIZE,
        penalty={_GATE: 0.5 * alpha / len(rows), _EXPERTS: 3 * alpha / len(rows)},
        pace={_GATE: 2.5, ("gate scores", "intercept"): 2.5, _EXPERTS: 0.5},
        follows_noise=True,
        relevance=(_GATE, _EXPERTS),
        auxiliary=("likelihood",),
    )
    trained = training.run(rows, descent, EarlyStopping())
    warn_if_short(training, max_iter)
    graph = replace(start, weights=trained.weights)
    graph = calibrated(graph, rows, training.searched, training.held_out)
    return Descended(graph, len(training.costs), training.merit)


def _start_gate(rows: Rows, layout: Layout, rng: Rng) -> Array:
    """Gates that are a soft nearest-centre rule for k-means centres."""
    sample = rows[:2000]
    X = np.ascontiguousarray(sample.X[:, layout.gate_columns])
    if not layout.gate_columns:
        return np.zeros((1, n_branches(layout.branching)))
    leaves = tree_centers(X, sample.weight, layout.branching, rng)
    centers = np.vstack(
        [
            leaves.reshape(columns.stop - columns.start, -1, X.shape[1]).mean(axis=1)
            for _, columns in levels(layout.branching)
        ]
    )
    sharpness = np.sqrt(X.shape[1]) / (np.vdot(X, X) / len(X) or 1)
    return sharpness * np.vstack([centers.T, -0.5 * np.vecdot(centers, centers)])
