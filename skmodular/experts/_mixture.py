"""What the regressing and the classifying mixture of experts share."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core.blocks import map_blocks
from .._core.params import COUNT, NON_NEGATIVE, Constraints, one_of
from .._core.rows import Rows, check_weights
from .._core.starts import first_best
from .._core.types import Array, Seed, Table
from ..modules._estimator import NetworkEstimator
from ..modules._graph import Graph
from ..modules._job import Job
from ..modules._mixture import posterior
from ..modules._network import to_graph
from ..modules._wiring import column_positions
from ._em import Experts, Run, expectation_maximization, start_responsibilities
from ._gate import Gate
from ._gradient import Descended
from ._layout import EXPERT_INPUT, GATE_INPUT, Layout

_SIZES_FOR_BIC = (1, 2, 3, 4, 5, 6, 8, 11, 16)
_EM_ITERATIONS = 1000


class Mixture(NetworkEstimator):
    """Experts, and gates that say how far to trust each one on each row."""

    _transform_node = "gate"
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "n_experts": [COUNT, tuple, list, None],
        "gate_features": ["array-like", None],
        "expert_features": ["array-like", None],
        "solver": [one_of("auto", "gradient", "em")],
        "alpha": [NON_NEGATIVE],
        "n_init": [COUNT],
        "max_iter": [COUNT, None],
        "tol": [NON_NEGATIVE],
    }

    def __init__(
        self,
        n_experts: int | tuple[int, ...] | None = None,
        *,
        gate_features: Any = None,
        expert_features: Any = None,
        solver: str = "auto",
        alpha: float = 1.0,
        n_init: int = 1,
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_experts = n_experts
        self.gate_features = gate_features
        self.expert_features = expert_features
        self.solver = solver
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize
        self.random_state = random_state

    def log_density(self, X: Table, y: Table) -> Array:
        """Return the logarithm of the density, or probability, of each row's target.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        rows = self._labelled(X, y)
        cost = to_graph(self.network_).evaluate("likelihood", rows.X, rows.y)[:, 0]
        y_scaling = self._scalings()[1]
        return -cost - (np.log(y_scaling.scale).sum() if y_scaling else 0)

    def responsibilities(self, X: Table, y: Table) -> Array:
        """Return the probability that each expert produced each row, given its target.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)

        Returns
        -------
        ndarray of shape (n_samples, n_experts_)
        """
        rows, graph = self._labelled(X, y), to_graph(self.network_)

        def of_block(X: Array, y: Array) -> Array:
            return posterior(
                graph.evaluate("gate", X), graph.evaluate("densities", X, y)
            )[0]

        return map_blocks(of_block, rows.X, rows.y, width=graph.width)

    def bic(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """Return the Bayesian information criterion; lower is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row was observed.

        Returns
        -------
        float
        """
        deviance, n_rows = self._deviance(X, y, sample_weight)
        return deviance + float(np.log(n_rows)) * self.n_parameters_

    def aic(self, X: Table, y: Table, sample_weight: Table = None) -> float:
        """Return Akaike's information criterion; lower is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row was observed.

        Returns
        -------
        float
        """
        return self._deviance(X, y, sample_weight)[0] + 2 * self.n_parameters_

    @property
    def gate_coef_(self) -> Array:
        return self._in_user_units("gate scores", GATE_INPUT)[0]

    @property
    def gate_intercept_(self) -> Array:
        return self._in_user_units("gate scores", GATE_INPUT)[1]

    def _experts(self, job: Job, layout: Layout) -> Experts:
        raise NotImplementedError

    def _n_expert_parameters(self, job: Job, layout: Layout) -> int:
        raise NotImplementedError

    def _descend(self, job: Job, layout: Layout) -> Descended:
        raise NotImplementedError

    def _solve(self, job: Job) -> Graph:
        if self.solver == "em":
            layout, graph = self._solve_by_em(job)
        else:
            layout = self._layout(
                job, self.n_experts or min(32, 1 + len(job.rows) // 8)
            )
            runs = (self._descend(job, layout) for _ in range(self.n_init))
            graph, self.n_iter_, _ = first_best(runs, lambda run: run.merit)
        self.n_experts_ = layout.n_experts
        self.n_parameters_ = self._n_parameters(job, layout)
        return graph

    def _solve_by_em(self, job: Job) -> tuple[Layout, Graph]:
        if self.n_experts:
            layout = self._layout(job, self.n_experts)
            run = self._best_em_run(job, layout)
        else:
            _, layout, run = first_best(self._em_runs_by_size(job), lambda t: -t[0])
        if not run.converged:
            warnings.warn(
                f"EM was still gaining after {len(run.objectives)} iterations. Raise "
                "max_iter or tol.",
                ConvergenceWarning,
                stacklevel=7,
            )
        self.n_iter_ = len(run.objectives)
        self.objective_curve_, self.revivals_ = np.array(run.objectives), run.revivals
        return layout, run.graph

    def _em_runs_by_size(self, job: Job) -> Iterator[tuple[float, Layout, Run]]:
        """Ever larger mixtures with their BIC, until two in a row bring no gain."""
        n_rows = max(self._total_weight, len(job.rows))
        criteria: list[float] = []
        for size in _SIZES_FOR_BIC:
            layout = self._layout(job, size)
            n_parameters = self._n_parameters(job, layout)
            if criteria and n_parameters > len(job.rows):
                return
            run = self._best_em_run(job, layout)
            criteria.append(
                n_parameters * np.log(n_rows) - 2 * n_rows * run.log_likelihood
            )
            if size == 1 or not run.has_collapsed:
                yield criteria[-1], layout, run
            if np.argmin(criteria) < len(criteria) - 2:
                return

    def _best_em_run(self, job: Job, layout: Layout) -> Run:
        def run(start: int) -> Run:
            gate, experts = (
                Gate(job.rows.X, layout, self.alpha),
                self._experts(job, layout),
            )
            shares = start_responsibilities(job.rows, layout, start, job.rng)
            with job.stage(
                "EM",
                self.max_iter or _EM_ITERATIONS,
                lambda: layout.graph(gate.coef, experts.graph()),
            ) as iterations:
                return expectation_maximization(
                    gate, experts, layout, job.rows.weight, shares, iterations, self.tol
                )

        runs = list(map(run, range(self.n_init)))
        sound = [run for run in runs if not run.has_collapsed]
        return first_best(sound or runs, lambda run: run.objectives[-1])

    def _layout(self, job: Job, n_experts: Any) -> Layout:
        branching = (
            (n_experts,) if isinstance(n_experts, Integral) else tuple(n_experts)
        )
        if not all(isinstance(n, Integral) and int(n) > 0 for n in branching):
            raise ValueError(
                f"n_experts must hold positive integers. Got {n_experts!r}."
            )
        gate_columns, expert_columns = (
            column_positions(
                getattr(self, name), job.rows.X.shape[1], job.feature_names, name
            )
            for name in ("gate_features", "expert_features")
        )
        return Layout(tuple(map(int, branching)), gate_columns, expert_columns)

    def _n_parameters(self, job: Job, layout: Layout) -> int:
        gate = (layout.n_experts - 1) * (len(layout.gate_columns) + 1)
        return gate + layout.n_experts * self._n_expert_parameters(job, layout)

    def _labelled(self, X: Table, y: Table) -> Rows:
        self._require_fitted()
        return self._read(X, y, None, reset=False)

    def _deviance(
        self, X: Table, y: Table, sample_weight: Table
    ) -> tuple[float, float]:
        log_densities = self.log_density(X, y)
        weight = check_weights(sample_weight, len(log_densities))
        return -2 * float(weight @ log_densities), weight.sum()

    def _in_user_units(
        self, node: str, source: str = EXPERT_INPUT
    ) -> tuple[Array, Array]:
        """A linear node's coefficients on the raw columns, a row per unit."""
        picker: Any = to_graph(self.network_)[source].module
        scaling, weights = self._scalings()[0], self._weights[node]
        coef = weights["coef"].T / scaling.divisor[picker.columns]
        return coef, weights["intercept"] - coef @ scaling.mean[picker.columns]
