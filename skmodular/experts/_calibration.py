"""Giving a mixture that was trained for its mean a density that holds on new rows.

Experts that are trained together need not each be right: two may err in opposite ways
and cancel. Their spread then overstates the uncertainty. So the density's components
are drawn towards the mixture's mean, which leaves that mean where it is, as far as
validation rows ask. Where the target really has several modes, they ask for nothing.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar

from .._data import Rows, first_rows
from .._engine import Graph, Step, Training, plain_step
from .._numerics import posterior
from .._utils import Array
from ..modules import Concatenate, Linear
from ._gaussian import fit_log_noise, log_densities

_SEPARATIONS = (1.0, 0.6, 0.3, 0.1, 0.0)
_MAX_ROWS = 4000
_CLEAR_GAIN = 4.0  # in log-likelihood

# Each noise level is drawn towards the common one by this many imaginary rows.
_PRIOR_ROWS = 3


class _Outputs(NamedTuple):
    rows: Rows
    gates: Array
    experts: Array
    mixture: Array

    @classmethod
    def of(cls, graph: Graph, rows: Rows) -> Self:
        rows = first_rows(rows, _MAX_ROWS)
        return cls(
            rows, *(graph.evaluate(n, rows.X) for n in ("gate", "experts", "mixture"))
        )

    def means(self, separation: float) -> Array:
        blend = _blend(self.gates.shape[1], self.mixture.shape[1], separation)
        return np.hstack([self.experts, self.mixture]) @ blend

    def fit_log_noise(self, separation: float) -> Array:
        """A few steps of EM on the noise levels alone."""
        y, weight, means = self.rows.y, self.rows.weight, self.means(separation)
        common = np.average((self.mixture - y) ** 2, axis=0, weights=weight)
        log_noise = np.tile(0.5 * np.log(common + 1e-12), (self.gates.shape[1], 1))
        for _ in range(3):
            counts = posterior(self.gates, log_densities(means, y, log_noise))[0]
            counts *= weight[:, None]
            log_noise = fit_log_noise(
                means, y, counts, _PRIOR_ROWS * common, _PRIOR_ROWS
            )
        return log_noise

    def best_widening(self, separation: float, log_noise: Array) -> tuple[float, float]:
        """The least cost that adding to `log_noise` can reach, and what to add."""
        y, weight, means = self.rows.y, self.rows.weight, self.means(separation)
        best = minimize_scalar(
            lambda shift: (
                -weight
                @ posterior(self.gates, log_densities(means, y, log_noise + shift))[1]
            ),
            bounds=(-0.3, 8),
            options={"xatol": 0.02},
        )
        return best.fun, best.x


def calibrated(graph: Graph, rows: Rows, training: Training) -> Graph:
    """`graph` with a new density, judged on the rows that `training` held out."""
    separation, widening = 1.0, 0.0
    if training.training_rows and training.validation:
        seen = _Outputs.of(training.validated, training.training_rows)
        unseen = _Outputs.of(training.validated, training.validation)
        trials = {
            s: unseen.best_widening(s, seen.fit_log_noise(s)) for s in _SEPARATIONS
        }
        separation = min(trials, key=lambda s: round(trials[s][0], 6))
        widening = trials[separation][1]
    log_noise = _Outputs.of(graph, rows).fit_log_noise(separation) + widening
    blend = _blend(len(log_noise), rows.y.shape[1], separation)

    *steps, likelihood = (step for step in graph.steps if step.name != "densities")
    densities = graph["densities"]
    steps += [
        plain_step("means", Concatenate(), "experts", "mixture"),
        Step(
            "components",
            Linear(blend.shape[1], intercept=False),
            ("means",),
            "components",
            True,
        ),
        densities._replace(inputs=("components", densities.inputs[1])),
        likelihood,
    ]
    weights = {
        "components": {"coef": blend},
        "densities": {"log_noise": log_noise.ravel()},
    }
    return replace(graph, steps=steps, weights=graph.weights | weights)


def validation_widening(graph: Graph, validation: Rows) -> tuple[float, float]:
    """The validation cost, and any clear need to add to the log noise."""
    validation = first_rows(validation, _MAX_ROWS)
    costs = graph.evaluate("likelihood", validation.X, validation.y)[:, 0]
    cost = float(validation.weight @ costs)
    if validation.has_classes:
        return cost, 0.0
    log_noise = graph.weights["densities"]["log_noise"]
    best, widening = _Outputs.of(graph, validation).best_widening(1.0, log_noise)
    return (best, widening) if best < cost - _CLEAR_GAIN else (cost, 0.0)


def widened(graph: Graph, widening: float) -> Graph:
    if not widening:
        return graph
    log_noise = graph.weights["densities"]["log_noise"]
    return graph.extended(densities={"log_noise": log_noise + widening})


def _blend(n_experts: int, n_outputs: int, separation: float) -> Array:
    """The matrix that takes the experts and their mixture to the components' means."""
    towards_mixture = (1 - separation) * np.tile(np.eye(n_outputs), n_experts)
    return np.vstack([separation * np.eye(n_experts * n_outputs), towards_mixture])
