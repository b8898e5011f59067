"""Giving a mixture that was trained for its mean a density that holds on new rows.

Experts that are trained together need not each be right: two may err in opposite ways
and cancel. Their spread then overstates the uncertainty. So the density's components
are drawn towards the mixture's mean, which leaves that mean where it is, as far as
validation rows ask. Where the target really has several modes, they ask for nothing.
The noise follows each row's errors, and is widened until the 90% intervals hold.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr

from .._base import NOISE_SCALE, Intervals, Job, optimism, with_noise_scale
from .._data import Rows, Split, first_rows, independent_weights
from .._engine import INPUT, TARGET, Graph, Step, plain_step
from .._numerics import MIN_NOISE, posterior
from .._utils import Array
from ..modules import (
    Concatenate,
    GaussianLogDensity,
    Linear,
    MixtureLikelihood,
    ScaledLogDensity,
)
from ._gaussian import fit_log_noise, log_densities
from ._layout import GATE_INPUT

_WIDENED = "widened noise scale"
_SEPARATIONS = (1.0, 0.5, 0.2, 0.0)
_MAX_ROWS = 3000
_COVERAGE = 0.9
_MAX_COVERAGE = 1 - 1e-9
# A widening is added to the log noise. Much narrower densities understate heavy tails.
_NARROWEST = -0.25
_WIDEST = 2 - float(np.log(MIN_NOISE))
_WIDENING_TOL = 0.02
# Most widenings are small, so the search creeps up by this share until it has a bound.
_CREEP = 0.05
# A separation is also scored at this much more width, which heavy tails may prefer.
_EXTRA_WIDENING = 0.3
_COST_DECIMALS = 6  # costs that agree this far are tied
_CLEAR_GAIN = 4.0  # in log-likelihood
# Shrink each noise level towards the common one, with the strength of this many rows.
_PRIOR_ROWS = 20
_LEAST_VARIANCE = 1e-12


class _Errors(NamedTuple):
    """The errors of the mixture and of its experts, over the noise scale."""

    weight: Array
    gates: Array
    experts: Array  # (n_rows, n_experts, n_outputs)
    mixture: Array  # (n_rows, 1, n_outputs)

    @classmethod
    def of(cls, graph: Graph, rows: Rows) -> Self:
        rows = first_rows(rows, _MAX_ROWS)
        gates = graph.evaluate("gate", rows.X)
        experts = graph.evaluate("experts", rows.X)
        errors = experts.reshape(*gates.shape, -1) - rows.y[:, None]
        if NOISE_SCALE in graph.weights:
            errors /= graph.evaluate(NOISE_SCALE, rows.X)[:, None]
        mixture = gates[:, None] @ errors
        weight = independent_weights(rows, rows.y + mixture[:, 0])
        return cls(weight, gates, errors, mixture)

    def at(self, separation: float) -> Array:
        """The components' errors: the mixture's at 0, and the experts' at 1."""
        return self.mixture + separation * (self.experts - self.mixture)

    def fit_log_noise(self, separation: float) -> Array:
        """A few steps of EM on the noise levels alone."""
        n_rows, n_experts = self.gates.shape
        errors = self.at(separation).reshape(n_rows, -1)
        zeros = 0 * self.mixture[:, 0]
        common = np.average(self.mixture[:, 0] ** 2, axis=0, weights=self.weight)
        log_noise = np.tile(0.5 * np.log(common + _LEAST_VARIANCE), (n_experts, 1))
        for _ in range(2):
            counts, _ = posterior(self.gates, log_densities(errors, zeros, log_noise))
            counts *= self.weight[:, None]
            log_noise = _shrunk(fit_log_noise(errors, zeros, counts), counts)
        return log_noise


def _shrunk(log_noise: Array, counts: Array) -> Array:
    """Each expert's log noise, with its variance shrunk towards the pooled one."""
    n_rows = counts.sum(axis=0)
    variances = np.exp(2 * log_noise)
    pooled = n_rows @ variances / counts.sum()
    trust = (n_rows / (n_rows + _PRIOR_ROWS))[:, None]
    return 0.5 * np.log(trust * variances + (1 - trust) * pooled)


