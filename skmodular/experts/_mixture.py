"""What the regressing and the classifying mixture of experts share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from .._base import (
    EncodedJob,
    Holdout,
    Learner,
    Needs,
    NetworkEstimator,
    ScaledJob,
    WeightMeaning,
)
from .._data import Rows, refuse_dask
from .._engine import VALIDATION_FRACTION
from .._families import FamilyLike, family_of
from .._utils import (
    COUNT,
    ESTIMATOR,
    N_JOBS,
    NON_NEGATIVE,
    REPEATS,
    SHARE,
    Array,
    Constraints,
    Table,
    one_of,
    settings_of,
)
from ..modules import Columns, Fitted
from ._calibration import with_widening
from ._criteria import Totals, unscaled
from ._evidence import Grouping
from ._inference import MAX_PARAMETERS
from ._layout import EXPERT_INPUT, GATE_INPUT, GATE_SCORES, posterior_of
from ._scales import tangents_of
from ._solver import Settings, fit_mixture
from ._state import Inference
from ._targets import check_targets, read_exposure, with_exposure

Found = TypeVar("Found")

# These rows choose the number of experts and widen their noise, which takes more.
_VALIDATION_FOR_SUPPLIED_EXPERT = 0.2


class Coefficients(NamedTuple):
    """A linear node's weights, with a row for each output."""

    coef: Array
    intercept: Array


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

    # A classifier has none of these settings.
    family: FamilyLike = "gaussian"
    zero_inflated = False
    shared_features: Any = None
    _inference: Inference | None = None
    _needs_exposure: bool = False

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
        _, log_likelihoods, grouping = self._posterior(X, y, groups, exposure)
        return grouping.by_row(log_likelihoods / grouping.sizes())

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
        shares, _, grouping = self._posterior(X, y, groups, exposure)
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
        return self._from_em(lambda inference: inference.selection)

    @property
    def log_likelihood_(self) -> float:
        return float(self._chosen_criteria["log_likelihood"])

    @property
    def _chosen_criteria(self) -> dict[str, float]:
        (place,) = np.flatnonzero(self.selection_["n_experts"] == self.n_experts_)
        return {name: values[place] for name, values in self.selection_.items()}

    @property
    def shares_(self) -> Array:
        return self._from_em(lambda inference: inference.shares)

    @property
    def coef_(self) -> Array:
        # scikit-learn's feature selection would take it for the columns' importance.
        if not self._inference:
            raise AttributeError(
                "Only solver='em' has coef_. Read expert_coef_ or feature_importances_."
            )
        return self.expert_coef_

    @property
    def gate_coef_(self) -> Array:
        return self._in_user_scale(GATE_SCORES, GATE_INPUT).coef

    @property
    def gate_intercept_(self) -> Array:
        return self._in_user_scale(GATE_SCORES, GATE_INPUT).intercept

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
    def experts_(self) -> list[BaseEstimator]:
        modules = (module for _, module, _ in self.network_.nodes)
        experts = [module.estimator for module in modules if isinstance(module, Fitted)]
        if experts:
            return experts
        raise AttributeError("The built-in experts are in coef_ and intercept_.")

    def _learner(self) -> Learner:
        has_expert = self.expert is not None
        settings = settings_of(self, Settings)
        uses_em = settings.uses_em
        folds = None
        if has_expert:
            folds = Holdout(_VALIDATION_FOR_SUPPLIED_EXPERT)
        elif self.early_stopping and not uses_em:
            folds = Holdout(VALIDATION_FRACTION)
        columns = self._column_needs(has_expert)
        if uses_em:
            columns = columns._replace(
                is_linear=True, categories="reference", unpooled=self._chosen_columns()
            )
        weights: WeightMeaning = "frequency" if self.frequency_weights else "survey"
        fits_mean = family_of(self.family).is_least_squares and not uses_em
        needs = Needs(
            columns,
            ScaledJob if family_of(self.family).is_location_scale else EncodedJob,
            self._class_weight,
            needs_spread=True,
            resists_outliers=fits_mean,
            weights=weights if uses_em else None,
        )
        return Learner(
            needs,
            partial(fit_mixture, settings=settings),
            folds,
            check_targets=partial(check_targets, name=self.family),
            shares_folds=bool(folds) and not uses_em,
            has_intervals=fits_mean,
            widen_density=with_widening,
        )

    def _chosen_columns(self) -> tuple[tuple[str, tuple[Any, ...] | None], ...]:
        names = ["expert_features", "gate_features"]
        if self.shared_features is not None:
            names.append("shared_features")
        choices = {name: getattr(self, name) for name in names}
        return tuple(
            (name, None if chosen is None else tuple(chosen))
            for name, chosen in choices.items()
        )

    def _from_em(self, part: Callable[[Inference], Found | None]) -> Found:
        self._require_fitted()
        found = part(self._inference) if self._inference else None
        if found is None:
            raise AttributeError(
                "This needs a fit with solver='em'. Standard errors also need the "
                f"built-in experts (expert=None), with at most {MAX_PARAMETERS:,} "
                "parameters."
            )
        return found

    def _labelled(
        self,
        X: Table,
        y: Table,
        groups: Table,
        exposure: Table,
        sample_weight: Table = None,
    ) -> Rows:
        self._require_fitted()
        refuse_dask(self, X)
        if exposure is None and self._needs_exposure:
            raise ValueError(
                "The model was fitted with exposure, so y needs its exposure too."
            )
        schema = self.encoder_.schema
        rows = self._read_rows(schema, X, y, sample_weight, reset=False, groups=groups)
        rows = self._with_exposure(rows, exposure)
        check_targets(rows, self.family)
        return rows

    def _with_exposure(self, rows: Rows, exposure: Table) -> Rows:
        return replace(rows, exposure=read_exposure(exposure, len(rows), self.family))

    def _grouping(self, weight: Array, subjects: Array | None) -> Grouping:
        """Only under EM does a group share its expert."""
        return Grouping.of(weight, subjects if self._inference else None)

    def _posterior(
        self,
        X: Table,
        y: Table,
        groups: Table,
        exposure: Table,
        sample_weight: Table = None,
    ) -> tuple[Array, Array, Grouping]:
        """Each group's responsibilities and log-likelihood, and the groups."""
        rows = self._labelled(X, y, groups, exposure, sample_weight)
        if family_of(self.family).is_count:
            rows = with_exposure(rows)
        graph = self._graph
        grouping = self._grouping(rows.weight, rows.subjects)
        shares, log_likelihoods = posterior_of(graph, rows, grouping)
        if rows.has_classes and grouping.of_row is None:
            calibrated = graph.evaluate(graph.output, rows.X)
            log_likelihoods = np.log(calibrated[range(len(rows)), rows.labels])
        else:
            log_likelihoods = unscaled(log_likelihoods, grouping, self._y_scaling)
        return shares, log_likelihoods, grouping

    def _criteria(
        self, X: Table, y: Table, sample_weight: Table, groups: Table, exposure: Table
    ) -> dict[str, float]:
        shares, log_likelihoods, grouping = self._posterior(
            X, y, groups, exposure, sample_weight
        )
        if self.n_parameters_ is None:
            raise ValueError(
                "The expert has no coef_, so its parameters cannot be counted. Compare "
                "log_density on validation rows instead."
            )
        return Totals.of(shares, log_likelihoods, grouping).criteria(self.n_parameters_)

    def _in_user_scale(self, node: str, source: str = EXPERT_INPUT) -> Coefficients:
        """A linear node's coefficients on the expanded columns.

        Along a column with a curve, they hold at its median.
        """
        weights = self._graph.weights.get(node)
        if weights is None:
            raise AttributeError("Your own experts are in experts_.")
        slopes, offsets = self._tangents(source)
        coef = weights["coef"]
        return Coefficients(coef.T * slopes, weights["intercept"] + offsets @ coef)

    def _tangents(self, source: str) -> Array:
        return tangents_of(self.encoder_, self._columns_of(source))

    def _columns_of(self, source: str) -> list[int]:
        picker = self._graph[source].module
        assert isinstance(picker, Columns)
        return picker.columns
