"""Training a mixture for prediction, by gradient descent on all its parts at once."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base import (
    Job,
    first_best,
    input_noise_level,
    shrinkage,
    shrunk,
    train,
    with_mean_kept,
)
from .._data import AllRows, Rows, first_rows
from .._engine import TARGET, Descent, Graph, Training, Weights, plain_step
from .._families import Family, FamilyLike, Point, family_of
from .._numerics import column_sums, n_branches
from .._utils import Array, Rng
from ..modules import CrossEntropy, Linear, MixtureLikelihood, SquaredError
from ._calibration import calibrated
from ._categorical import SoftmaxExperts
from ._generalized import GeneralizedExperts
from ._layout import EXPERT_INPUT, GATE_INPUT, GATE_SCORES, SCORES, Layout
from ._starts import random_intercepts, regression_start, start_gate

_LIKELIHOOD_WEIGHT = 0.06
_TIE_ROWS = 2000
_TIE_PAIRS = 6
# Clean classes want little decay and noisy ones much, so validation rows choose.
_DECAYS = (0.1, 1.0)
# Adam moves every weight alike, so a sum of more columns than this would overshoot.
_FULL_RATE_COLUMNS = 50
_REGRESSION_RATE = 0.04
_START_ROWS = 2000
_DISPERSION_ROWS = 50_000
# One shift of the intercepts is exact, except under the logit link.
_MOST_SHIFTS = 10
_LEAST_SHIFT = 1e-4

_MAX_REGRESSORS = 32
_ROWS_PER_REGRESSOR = 8
_MAX_CLASSIFIERS = 24
_ROWS_PER_CLASSIFIER = 16
_MAX_CLASS_SCORES = 400  # experts times classes

# The trained weights, as (node, name).
_GATE = (GATE_SCORES, "coef")
_GATE_INTERCEPT = (GATE_SCORES, "intercept")
_EXPERTS = ("experts", "coef")
_SCORES = (SCORES, "coef")
_SCORE_INTERCEPT = (SCORES, "intercept")
_SHARED = (SCORES, "shared")


class Descended(NamedTuple):
    graph: Graph
    training: Training


def default_size(rows: Rows) -> int:
    """The number of experts: more predict better, while each has a few rows."""
    if rows.has_classes:
        by_rows = rows.n_observations // _ROWS_PER_CLASSIFIER
        by_classes = _MAX_CLASS_SCORES // rows.y.shape[1]
        return max(2, min(_MAX_CLASSIFIERS, by_rows, by_classes))
    by_rows = 1 + rows.n_observations // _ROWS_PER_REGRESSOR
    return min(_MAX_REGRESSORS, by_rows, len(rows))


def _regression_rate(rows: Rows) -> float:
    return _REGRESSION_RATE * min(1, _FULL_RATE_COLUMNS / rows.X.shape[1])


def fit_regression(
    job: Job, layout: Layout, alpha: float, max_iter: int | None
) -> Descended:
    """Train a mixture of linear regressions.

    The cost is the squared error, and enough of the likelihood to let experts part
    where the target has several modes.
    """
    likelihood_weight = _LIKELIHOOD_WEIGHT * _share_without_ties(job.rows)

    def start(rows: Rows, is_local: bool = False) -> Graph:
        graph = regression_start(rows, layout, job.rng, is_local)
        *steps, likelihood = graph.steps
        costs = [
            likelihood._replace(module=MixtureLikelihood(likelihood_weight)),
            plain_step("error", SquaredError(1 / rows.y.shape[1]), "mixture", TARGET),
        ]
        return replace(graph, steps=steps + costs)

    rows = job.rows
    descent = job.descent(
        n_steps=1100,
        max_iter=max_iter,
        learning_rate=_regression_rate(rows),
        penalty={
            _GATE: 0.5 * alpha / rows.n_observations,
            _EXPERTS: 3 * alpha / rows.n_observations,
        },
        rate_factors={_GATE: 2.5, _GATE_INTERCEPT: 2.5, _EXPERTS: 0.5},
        follows_noise=True,
        relevance=(_GATE, _EXPERTS),
        auxiliary=("likelihood",),
    )
    training = train(job, start, descent, local_start=partial(start, is_local=True))
    factors = shrinkage(job, training.validated, "mixture")
    graph = shrunk(training.graph, "experts", factors)
    graph = with_mean_kept(graph, "experts", "intercept", rows)
    if len(job.splits) > 1 and not job.refits:  # a committee wants only the means
        return Descended(graph, training)
    return Descended(calibrated(graph, job, training.validated), training)


def _share_without_ties(rows: Rows) -> float:
    """About the chance that a few rows have different targets.

    At a value that many rows share, such as a claim of zero, the likelihood has no
    bound. Experts would give up the mean to chase it.
    """
    _, counts = np.unique(first_rows(rows, _TIE_ROWS).y, axis=0, return_counts=True)
    n_pairs = max(counts.sum() * (counts.sum() - 1), 1)
    return float(1 - counts @ (counts - 1) / n_pairs) ** _TIE_PAIRS


def fit_family(
    job: Job, layout: Layout, alpha: float, max_iter: int | None, family: FamilyLike
) -> Descended:
    """Train a mixture of generalised linear models on its likelihood."""

    def start(rows: Rows) -> Graph:
        sample = first_rows(rows, _START_ROWS)
        experts = GeneralizedExperts(sample, layout, alpha, family)
        experts.coef[-1] += random_intercepts(experts.coef, job.rng)
        experts.log_noise -= 1
        return layout.graph(start_gate(rows, layout, job.rng), experts.graph())

    rows = job.rows
    equations = family_of(family)
    overdispersion = _overdispersion(first_rows(rows, _DISPERSION_ROWS), equations)
    descent = job.descent(
        n_steps=700,
        max_iter=max_iter,
        learning_rate=_regression_rate(rows),
        penalty={
            _GATE: alpha / rows.n_observations,
            _SCORES: 5 * alpha * overdispersion / rows.n_observations,
        },
        rate_factors={_GATE: 2, _SCORES: 0.5},
        relevance=(_GATE, _SCORES),
    )
    training = train(job, start, descent, dtype=np.float64)
    if equations.resists_outliers:
        return Descended(training.graph, training)
    training.validated = [
        _with_total_kept(graph, split.training, equations)
        for graph, split in zip(training.validated, job.splits, strict=False)
    ]
    graph = _with_total_kept(training.graph, job.table, equations)
    return Descended(graph, training)


def _overdispersion(rows: Rows, family: Family) -> float:
    """How many times the targets' variance exceeds the family's, around their mean.

    A family with no dispersion takes amounts in cents for a hundred times the evidence.
    """
    if family.dispersion_name or not family.is_count:
        return 1.0
    y, exposure = np.split(rows.y, [-1], axis=1)
    eta = family.link(rows.weight @ y / (rows.weight @ exposure))
    at = Point(eta, y, exposure, np.zeros(1))
    squares = np.sum(rows.weight @ family.scores(at) ** 2)
    return max(float(squares / np.sum(rows.weight @ family.weights(at))), 1.0)


def _with_total_kept(graph: Graph, rows: AllRows, family: Family) -> Graph:
    """Shift the intercepts until the predictions add up to the targets.

    The likelihood alone does not see to that, where the family suits the target badly.
    """

    def totals(X: Array, y: Array, weight: Array) -> tuple[Array, Array, float]:
        exposed = weight * y[:, -1] if family.is_count else weight
        predicted = exposed @ graph.evaluate("mixture", X)
        return weight @ y[:, : len(predicted)], predicted, exposed.sum()

    for _ in range(_MOST_SHIFTS):
        wanted, found, exposure = rows.sum(totals, graph.width)
        shift = family.link(wanted / exposure) - family.link(found / exposure)
        if np.abs(shift).max() < _LEAST_SHIFT:
            break
        weights = graph.weights[SCORES]
        intercept = weights["intercept"] + np.resize(shift, len(weights["intercept"]))
        graph = graph.extended(**{SCORES: weights | {"intercept": intercept}})
    return graph


def fit_classification(
    job: Job, layout: Layout, alpha: float, max_iter: int | None
) -> Descended:
    """Train a mixture of softmax regressions, as deviations from a shared one."""
    experts = SoftmaxExperts(job.rows[:1], layout, alpha).graph()
    plain = layout.graph(np.zeros((1, n_branches(layout.branching))), experts)
    start = partial(_classification_start, plain=plain, layout=layout, rng=job.rng)

    def trained(strength: float) -> Training:
        descent = _classification_descent(job, alpha, strength, max_iter)
        return train(job, start, descent)

    def folded(graph: Graph) -> Graph:
        scores = _AroundShared.folded(graph.weights[SCORES])
        return replace(plain, weights=graph.weights | {SCORES: scores})

    strengths = _DECAYS if job.splits else _DECAYS[:1]
    training = first_best(map(trained, strengths), lambda training: training.score)
    training.validated = list(map(folded, training.validated))
    return Descended(folded(training.graph), training)


def _classification_start(rows: Rows, plain: Graph, layout: Layout, rng: Rng) -> Graph:
    """The `plain` mixture with shared coefficients, starting gates and a cost."""
    n_classes = rows.y.shape[1]
    module = _AroundShared(layout.n_experts * n_classes)
    steps = [
        step._replace(module=module) if step.name == SCORES else step
        for step in plain.upstream(["mixture"])
    ]
    shared = np.zeros((len(layout.expert_columns), n_classes))
    weights = {
        SCORES: plain.weights[SCORES] | {"shared": shared},
        GATE_SCORES: Linear.weights_from(start_gate(rows, layout, rng)),
    }
    cost = plain_step("cost", CrossEntropy(), "mixture", TARGET)
    return replace(plain, steps=[*steps, cost], weights=weights)


def _classification_descent(
    job: Job, alpha: float, strength: float, max_iter: int | None
) -> Descent:
    rows = job.rows
    width_factor = (rows.X.shape[1] / 16) ** 0.75  # wide tables need more decay
    decay = strength * alpha * width_factor / rows.n_observations
    noise = min(alpha, 1) ** 0.5 * input_noise_level(rows)
    return job.descent(
        n_steps=700,
        max_iter=max_iter,
        learning_rate=0.03,
        penalty={_GATE: 3.5 * decay, _SCORES: decay, _SHARED: decay},
        rate_factors={_GATE: 0.7, _SHARED: 3, _SCORES: 2, _SCORE_INTERCEPT: 2},
        relevance=(_GATE, _SCORES, _SHARED),
        input_noise=dict.fromkeys([GATE_INPUT, EXPERT_INPUT], noise),
    )


class _AroundShared(Linear):
    """Experts' coefficients as their differences from ``shared`` ones.

    Every row then teaches the shared part, and decay draws an expert with few rows
    towards it rather than towards zero.
    """

    _stacks = True

    @staticmethod
    def folded(weights: Weights) -> Weights:
        coef = weights["coef"]
        shared = weights["shared"]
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
        n_experts = grad.shape[-1] // n_classes
        by_expert = gradients["coef"].reshape(*shape, n_experts, n_classes)
        return gradients | {"shared": column_sums(by_expert)}
