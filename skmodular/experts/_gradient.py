"""Training a mixture for prediction, by gradient descent on all its parts at once."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from .._base import (
    Job,
    input_noise_level,
    noise_to_signal,
    with_noise_penalty,
    without_outliers,
)
from .._data import Rows
from .._engine import (
    TARGET,
    Descent,
    EarlyStopping,
    Graph,
    Training,
    Weights,
    epochs_for,
    plain_step,
)
from .._utils import Array
from ..modules import CrossEntropy, Linear, MixtureLikelihood, SquaredError
from ._calibration import calibrated
from ._categorical import SoftmaxExperts
from ._layout import EXPERT_INPUT, GATE_INPUT, Layout
from ._starts import regression_start, start_gate

_LIKELIHOOD_WEIGHT = 0.06
_GATE, _EXPERTS = ("gate scores", "coef"), ("experts", "coef")


class Descended(NamedTuple):
    graph: Graph
    n_epochs: int
    score: float
    is_falling: bool

    @classmethod
    def of(cls, graph: Graph, training: Training) -> Self:
        return cls(graph, len(training.costs), training.score, training.is_falling)


def default_size(rows: Rows) -> int:
    """The number of experts: more predict better, while each has a few rows."""
    if rows.has_classes:
        return max(2, min(24, rows.n_observations // 16, 400 // rows.y.shape[1]))
    return min(32, 1 + rows.n_observations // 8, len(rows))


def fit_regression(
    job: Job, layout: Layout, alpha: float, max_iter: int | None
) -> Descended:
    """Train a mixture of linear regressions.

    The cost is the squared error, and enough of the likelihood to let experts part
    where the target has several modes.
    """
    job = without_outliers(job)
    rows = job.rows
    start = regression_start(rows, layout, job.rng)
    *steps, likelihood = start.steps
    costs = [
        likelihood._replace(module=MixtureLikelihood(_LIKELIHOOD_WEIGHT)),
        plain_step("error", SquaredError(1 / rows.y.shape[1]), "mixture", TARGET),
    ]
    training = job.training(replace(start, steps=steps + costs))
    descent = Descent(
        max_iter or epochs_for(1100, rows),
        # Adam moves every weight alike, so a sum of many would overshoot.
        learning_rate=0.04 * min(1, 50 / rows.X.shape[1]),
        penalty={
            _GATE: 0.5 * alpha / rows.n_observations,
            _EXPERTS: 3 * alpha / rows.n_observations,
        },
        rate_factors={_GATE: 2.5, ("gate scores", "intercept"): 2.5, _EXPERTS: 0.5},
        follows_noise=True,
        relevance=(_GATE, _EXPERTS),
        auxiliary=("likelihood",),
    )
    training.run(rows, descent, EarlyStopping())
    graph = replace(start, weights=training.finish(rows, job.full, descent).weights)
    return Descended.of(calibrated(graph, rows, training), training)


def fit_classification(
    job: Job, layout: Layout, alpha: float, max_iter: int | None
) -> Descended:
    """Train a mixture of softmax regressions, each a shared one plus its own."""
    rows, experts = job.rows, SoftmaxExperts(job.rows[:1], layout, alpha)
    start = layout.graph(start_gate(rows, layout, job.rng), experts.graph())
    n_rows, n_columns, n_classes = rows.n_observations, rows.X.shape[1], rows.y.shape[1]
    scores, module = start["expert scores"], _AroundShared(layout.n_experts * n_classes)
    steps = [
        s._replace(module=module) if s is scores else s
        for s in start.upstream(["mixture"])
    ]
    shared = {"shared": np.zeros((len(layout.expert_columns), n_classes))}
    graph = replace(start, steps=steps).extended(
        plain_step("cost", CrossEntropy(), "mixture", TARGET),
        **{scores.name: start.weights[scores.name] | shared},
    )
    decay = 0.1 * alpha * (n_columns / 16) ** 0.75 / n_rows
    descent = Descent(
        max_iter or epochs_for(700, rows),
        learning_rate=0.03,
        penalty={
            _GATE: 3.5 * decay,
            (scores.name, "coef"): decay,
            (scores.name, "shared"): decay,
        },
        rate_factors={
            _GATE: 0.7,
            (scores.name, "shared"): 3,
            (scores.name, "coef"): 2,
            (scores.name, "intercept"): 2,
        },
        input_noise=dict.fromkeys(
            [GATE_INPUT, EXPERT_INPUT], min(alpha, 1) ** 0.5 * input_noise_level(rows)
        ),
    )
    training = job.training(graph)
    descent = with_noise_penalty(descent, noise_to_signal(job, graph, descent))
    training.run(rows, descent, None)
    weights = training.finish(rows, job.full, descent).weights
    weights[scores.name] = _AroundShared.folded(weights[scores.name])
    return Descended.of(replace(start, weights=weights), training)


class _AroundShared(Linear):
    """Experts' coefficients as their differences from ``shared`` ones.

    Every row then teaches the shared part, and decay draws an expert with few rows
    towards it rather than towards zero.
    """

    @staticmethod
    def folded(weights: Weights) -> Weights:
        coef, shared = weights["coef"], weights["shared"]
        n_experts = coef.shape[1] // shared.shape[1]
        return {
            "coef": coef + np.tile(shared, n_experts),
            "intercept": weights["intercept"],
        }

    def forward(self, weights: Weights, x: Array) -> Array:
        return super().forward(self.folded(weights), x)

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        gradients = super().gradient(weights, grad, output, x)
        n_classes = weights["shared"].shape[1]
        by_expert = gradients["coef"].reshape(
            x.shape[1], grad.shape[1] // n_classes, n_classes
        )
        return gradients | {"shared": np.ones(by_expert.shape[1], x.dtype) @ by_expert}
