"""Cascade correlation as an estimator."""

import numpy as np

from .._core.params import (
    COUNT,
    COUNT_OR_ZERO,
    FRACTION,
    NON_NEGATIVE,
    Constraints,
    one_of,
)
from .._core.rows import Rows
from .._core.types import Array, Seed
from ..modules._cascade import ACTIVATIONS, Cascade
from ..modules._estimator import NetworkEstimator, NetworkRegressor
from ..modules._graph import INPUT, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear
from ._candidates import CRITERIA
from ._growth import Growth, PoolSettings, Unit
from ._output import LeastSquaresOutput


class _CascadeCorrelation(NetworkEstimator):
    _transform_node = "cascade"
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "max_hidden_units": [COUNT_OR_ZERO],
        "n_candidates": [COUNT],
        "activation": [one_of(*ACTIVATIONS, "mixed")],
        "criterion": [one_of(*CRITERIA)],
        "candidate_steps": [COUNT],
        "candidate_decay": [NON_NEGATIVE],
        "alpha": [NON_NEGATIVE],
        "early_stopping": ["boolean"],
        "validation_fraction": [FRACTION],
        "n_iter_no_change": [COUNT],
        "error_goal": [NON_NEGATIVE],
    }

    def __init__(
        self,
        max_hidden_units: int = 100,
        *,
        n_candidates: int = 12,
        activation: str = "tanh",
        criterion: str = "projection",
        candidate_steps: int = 30,
        candidate_decay: float = 4.0,
        alpha: float = 2.0,
        early_stopping: bool = True,
        validation_fraction: float = 0.12,
        n_iter_no_change: int = 12,
        error_goal: float = 1e-6,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.max_hidden_units = max_hidden_units
        self.n_candidates = n_candidates
        self.activation = activation
        self.criterion = criterion
        self.candidate_steps = candidate_steps
        self.candidate_decay = candidate_decay
        self.alpha = alpha
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.error_goal = error_goal
        self.standardize = standardize
        self.random_state = random_state

    def _solve(self, job: Job) -> Graph:
        fraction = self.validation_fraction if self.early_stopping else 0
        growth = self._growth(*job.rows.hold_out(fraction), units=[])
        n_units = self._grow(growth, job)
        if self.early_stopping:
            growth = self._growth(job.rows, job.rows[:0], growth.units[:n_units])
        self.n_hidden_units_ = n_units
        return _graph(growth.units, growth.output.coef)

    def _growth(self, training: Rows, held_out: Rows, units: list[Unit]) -> Growth:
        growth = Growth(training, held_out, LeastSquaresOutput(training, self.alpha))
        for unit in units:
            growth.install(unit)
        return growth

    def _grow(self, growth: Growth, job: Job) -> int:
        """Recruit units until there is a reason to stop; return how many to keep."""
        kinds = ACTIVATIONS if self.activation == "mixed" else [self.activation]
        settings = PoolSettings(
            [kinds[i % len(kinds)] for i in range(self.n_candidates)],
            self.criterion,
            self.candidate_steps,
            self.candidate_decay,
        )
        costs = [growth.held_out_cost()]
        with job.stage(
            "grow",
            self.max_hidden_units,
            lambda: _graph(growth.units, growth.output.coef),
        ) as rounds:
            for _ in rounds:
                n_idle = len(costs) - 1 - np.argmin(costs)
                if (
                    growth.output.error <= self.error_goal
                    or n_idle >= self.n_iter_no_change
                ):
                    break
                growth.recruit(settings, job.rng)
                costs.append(growth.held_out_cost())
        return int(np.argmin(costs))


def _graph(units: list[Unit], output_coef: Array) -> Graph:
    coef = np.zeros((len(units), len(output_coef)))
    for row, unit in zip(coef, units, strict=True):
        row[: len(unit.weights)] = unit.weights
    return Graph(
        [
            plain_step("cascade", Cascade([unit.activation for unit in units]), INPUT),
            plain_step("readout", Linear(output_coef.shape[1]), "cascade"),
        ],
        "readout",
        {
            "cascade": {"coef": coef[:, 1:].copy(), "intercept": coef[:, 0].copy()},
            "readout": {"coef": output_coef[1:], "intercept": output_coef[0]},
        },
    )


class CascadeCorrelationRegressor(NetworkRegressor, _CascadeCorrelation):
    """Cascade correlation: a network that grows one frozen hidden unit at a time.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import CascadeCorrelationRegressor
    >>> X, y = make_friedman1(500, random_state=0)
    >>> model = CascadeCorrelationRegressor(random_state=0).fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:]) > 0.95
    True
    """
