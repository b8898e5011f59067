"""What the regressing and the classifying mixture of experts share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._base import Job, Needs, NetworkEstimator, Result
from .._data import Rows, check_weights, refuse_dask
from .._engine import VALIDATION_FRACTION
from .._utils import (
    COUNT,
    ESTIMATOR,
    N_JOBS,
    NON_NEGATIVE,
    Array,
    Constraints,
    Seed,
    Table,
    one_of,
    settings_of,
)
from ..modules import Fitted
from ._layout import EXPERT_INPUT, GATE_INPUT, responsibilities_of
from ._solver import Settings, fit_mixture

# These rows choose the number of experts and widen their noise, which takes more.
_VALIDATION_FOR_OWN_EXPERT = 0.2


class Mixture(NetworkEstimator):
    """Experts, and gates that say how far to trust each one on each row."""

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
        cost = self._graph.evaluate("likelihood", rows.X, rows.y)[:, 0]
        y_scaling = self._y_scaling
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
        return responsibilities_of(self._graph, rows)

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
        return self._in_user_scale("gate scores", GATE_INPUT)[0]

    @property
    def gate_intercept_(self) -> Array:
        return self._in_user_scale("gate scores", GATE_INPUT)[1]

    @property
    def gate_feature_names_(self) -> Array:
        return self.encoder_.get_feature_names_out()[self._columns_of(GATE_INPUT)]

    @property
    def expert_feature_names_(self) -> Array:
        return self.encoder_.get_feature_names_out()[self._columns_of(EXPERT_INPUT)]

    @property
    def reference_levels_(self) -> dict[str, Any]:
        return self.encoder_.reference_levels

    @property
    def experts_(self) -> list[Any]:
        modules = (module for _, module, _ in self.network_.nodes)
        if experts := [m.estimator for m in modules if isinstance(m, Fitted)]:
            return experts
        raise AttributeError("The built-in experts are in coef_ and intercept_.")

    def _needs(self) -> Needs:
        fraction = 0.0 if self.solver == "em" else VALIDATION_FRACTION
        if self.expert is not None:
            fraction = _VALIDATION_FOR_OWN_EXPERT
        is_em = self.solver == "em" or self.expert is not None
        options = {"is_linear": True, "categories": "reference"} if is_em else {}
        return Needs(self._encoding(self.expert is not None, **options), fraction)

    def _solve(self, job: Job) -> Result:
        return fit_mixture(job, settings_of(self, Settings))

    def _labelled(self, X: Table, y: Table) -> Rows:
        self._require_fitted()
        refuse_dask(self, X)
        return self._read_rows(self.encoder_.schema, X, y, None, reset=False)

    def _criterion(
        self, X: Table, y: Table, sample_weight: Table, price: Callable[[float], Any]
    ) -> float:
        """The deviance, plus a price for each parameter that depends on the rows."""
        log_densities = self.log_density(X, y)
        if self.n_parameters_ is None:
            raise ValueError(
                "The expert has no coef_, so its parameters cannot be counted. Compare "
                "log_density on validation rows instead."
            )
        weight = check_weights(sample_weight, len(log_densities))
        return float(
            price(weight.sum()) * self.n_parameters_ - 2 * weight @ log_densities
        )

    def _in_user_scale(
        self, node: str, source: str = EXPERT_INPUT
    ) -> tuple[Array, Array]:
        """A linear node's coefficients on the expanded columns, a row per unit.

        Along a column with a curve, they hold at its median.
        """
        if node not in (graph := self._graph).weights:
            raise AttributeError("Your own experts are in experts_.")
        tangents = self.encoder_.tangents(self.encoder_.mean[None])
        slopes, offsets = np.vstack(tangents)[:, self._columns_of(source)]
        weights = graph.weights[node]
        return weights["coef"].T * slopes, weights["intercept"] + offsets @ weights[
            "coef"
        ]

    def _columns_of(self, source: str) -> list[int]:
        picker: Any = self._graph[source].module
        return picker.columns