class _Unseen(NamedTuple):
    """The validation rows of all splits: each component's error and its log noise."""

    weight: Array
    gates: Array
    errors: Array
    log_noise: Array

    @classmethod
    def of(
        cls, parts: list[_Errors], separation: float, log_noises: list[Array]
    ) -> Self:
        log_noise_by_row = [
            np.broadcast_to(log_noise, part.experts.shape)
            for part, log_noise in zip(parts, log_noises, strict=True)
        ]
        return cls(
            weight=np.concatenate([part.weight for part in parts]),
            gates=np.concatenate([part.gates for part in parts]),
            errors=np.concatenate([part.at(separation) for part in parts]),
            log_noise=np.concatenate(log_noise_by_row),
        )

    def cost(self, widening: float) -> float:
        """The negative log-likelihood."""
        log_noise = self.log_noise + widening
        z_scores = self.errors * np.exp(-log_noise)
        terms = -0.5 * z_scores**2 - log_noise - 0.5 * np.log(2 * np.pi)
        _, log_likelihoods = posterior(self.gates, terms.sum(axis=2))
        return -float(self.weight @ log_likelihoods)

    def widening(self) -> float:
        """What to add to the log noise, with a conformal allowance for few rows."""
        z_scores = self.errors * np.exp(-self.log_noise)
        n_rows = self.weight.sum()
        wanted = min(_COVERAGE * (1 + 1 / n_rows), _MAX_COVERAGE)
        lower = _NARROWEST
        upper = _WIDEST
        while upper - lower > _WIDENING_TOL:
            fraction = _CREEP if upper == _WIDEST else 0.5
            middle = lower + (upper - lower) * fraction
            levels = (self.gates[:, None] @ ndtr(z_scores * np.exp(-middle)))[:, 0]
            is_covered = np.abs(levels - 0.5) <= _COVERAGE / 2
            if self.weight @ is_covered.mean(axis=1) >= wanted * n_rows:
                upper = middle
            else:
                lower = middle
        return upper


class _Trial(NamedTuple):
    """Trials sort by cost, and then by separation."""

    cost: float
    separation: float
    widening: float


def calibrated(graph: Graph, job: Job, validated: list[Graph]) -> Graph:
    """`graph` with a new density, whose shape the validation rows choose."""
    best = _Trial(cost=np.inf, separation=0.0, widening=0.0)
    if job.splits:
        best = _best_trial(validated, job.splits)
    graph = _with_noise_scale(graph, job.rows)
    log_noise = _Errors.of(graph, job.rows).fit_log_noise(best.separation)
    return _with_density(graph, best.separation, log_noise + best.widening)


def _best_trial(graphs: list[Graph], splits: Sequence[Split]) -> _Trial:
    seen = []
    unseen = []
    for graph, split in zip(graphs, splits, strict=True):
        scaled = _with_noise_scale(graph, split.training)
        seen.append(_Errors.of(scaled, split.training))
        unseen.append(_Errors.of(scaled, split.validation))

    def trial(separation: float) -> _Trial:
        log_noises = [errors.fit_log_noise(separation) for errors in seen]
        rows = _Unseen.of(unseen, separation, log_noises)
        widening = rows.widening()
        cost = min(rows.cost(widening), rows.cost(widening + _EXTRA_WIDENING))
        widening += np.log(optimism(rows.weight.sum()))
        return _Trial(round(cost, _COST_DECIMALS), separation, widening)

    return min(map(trial, _SEPARATIONS))


