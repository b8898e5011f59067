"""What the regressing and the classifying mixture of experts share."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from .._core.base import seeded_clone
from .._core.params import (
    COUNT,
    ESTIMATOR,
    N_JOBS,
    NON_NEGATIVE,
    Constraints,
    counts_in,
    one_of,
)
from .._core.rows import Rows
from .._core.starts import first_best
from .._core.types import Array, Seed, Table
from .._core.weights import check_weights
from ..modules._estimator import NetworkEstimator
from ..modules._fitted import Fitted
from ..modules._graph import Graph
from ..modules._job import Job
from ..modules._network import to_graph
from ..modules._training import warn_if_short
from ..modules._wiring import column_positions
from ._em import Experts, Run
from ._gradient import Descended
from ._layout import EXPERT_INPUT, GATE_INPUT, Layout, responsibilities_of
from ._selection import SIZES, Search
from ._supplied import SuppliedExperts

_EM_ITERATIONS, _EM_ROWS = 1000, 50_000
# Each expert solves a system of this size in every iteration.
_MAX_EM_COLUMNS = 2000


class Mixture(NetworkEstimator):
    """Experts, and gates that say how far to trust each one on each row."""

    _built_in_experts: Any
    _descend: Callable[[Job, Layout, float, int | None], Descended]
    _transform_node = "gate"
    _fits_chunks = True
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "n_experts": [COUNT, tuple, list, None],
        "expert": [ESTIMATOR, None],
        "gate_features": ["array-like", None],
        "expert_features": ["array-like", None],
        "solver": [one_of("auto", "gradient", "em")],
        "alpha": [NON_NEGATIVE],
        "n_init": [COUNT],
        "max_iter": [COUNT, None],
        "tol": [NON_NEGATIVE],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        n_experts: int | tuple[int, ...] | None = None,
        *,
        expert: Any = None,
        gate_features: Any = None,
        expert_features: Any = None,
        solver: str = "auto",
        alpha: float = 1.0,
        n_init: int = 1,
        max_iter: int | None = None,
        tol: float = 1e-5,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_experts = n_experts
        self.expert = expert
        self.gate_features = gate_features
        self.expert_features = expert_features
        self.solver = solver
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.standardize = standardize
        self.n_jobs = n_jobs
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
        ndarray of shape (n_samples, n_experts)
        """
        rows = self._labelled(X, y)
        return responsibilities_of(to_graph(self.network_), rows)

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
        return self._criterion(X, y, sample_weight, np.log)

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
        return self._criterion(X, y, sample_weight, lambda n_rows: 2)

    @property
    def gate_coef_(self) -> Array:
        return self._in_user_units("gate scores", GATE_INPUT)[0]

    @property
    def gate_intercept_(self) -> Array:
        return self._in_user_units("gate scores", GATE_INPUT)[1]

    @property
    def experts_(self) -> list[Any]:
        modules = (module for _, module, _ in self.network_.nodes)
        if experts := [m.estimator for m in modules if isinstance(m, Fitted)]:
            return experts
        raise AttributeError("The built-in experts are in coef_ and intercept_.")

    def _n_expert_parameters(self, layout: Layout) -> int:
        raise NotImplementedError

    def _size_for_gradient(self, rows: Rows) -> int:
        raise NotImplementedError

    def _has_supplied_parts(self) -> bool:
        return self.expert is not None

    def _solve(self, job: Job) -> Graph:
        if self.n_experts is not None and not counts_in(self.n_experts, "n_experts"):
            raise ValueError(
                "n_experts is empty. Give a number, or one for each level."
            )
        for stale in "objective_curve_", "revivals_":
            self.__dict__.pop(stale, None)
        if self.solver == "em" or self.expert is not None:
            run = self._solve_by_em(job)
            layout, graph, self.n_iter_ = run.layout, run.graph, len(run.objectives)
            self.objective_curve_, self.revivals_ = (
                np.array(run.objectives),
                run.revivals,
            )
        else:
            layout = self._layout(
                job, self.n_experts or self._size_for_gradient(job.rows)
            )
            descend, settings = self._descend, (layout, self.alpha, self.max_iter)
            runs = job.restarts(
                lambda job, _: descend(job, *settings), range(self.n_init)
            )
            graph, self.n_iter_, _, is_falling = first_best(runs, lambda run: run.merit)
            warn_if_short(is_falling, self.max_iter)
        self.n_experts_ = layout.n_experts
        is_linear = self.expert is None or hasattr(
            graph["expert 0"].module.estimator, "coef_"
        )
        self.n_parameters_ = self._n_parameters(layout) if is_linear else None
        return graph

    def _solve_by_em(self, job: Job) -> Run:
        layouts = [
            self._layout(job, n)
            for n in ([self.n_experts] if self.n_experts else SIZES)
        ]
        settings = self.alpha, self.n_init, self.max_iter or _EM_ITERATIONS, self.tol
        if self.expert is None:
            run = self._em_on_built_in_experts(job, layouts, settings)
        else:
            search = Search(self._supplied(job), *settings, descends=False)
            run = search.by_held_out_rows(job.whole("Your own expert"), layouts)
        if not run.converged:
            warnings.warn(
                f"EM was still gaining after {len(run.objectives)} iterations. Raise "
                "max_iter or tol.",
                ConvergenceWarning,
                stacklevel=7,
            )
        return run

    def _em_on_built_in_experts(
        self, job: Job, layouts: list[Layout], settings: tuple[float, int, int, float]
    ) -> Run:
        if (width := len(layouts[0].expert_columns)) > _MAX_EM_COLUMNS:
            raise ValueError(
                f"EM takes experts of up to {_MAX_EM_COLUMNS} columns, and these have "
                f"{width}. Use solver='gradient', or give fewer expert_features."
            )
        experts = partial(self._built_in_experts, alpha=self.alpha)
        search = Search(experts, *settings, descends=not job.rows.has_classes)
        job = job.sampled(layouts[-1].n_experts * job.rows.y.shape[1], _EM_ROWS)
        n_rows = len(job.rows) if job.larger else max(self._total_weight, len(job.rows))
        run = search.by_bic(job, layouts, self._n_parameters, n_rows)
        # EM's fixed points are where the likelihood's gradient vanishes.
        on_experts = experts(job.rows[:1], run.layout).penalty[0]
        penalty = {
            (node, "coef"): on_node / job.rows.n_observations
            for node, on_node in [
                ("gate scores", self.alpha),
                ("experts", on_experts),
                ("expert scores", on_experts),
            ]
        }
        return replace(run, graph=job.finished(run.graph, penalty))

    def _supplied(self, job: Job) -> Callable[[Rows, Layout], Experts]:
        method = "predict_proba" if job.rows.has_classes else "predict"
        if self.solver == "gradient":
            raise ValueError("No gradient reaches your own expert. Use solver='em'.")
        if not (
            has_fit_parameter(self.expert, "sample_weight")
            and hasattr(self.expert, method)
        ):
            raise ValueError(
                f"expert must take sample_weight in fit and have {method}, but "
                f"{self.expert!r} does not. The columns are scaled for it, so it "
                "needs no Pipeline for that."
            )
        return partial(SuppliedExperts, template=seeded_clone(self.expert, job.rng))

    def _layout(self, job: Job, n_experts: Any) -> Layout:
        gate_columns, expert_columns = (
            column_positions(
                getattr(self, name), job.rows.X.shape[1], job.feature_names, name
            )
            for name in ("gate_features", "expert_features")
        )
        return Layout(counts_in(n_experts, "n_experts"), gate_columns, expert_columns)

    def _n_parameters(self, layout: Layout) -> int:
        gate = (layout.n_experts - 1) * (len(layout.gate_columns) + 1)
        return gate + layout.n_experts * self._n_expert_parameters(layout)

    def _labelled(self, X: Table, y: Table) -> Rows:
        self._require_fitted()
        return self._read(X, y, None, reset=False)

    def _criterion(
        self, X: Table, y: Table, sample_weight: Table, price: Callable[[float], Any]
    ) -> float:
        """The deviance, plus a price for each parameter that depends on the rows."""
        log_densities = self.log_density(X, y)
        if self.n_parameters_ is None:
            raise ValueError(
                "The expert has no coef_, so its parameters cannot be counted. Compare "
                "log_density on held-out rows instead."
            )
        weight = check_weights(sample_weight, len(log_densities))
        return float(
            price(weight.sum()) * self.n_parameters_ - 2 * weight @ log_densities
        )

    def _in_user_units(
        self, node: str, source: str = EXPERT_INPUT
    ) -> tuple[Array, Array]:
        """A linear node's coefficients on the raw columns, a row per unit."""
        if node not in self._weights:
            raise AttributeError("Your own experts are in experts_.")
        picker: Any = to_graph(self.network_)[source].module
        scaling, weights = self._scalings()[0], self._weights[node]
        coef = weights["coef"].T / scaling.divisor[picker.columns]
        return coef, weights["intercept"] - coef @ scaling.mean[picker.columns]
