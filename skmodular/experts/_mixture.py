"""What the regressing and the classifying mixture of experts share."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._base import Job, Needs, NetworkEstimator, Result
from .._data import AllRows, Rows, refuse_dask
from .._engine import VALIDATION_FRACTION
from .._families import FAMILIES
from .._utils import (
    COUNT,
    ESTIMATOR,
    N_JOBS,
    NON_NEGATIVE,
    REPEATS,
    SHARE,
    Array,
    Constraints,
    State,
    Table,
    one_of,
    settings_of,
)
from ..modules import Fitted
from ._evidence import Grouping, with_evidence
from ._inference import MAX_PARAMETERS
from ._layout import EXPERT_INPUT, GATE_INPUT, posterior_of
from ._selection import criteria
from ._solver import Settings, fit_mixture, with_exposure
from ._targets import checked_targets, read_exposure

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
        "n_init": [REPEATS],
        "early_stopping": ["boolean"],
        "max_iter": [COUNT, None],
        "tol": [NON_NEGATIVE],
        "min_share": [SHARE, None],
        "frequency_weights": ["boolean"],
        "n_jobs": N_JOBS,
    }

    family = "gaussian"  # which a classifier ignores
    _inference: State = {}  # what EM adds
    _needs_exposure = False

    def log_density(
        self, X: Table, y: Table, *, groups: Table = None, exposure: Table = None
    ) -> Array:
        """Return the logarithm of the density, or probability, of each row's target.

        With ``groups``, each group's joint log density is divided evenly among its
        rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        _, log_likelihoods, grouping = self._posterior(X, y, None, groups, exposure)
        return grouping.by_row(
            log_likelihoods
            / grouping.totals(np.ones((len(grouping.row_weight), 1)))[:, 0]
        )

    def responsibilities(
        self, X: Table, y: Table, *, groups: Table = None, exposure: Table = None
    ) -> Array:
        """Return the probability that each expert produced each row, given its target.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_experts)
        """
        shares, _, grouping = self._posterior(X, y, None, groups, exposure)
        return grouping.by_row(shares)

    def bic(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        exposure: Table = None,
    ) -> float:
        """Return the Bayesian information criterion; lower is better.

        It counts the rows, also with ``groups``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row was observed.
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        float
        """
        return self._criteria(X, y, sample_weight, groups, exposure)["bic"]

    def aic(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        exposure: Table = None,
    ) -> float:
        """Return Akaike's information criterion; lower is better.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row was observed.
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        float
        """
        return self._criteria(X, y, sample_weight, groups, exposure)["aic"]

    def icl(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        exposure: Table = None,
    ) -> float:
        """Return the integrated completed likelihood; lower is better.

        It is BIC less twice the sum of the logarithms of the largest responsibilities,
        and so favours experts that are clearly apart.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row was observed.
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        float
        """
        return self._criteria(X, y, sample_weight, groups, exposure)["icl"]

    @property
    def selection_(self) -> dict[str, Array]:
        return self._from_em("selection")

    @property
    def shares_(self) -> Array:
        return self._from_em("shares")

    @property
    def coef_(self) -> Array:
        # scikit-learn's feature selection would take it for the columns' importance.
        if not hasattr(self, "objective_curve_"):
            raise AttributeError(
                "Only solver='em' has coef_. Read expert_coef_ or feature_importances_."
            )
        return self.expert_coef_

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
        fraction = (
            0.0 if self.solver == "em" else VALIDATION_FRACTION * self.early_stopping
        )
        if self.expert is not None:
            fraction = _VALIDATION_FOR_OWN_EXPERT
        is_em = self.solver == "em" or self.expert is not None
        options = {"is_linear": True, "categories": "reference"} if is_em else {}
        encoding = self._encoding(self.expert is not None, **options)
        return Needs(
            encoding, fraction, raw_target=not FAMILIES[self.family].is_location_scale
        )

    @property
    def _shares_folds(self) -> bool:
        return self.early_stopping and self.solver != "em" and self.expert is None

    def _split(self, job: Job, given: AllRows) -> Job:
        self._inference = {}
        if self.solver == "em" or self.expert is not None:
            factors = self._class_factors(given.class_mass)
            job = with_evidence(job, cast(Rows, given), self.frequency_weights, factors)
        return super()._split(job, given)

    def _solve(self, job: Job) -> Result:
        return fit_mixture(job, settings_of(self, Settings))

    def _from_em(self, name: str) -> Any:
        self._require_fitted()
        if self._inference.get(name) is None:
            raise AttributeError(
                "This needs a fit with solver='em'. Standard errors also need the "
                "built-in "
                f"experts (expert=None), with at most {MAX_PARAMETERS:,} parameters."
            )
        return self._inference[name]

    def _labelled(
        self, X: Table, y: Table, sample_weight: Table, groups: Table, exposure: Table
    ) -> Rows:
        self._require_fitted()
        refuse_dask(self, X)
        if exposure is None and self._needs_exposure:
            raise ValueError(
                "The model was fitted with exposure, so y needs its exposure too."
            )
        rows = self._read_rows(self.encoder_.schema, X, y, sample_weight, False, groups)
        return checked_targets(
            replace(rows, exposure=read_exposure(exposure, len(rows), self.family)),
            self.family,
        )

    def _grouping(self, weight: Array, subjects: Array | None) -> Grouping:
        """Only under EM does a group share its expert."""
        return Grouping.of(
            weight, subjects if hasattr(self, "objective_curve_") else None
        )

    def _posterior(
        self, X: Table, y: Table, sample_weight: Table, groups: Table, exposure: Table
    ) -> tuple[Array, Array, Grouping]:
        """Each unit's responsibilities and log-likelihood."""
        rows, graph = self._labelled(X, y, sample_weight, groups, exposure), self._graph
        grouping = self._grouping(rows.weight, rows.subjects)
        shares, log_likelihoods = posterior_of(
            graph,
            with_exposure(rows) if FAMILIES[self.family].is_count else rows,
            grouping,
        )
        if rows.has_classes and grouping.of_row is None:  # as calibrated
            log_likelihoods = np.log(
                graph.evaluate(graph.output, rows.X)[range(len(rows)), rows.labels]
            )
        elif y_scaling := self._y_scaling:
            log_likelihoods -= (
                grouping.totals(np.ones((len(rows), 1)))[:, 0]
                * np.log(y_scaling.scale).sum()
            )
        return shares, log_likelihoods, grouping

    def _criteria(self, *arguments: Table) -> dict[str, float]:
        shares, log_likelihoods, grouping = self._posterior(*arguments)
        if self.n_parameters_ is None:
            raise ValueError(
                "The expert has no coef_, so its parameters cannot be counted. Compare "
                "log_density on validation rows instead."
            )
        return criteria(
            shares,
            log_likelihoods,
            grouping.weight,
            grouping.row_weight.sum(),
            self.n_parameters_,
        )

    def _in_user_scale(
        self, node: str, source: str = EXPERT_INPUT
    ) -> tuple[Array, Array]:
        """A linear node's coefficients on the expanded columns, a row per unit.

        Along a column with a curve, they hold at its median.
        """
        if node not in (graph := self._graph).weights:
            raise AttributeError("Your own experts are in experts_.")
        slopes, offsets = self._tangents(source)
        weights = graph.weights[node]
        return weights["coef"].T * slopes, weights["intercept"] + offsets @ weights[
            "coef"
        ]

    def _tangents(self, source: str) -> Array:
        tangents = self.encoder_.tangents(self.encoder_.mean[None])
        return np.vstack(tangents)[:, self._columns_of(source)]

    def _columns_of(self, source: str) -> list[int]:
        picker: Any = self._graph[source].module
        return picker.columns
