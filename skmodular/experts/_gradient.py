"""Training a mixture for prediction, by gradient descent on all its parts at once."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base import Job, first_best, input_noise_level, train, with_mean_kept
from .._data import Rows, first_rows
from .._engine import TARGET, Graph, Training, Weights, plain_step
from .._numerics import column_sums, n_branches
from .._utils import Array
from ..modules import CrossEntropy, Linear, MixtureLikelihood, SquaredError
from ._calibration import calibrated
from ._categorical import SoftmaxExperts
from ._generalized import GeneralizedExperts
from ._layout import EXPERT_INPUT, GATE_INPUT, SCORES, Layout
from ._starts import regression_start, start_gate

_LIKELIHOOD_WEIGHT = 0.06
# Clean classes want little decay and noisy ones much, so validation rows choose.
_DECAYS = 0.1, 1.0
_GATE, _EXPERTS = ("gate scores", "coef"), ("experts", "coef")


class Descended(NamedTuple):
    graph: Graph
    training: Training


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

    def start(rows: Rows, is_local: bool = False) -> Graph:
        graph = regression_start(rows, layout, job.rng, is_local)
        *steps, likelihood = graph.steps
        costs = [
            likelihood._replace(module=MixtureLikelihood(_LIKELIHOOD_WEIGHT)),
            plain_step("error", SquaredError(1 / rows.y.shape[1]), "mixture", TARGET),
        ]
        return replace(graph, steps=steps + costs)

    rows = job.rows
    descent = job.descent(
        1100,
        max_iter,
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
    training = train(job, start, descent, local_start=partial(start, is_local=True))
    graph = with_mean_kept(training.graph, "experts", "intercept", rows)
    if len(job.splits) > 1 and not job.refits:  # a committee wants only the means
        return Descended(graph, training)
    return Descended(calibrated(graph, job, training.validated), training)


def fit_family(
    job: Job, layout: Layout, alpha: float, max_iter: int | None, family: str
) -> Descended:
    """Train a mixture of generalised linear models on its likelihood."""

    def start(rows: Rows) -> Graph:
        experts = GeneralizedExperts(first_rows(rows, 2000), layout, alpha, family)
        experts.coef[-1] += job.rng.normal(0, 0.3, experts.coef.shape[1:])
        experts.log_noise -= 1
        return layout.graph(start_gate(rows, layout, job.rng), experts.graph())

    rows, scores = job.rows, (SCORES, "coef")
    descent = job.descent(
        700,
        max_iter,
        learning_rate=0.04 * min(1, 50 / rows.X.shape[1]),
        penalty={
            _GATE: alpha / rows.n_observations,
            scores: 5 * alpha / rows.n_observations,
        },
        rate_factors={_GATE: 2, scores: 0.5},
        relevance=(_GATE, scores),
    )
    training = train(job, start, descent, dtype=np.float64)
    return Descended(training.graph, training)


def fit_classification(
    job: Job, layout: Layout, alpha: float, max_iter: int | None
) -> Descended:
    """Train a mixture of softmax regressions, each a shared one plus its own."""
    rows, experts = job.rows, SoftmaxExperts(job.rows[:1], layout, alpha).graph()
    n_rows, n_columns, n_classes = rows.n_observations, rows.X.shape[1], rows.y.shape[1]
    plain = layout.graph(np.zeros((1, n_branches(layout.branching))), experts)

    def start(rows: Rows) -> Graph:
        module = _AroundShared(layout.n_experts * n_classes)
        steps = [
            s._replace(module=module) if s.name == SCORES else s
            for s in plain.upstream(["mixture"])
        ]
        shared = {"shared": np.zeros((len(layout.expert_columns), n_classes))}
        weights = {
            SCORES: plain.weights[SCORES] | shared,
            _GATE[0]: Linear.weights_from(start_gate(rows, layout, job.rng)),
        }
        cost = plain_step("cost", CrossEntropy(), "mixture", TARGET)
        return replace(plain, steps=[*steps, cost], weights=weights)

    def folded(graph: Graph) -> Graph:
        return replace(
            plain,
            weights=graph.weights
            | {SCORES: _AroundShared.folded(graph.weights[SCORES])},
        )

    def trained(strength: float) -> Training:
        decay = strength * alpha * (n_columns / 16) ** 0.75 / n_rows
        own, shared = (SCORES, "coef"), (SCORES, "shared")
        noise = min(alpha, 1) ** 0.5 * input_noise_level(rows)
        descent = job.descent(
            700,
            max_iter,
            learning_rate=0.03,
            penalty={_GATE: 3.5 * decay, own: decay, shared: decay},
            rate_factors={_GATE: 0.7, shared: 3, own: 2, (SCORES, "intercept"): 2},
            relevance=(_GATE, own, shared),
            input_noise=dict.fromkeys([GATE_INPUT, EXPERT_INPUT], noise),
        )
        return train(job, start, descent)

    strengths = (0.1, 1.0) if job.splits else _DECAYS[:1]
    training = first_best(map(trained, strengths), lambda training: training.score)
    training.validated = list(map(folded, training.validated))
    return Descended(folded(training.graph), training)


class _AroundShared(Linear):
    """Experts' coefficients as their differences from ``shared`` ones.

    Every row then teaches the shared part, and decay draws an expert with few rows
    towards it rather than towards zero.
    """

    _stacks = True

    @staticmethod
    def folded(weights: Weights) -> Weights:
        coef, shared = weights["coef"], weights["shared"]
        n_experts = coef.shape[-1] // shared.shape[-1]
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
        *shape, n_classes = weights["shared"].shape
        by_expert = gradients["coef"].reshape(
            *shape, grad.shape[-1] // n_classes, n_classes
        )
        return gradients | {"shared": column_sums(by_expert)}
