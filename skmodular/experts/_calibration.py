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

from .._base import NOISE_SCALE, Job, with_noise_scale
from .._data import Rows, Split, first_rows
from .._engine import TARGET, Graph, Step, plain_step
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

_SEPARATIONS = (1.0, 0.5, 0.2, 0.0)
_MAX_ROWS = 3000
_COVERAGE = 0.9
# The logarithm of the widening. A much narrower density would understate heavy tails.
_NARROWEST, _WIDEST = -0.25, 2 - float(np.log(MIN_NOISE))
_CLEAR_GAIN = 4.0  # in log-likelihood
# Each noise level is drawn towards the common one by this many imaginary rows.
_PRIOR_ROWS = 20


class _Errors(NamedTuple):
    """The errors of the mixture and of its experts, over the noise scale."""

    weight: Array
    gates: Array
    experts: Array  # (n_rows, n_experts, n_outputs)
    mixture: Array  # (n_rows, 1, n_outputs)

    @classmethod
    def of(cls, graph: Graph, rows: Rows) -> Self:
        rows = first_rows(rows, _MAX_ROWS)
        gates, experts = (graph.evaluate(node, rows.X) for node in ("gate", "experts"))
        errors = experts.reshape(*gates.shape, -1) - rows.y[:, None]
        if NOISE_SCALE in graph.weights:
            errors /= graph.evaluate(NOISE_SCALE, rows.X)[:, None]
        return cls(rows.weight, gates, errors, gates[:, None] @ errors)

    def at(self, separation: float) -> Array:
        return self.mixture + separation * (self.experts - self.mixture)

    def fit_log_noise(self, separation: float) -> Array:
        """A few steps of EM on the noise levels alone."""
        errors, zeros = (
            self.at(separation).reshape(len(self.gates), -1),
            0 * self.mixture[:, 0],
        )
        common = np.average(self.mixture[:, 0] ** 2, axis=0, weights=self.weight)
        log_noise = np.tile(0.5 * np.log(common + 1e-12), (self.gates.shape[1], 1))
        for _ in range(2):
            counts = posterior(self.gates, log_densities(errors, zeros, log_noise))[0]
            counts *= self.weight[:, None]
            log_noise = fit_log_noise(errors, zeros, counts, 0, 1e-12)
            share = (counts.sum(axis=0) / (counts.sum(axis=0) + _PRIOR_ROWS))[:, None]
            pooled = counts.sum(axis=0) @ np.exp(2 * log_noise) / counts.sum()
            log_noise = 0.5 * np.log(
                share * np.exp(2 * log_noise) + (1 - share) * pooled
            )
        return log_noise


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
        own = (
            (
                e.weight,
                e.gates,
                e.at(separation),
                np.broadcast_to(log_noise, e.experts.shape),
            )
            for e, log_noise in zip(parts, log_noises, strict=True)
        )
        return cls(*map(np.concatenate, zip(*own, strict=True)))

    def cost(self, widening: float) -> float:
        log_noise = self.log_noise + widening
        terms = (
            -0.5 * (self.errors * np.exp(-log_noise)) ** 2
            - log_noise
            - 0.5 * np.log(2 * np.pi)
        )
        return -float(self.weight @ posterior(self.gates, terms.sum(axis=2))[1])

    def widening(self) -> float:
        """What to add to the log noise, with a conformal allowance for few rows."""
        scores, n_rows = self.errors * np.exp(-self.log_noise), self.weight.sum()
        wanted = min(_COVERAGE * (1 + 1 / n_rows), 1 - 1e-9)
        lower, upper = _NARROWEST, _WIDEST
        while upper - lower > 0.02:
            middle = lower + (upper - lower) * (0.05 if upper == _WIDEST else 0.5)
            levels = (self.gates[:, None] @ ndtr(scores * np.exp(-middle)))[:, 0]
            covered = self.weight @ (np.abs(levels - 0.5) <= _COVERAGE / 2).mean(axis=1)
            lower, upper = (
                (lower, middle) if covered >= wanted * n_rows else (middle, upper)
            )
        return upper


def calibrated(graph: Graph, job: Job, validated: list[Graph]) -> Graph:
    """`graph` with a new density, judged by how such a one does on each split."""
    separation, widening = 0.0, 0.0
    if job.splits:
        trials = [
            (_with_noise_scale(own, split.training), split)
            for own, split in zip(validated, job.splits, strict=True)
        ]
        seen = [_Errors.of(own, split.training) for own, split in trials]
        unseen = [_Errors.of(own, split.validation) for own, split in trials]

        def trial(separation: float) -> tuple[float, float, float]:
            rows = _Unseen.of(
                unseen, separation, [e.fit_log_noise(separation) for e in seen]
            )
            widening = rows.widening()
            return (
                round(min(map(rows.cost, (widening, widening + 0.3))), 6),
                separation,
                widening,
            )

        _, separation, widening = min(map(trial, _SEPARATIONS))
    graph = _with_noise_scale(graph, job.rows)
    log_noise = _Errors.of(graph, job.rows).fit_log_noise(separation) + widening
    return _with_density(graph, separation, log_noise)


def validation_widening(
    graphs: list[Graph], splits: Sequence[Split]
) -> tuple[float, float]:
    """The validation cost, and any clear need to add to the log noise."""
    pairs = [
        (g, first_rows(s.validation, _MAX_ROWS))
        for g, s in zip(graphs, splits, strict=True)
    ]
    cost = sum(
        float(r.weight @ g.evaluate("likelihood", r.X, r.y)[:, 0]) for g, r in pairs
    )
    if not isinstance(graphs[0]["densities"].module, GaussianLogDensity):
        return cost, 0.0
    parts = [_Errors.of(*pair) for pair in pairs]
    shape = parts[0].experts.shape[1:]
    rows = _Unseen.of(
        parts, 1.0, [g.weights["densities"]["log_noise"].reshape(shape) for g in graphs]
    )
    best = minimize_scalar(rows.cost, bounds=(0, _WIDEST), options={"xatol": 0.02})
    return (best.fun, best.x) if best.fun < cost - _CLEAR_GAIN else (cost, 0.0)


def widened(graph: Graph, widening: float) -> Graph:
    if not widening:
        return graph
    log_noise = graph.weights["densities"]["log_noise"]
    return graph.extended(densities={"log_noise": log_noise + widening})


def _with_noise_scale(graph: Graph, rows: Rows) -> Graph:
    """The factor has a mean of one, so that the noise levels keep their meaning."""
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
            ("means",),
            "components",
            True,
        ),
        plain_step("densities", ScaledLogDensity(), "components", TARGET, NOISE_SCALE),
        plain_step("likelihood", MixtureLikelihood(), "gate", "densities"),
    ]
    weights = {
        "components": {"coef": blend},
        "densities": {"log_noise": log_noise.ravel()},
    }
    return replace(graph, steps=steps, weights=graph.weights | weights)