def validation_widening(
    graphs: list[Graph], splits: Sequence[Split]
) -> tuple[float, float]:
    """The validation cost, and what to add to the log noise if that clearly helps."""
    samples = [first_rows(split.validation, _MAX_ROWS) for split in splits]
    pairs = list(zip(graphs, samples, strict=True))
    cost = sum(_negative_log_likelihood(graph, rows) for graph, rows in pairs)
    if not isinstance(graphs[0]["densities"].module, GaussianLogDensity):
        return cost, 0.0
    parts = [_Errors.of(graph, rows) for graph, rows in pairs]
    shape = parts[0].experts.shape[1:]
    log_noises = [
        graph.weights["densities"]["log_noise"].reshape(shape) for graph in graphs
    ]
    unseen = _Unseen.of(parts, separation=1.0, log_noises=log_noises)
    best = minimize_scalar(
        unseen.cost, bounds=(0, _WIDEST), options={"xatol": _WIDENING_TOL}
    )
    if best.fun < cost - _CLEAR_GAIN:
        return best.fun, best.x
    return cost, 0.0


def _negative_log_likelihood(graph: Graph, rows: Rows) -> float:
    return float(rows.weight @ graph.evaluate("likelihood", rows.X, rows.y)[:, 0])


def widened(graph: Graph, widening: float) -> Graph:
    if not widening:
        return graph
    log_noise = graph.weights["densities"]["log_noise"]
    return graph.extended(densities={"log_noise": log_noise + widening})


def _with_noise_scale(graph: Graph, rows: Rows) -> Graph:
    """Add a noise factor for each row. Its mean is one, to keep the noise levels."""
    rows = first_rows(rows, _MAX_ROWS)
    predicted = graph.evaluate("mixture", rows.X)
    errors = Rows(graph.evaluate(GATE_INPUT, rows.X), rows.y - predicted, rows.weight)
    graph, scales = with_noise_scale(graph, GATE_INPUT, "mixture", errors, predicted)
    level = np.log(np.average(scales, axis=0, weights=rows.weight))
    weights = dict(graph.weights[NOISE_SCALE])
    weights["values"] = weights["values"] - level[:, None]
    weights["bounds"] = weights["bounds"] - level
    return graph.extended(**{NOISE_SCALE: weights})


def _with_density(graph: Graph, separation: float, log_noise: Array) -> Graph:
    n_experts, n_outputs = log_noise.shape
    # The matrix that takes the experts and their mixture to the components' means.
    towards_mixture = (1 - separation) * np.tile(np.eye(n_outputs), n_experts)
    blend = np.vstack([separation * np.eye(log_noise.size), towards_mixture])
    steps = [
        *graph.upstream([NOISE_SCALE]),
        plain_step("means", Concatenate(), "experts", "mixture"),
        Step(
            "components",
            Linear(log_noise.size, intercept=False),
            inputs=("means",),
            owner="components",
            frozen=True,
        ),
        plain_step("densities", ScaledLogDensity(), "components", TARGET, NOISE_SCALE),
        plain_step("likelihood", MixtureLikelihood(), "gate", "densities"),
    ]
    weights = {
        "components": {"coef": blend},
        "densities": {"log_noise": log_noise.ravel()},
    }
    return replace(graph, steps=steps, weights=graph.weights | weights)


def with_widening(
    graph: Graph, intervals: Intervals, noise_scales: Array, widened_scales: Array
) -> Graph:
    """A graph on raw columns, whose noise also follows levels, gaps and later dates.

    The scales are those of the `intervals` on the validation rows. The graph's own has
    a mean of one, and has been calibrated, so its mean stays as it is.
    """
    if NOISE_SCALE not in graph.weights:
        return graph
    usual = noise_scales.mean(axis=0)
    widths = dict(intervals.widths)
    for name in widths.keys() & {"gaps", "unseen", "future"}:
        widths[name] = widths[name] / usual**2
    widths["factor"] = np.exp(np.log(noise_scales / widened_scales).mean(axis=0))
    steps = []
    for step in graph.steps:
        if step.name == "densities":
            steps.append(plain_step(_WIDENED, intervals.widening, INPUT, NOISE_SCALE))
            step = step._replace(inputs=(*step.inputs[:-1], _WIDENED))
        steps.append(step)
    return replace(graph, steps=steps).extended(**{_WIDENED: widths})
