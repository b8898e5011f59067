"""The mixture of experts for regression."""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.utils import Tags, check_scalar

from .._base import (
    SCALED_TARGET,
    Progress,
    Regressor,
    fit_method,
    least_values,
    row_by_row,
)
from .._data import Scaling, read_groups, refuse_dask
from .._families import FAMILIES, FAMILY, FamilyLike, Point, family_of
from .._utils import Array, Constraints, Seed, Table, check_quantiles, make_rng
from ._layout import SCORES, has_zero_expert
from ._mixture import Mixture
from ._predictive import Density, Predictive
from ._summary import Summary, summary_of
from ._targets import read_exposure
from ._terms import Terms

# Probabilities stay this far from 0 and 1, whose normal scores are infinite.
_LEAST_TAIL = 1e-15


class MixtureOfExperts(Regressor, Mixture):
    """A mixture of regression experts, with softmax gates that choose among them.

    Each expert is a regression with noise of its own, so the model gives a whole
    distribution for each row. With ``solver="em"`` it is a finite mixture of
    generalised linear models, with standard errors. `transform` gives the gates'
    probabilities.

    Parameters
    ----------
    n_experts : int or tuple of int, default=None
        The number of experts. A tuple makes a tree with a gate at every node:
        ``(2, 3)`` has six. None means, for EM, the number with the best BIC, or with
        your own ``expert`` the best on validation rows. For the gradient it means one
        for every eight rows, up to 32.
    family : {"gaussian", "student", "poisson", "negative_binomial", "binomial", \
            "gamma"} or Family, default="gaussian"
        The distribution of the target. "student" has four degrees of freedom, and
        resists outliers. The binomial has a logit link, and the Poisson, negative
        binomial and gamma a log link. For another distribution, subclass
        ``skmodular.families.Family``.
    expert : regressor, default=None
        Any regressor that takes ``sample_weight``. Its clones are fitted by EM on the
        scaled columns, and predict the mean. None means linear regression.
    gate_features, expert_features : list of int or str, default=None
        The columns that the gates and the experts read. None means all, and an empty
        list none.
    shared_features : list of int or str, default=None
        Columns that have one coefficient for all experts, whether or not they are among
        the ``expert_features``. They need EM and the built-in experts.
    zero_inflated : bool, default=False
        For counts, whether one more expert always gives zero. ``n_experts`` does not
        count it. It is the last branch of the gate, and the last entry in ``shares_``,
        `transform` and `responsibilities`.
    solver : {"auto", "gradient", "em"}, default="auto"
        "gradient" trains all parts together for the best prediction, and calibrates the
        distribution on validation rows. "em" maximises the likelihood, so that each
        expert means something on its own. "auto" is "gradient", unless ``expert`` or
        ``shared_features`` is given.
    alpha : float, default=1.0
        The strength of the prior on the coefficients. With 0, EM gives the plain
        maximum of the likelihood. Otherwise its noise levels come from leave-one-out
        errors.
    min_share : float, default=None
        For EM, an expert with a smaller share of the rows is degenerate, and its start
        or size is passed over. None means 0.05 while the size is being chosen, and
        otherwise 0.
    frequency_weights : bool, default=False
        For EM, whether ``sample_weight`` counts observations. Otherwise weights are
        survey weights, which add no evidence.
    n_init : int, default=1
        The number of starts. EM's first is itself the best of several short runs.
    max_iter : int, default=None
        The most epochs or EM iterations. None sizes the epochs to the data, and allows
        EM 1,000.
    tol : float, default=1e-5
        EM stops when an iteration gains less than this per row. The chosen solution
        goes on until less than 100 times this is left to gain in all.
    early_stopping : bool, default=True
        Whether validation rows decide when training stops, and calibrate the result.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The processes that run the starts.
    random_state : int, RandomState or None, default=None
        Seeds the starts, the validation rows and the batches.

    Attributes
    ----------
    n_experts_ : int
    expert_coef_ : ndarray of shape (n_experts, n_expert_features)
    intercept_ : ndarray of shape (n_experts,)
        Each expert's linear predictor, in the scale of ``X`` and ``y``. With several
        targets, these and the next three have an axis of outputs after that of experts.
    noise_std_ : ndarray of shape (n_experts,)
        For the Gaussian and Student families, the standard deviation of each expert's
        noise. Under the gradient solver it is multiplied by a factor for each row.
    dispersion_ : ndarray of shape (n_experts,)
        The Gaussian's standard deviation, Student's scale, or the ``d`` in the
        variances ``mean + d * mean ** 2`` (negative binomial) and ``d * mean ** 2``
        (gamma).
    coef_se_, intercept_se_, gate_coef_se_, gate_intercept_se_ : ndarray
        For EM with the built-in experts, standard errors from the observed information
        of the whole mixture. They are NaN where that is singular, or where there is no
        finite estimate.
    covariance_ : ndarray of shape (n_terms, n_terms)
        The covariance that those errors come from, in the order of `summary`.
    covariance_terms_ : ndarray of str
        The names of its terms, such as ``"expert 0: dose"``.
    log_likelihood_ : float
        For EM, the log-likelihood of all training rows.
    coef_ : ndarray
        For EM, the same as ``expert_coef_``.
    experts_ : list of estimator
        The fitted clones of ``expert``, which take the place of ``coef_`` and
        ``intercept_``.
    gate_coef_ : ndarray of shape (n_branches, n_gate_features)
    gate_intercept_ : ndarray of shape (n_branches,)
        The score of each branch of the tree, level after level, in the scale of ``X``.
        EM measures it against the gate's first branch.
    expert_feature_names_, gate_feature_names_ : ndarray of str
        What each coefficient multiplies: a column, a level such as ``"shop=west"``, or
        the indicator of a column's missing values.
    reference_levels_ : dict
        For a categorical column, the level that its coefficients are measured against.
    selection_ : dict of ndarray
        For EM, each size that was tried: its ``n_experts``, ``log_likelihood``,
        ``bic``, ``aic``, ``icl``, ``least_share`` and ``is_degenerate``.
        ``passed_over_bic`` is that of a solution that ``min_share`` ruled out, and
        otherwise infinite.
    shares_ : ndarray of shape (n_experts,)
        For EM, each expert's share of the rows. Experts are in falling order of it.
    n_parameters_ : int or None
        The free parameters, as `bic` and `aic` count them; None if ``expert`` has no
        ``coef_``.
    n_iter_ : int
    objective_curve_ : ndarray of shape (n_iter,)
        For EM, the penalised log-likelihood per row of the standardised target.
    revivals_ : list of int
        For EM, the iterations at which a dead expert was restarted. With the built-in
        experts, only there can the objective fall.
    network_ : Network
        The fitted modules.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column moves the prediction. They add up to 1.
    domain_ : Domain
        The limits that `in_domain` checks.
    intervals_ : Intervals or None
        What the validation rows showed of the errors. None if nothing was validated.
    encoder_ : Encoder
        How the columns are read and scaled.
    n_outputs_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    MixtureOfExpertsClassifier : Local classifiers under a gate.
    CommitteeRegressor : Several networks together; usually the most accurate.

    References
    ----------
    * M. Jordan and R. Jacobs (1994). Hierarchical mixtures of experts and the EM
      algorithm. *Neural Computation* 6.
    * B. Grün and F. Leisch (2008). FlexMix version 2. *Journal of Statistical Software*
      28.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-1, 1, (400, 1))
    >>> y = np.abs(3 * X[:, 0]) + rng.normal(0, 0.05, 400)
    >>> model = MixtureOfExperts(2, solver="em", alpha=0, random_state=0).fit(X, y)
    >>> np.sort(model.coef_[:, 0]).round(1)
    array([-3.,  3.])
    >>> model.predict_quantiles([[0.5]], [0.05, 0.95]).round(1)
    array([[1.4, 1.6]])
    """

    _parameter_constraints: Constraints = {
        **Mixture._parameter_constraints,
        **FAMILY,
        "shared_features": ["array-like", None],
        "zero_inflated": ["boolean"],
    }

    def __init__(
        self,
        n_experts: int | tuple[int, ...] | None = None,
        *,
        family: FamilyLike = "gaussian",
        expert: Any = None,
        gate_features: Any = None,
        expert_features: Any = None,
        shared_features: Any = None,
        zero_inflated: bool = False,
        solver: str = "auto",
        alpha: float = 1.0,
        min_share: float | None = None,
        frequency_weights: bool = False,
        n_init: int = 1,
        max_iter: int | None = None,
        tol: float = 1e-5,
        early_stopping: bool = True,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_experts = n_experts
        self.family = family
        self.expert = expert
        self.gate_features = gate_features
        self.expert_features = expert_features
        self.shared_features = shared_features
        self.zero_inflated = zero_inflated
        self.solver = solver
        self.alpha = alpha
        self.min_share = min_share
        self.frequency_weights = frequency_weights
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @fit_method
    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        exposure: Table = None,
        X_val: Table = None,
        y_val: Table = None,
        sample_weight_val: Table = None,
        exposure_val: Table = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Any table: numbers in any scale, text, dates and missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. For EM, see ``frequency_weights``.
        groups : array-like of shape (n_samples,), default=None
            Labels such as the patient or specimen. A group is never divided between the
            training rows and the validation rows. Under EM, all its rows share one
            expert, and the gates read its means and its mean weight.
        exposure : array-like of shape (n_samples,), default=None
            For counts the time at risk, and for the binomial the number of trials.
        X_val, y_val, sample_weight_val, exposure_val : array-like, default=None
            A validation set of your own, for early stopping and calibration. The model
            then trains on all of ``X``, and never on these rows.

        Returns
        -------
        self
        """
        with Progress(self, X, y, sample_weight) as progress:
            schema = self._training_schema(X, reset=True)
            rows = self._read_rows(
                schema, X, y, sample_weight, reset=True, groups=groups
            )
            validation = self._read_validation(schema, X_val, y_val, sample_weight_val)
            self._needs_exposure = exposure is not None
            if validation and self._needs_exposure != (exposure_val is not None):
                raise ValueError("Give both exposure and exposure_val, or neither.")
            if self._needs_exposure:
                refuse_dask(self, X)
                rows = self._with_exposure(rows, exposure)
                if validation:
                    validation = self._with_exposure(validation, exposure_val)
            given = self._given(schema, rows, X=X, validation=validation)
            self._fit(self._learner(), given, progress)
        return self

    @row_by_row
    def predict(  # type: ignore[override]
        self,
        X: Table,
        return_std: bool = False,
        *,
        quantiles: ArrayLike | None = None,
        groups: Table = None,
        exposure: Table = None,
    ) -> Any:
        """Predict the mean of each row's distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        return_std : bool, default=False
            Whether to return the standard deviation too.
        quantiles : float or list of float, default=None
            If given, return `predict_quantiles` instead. A ``Pipeline`` passes this on.
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`. Without them each row is a group, and its exposure is one.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        std : ndarray of the same shape, if ``return_std``
        """
        if quantiles is not None:
            if return_std:
                raise ValueError("Ask for either quantiles or return_std.")
            return self.predict_quantiles(
                X, quantiles, groups=groups, exposure=exposure
            )
        if exposure is None and (groups is None or not self._inference):
            mean = super().predict(X)
        else:
            means = self._target_values(
                lambda predicted: predicted.mean()[..., None], X, groups, exposure
            )
            mean = means[..., 0]
        if not return_std:
            return mean
        std = self._map_predictive(Predictive.std, X, groups, exposure)
        return mean, self._like_y(std * self._target_scaling.scale)

    @row_by_row
    def predict_quantiles(
        self,
        X: Table,
        quantiles: ArrayLike = (0.05, 0.5, 0.95),
        *,
        groups: Table = None,
        exposure: Table = None,
    ) -> Array:
        """Predict quantiles of each row's distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        quantiles : float or list of float, default=(0.05, 0.5, 0.95)
            Each strictly between 0 and 1.
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`. Without them each row is a group, and its exposure is one.

        Returns
        -------
        ndarray
            Shaped as `predict`'s result, and for a list with a last axis of quantiles.
        """
        levels = check_quantiles(quantiles)
        invert = partial(Predictive.quantiles, levels=levels.ravel())
        values = self._target_values(invert, X, groups, exposure, n_values=levels.size)
        return values if levels.ndim else values[..., 0]

    def sample(
        self,
        X: Table,
        n_samples: int | None = None,
        random_state: Seed = None,
        *,
        groups: Table = None,
        exposure: Table = None,
    ) -> Array:
        """Draw targets from each row's distribution.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        n_samples : int, default=None
            The number of draws for each row. None means one, with no axis for it.
        random_state : int, RandomState or None, default=None
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`. Without them each row is a group, and its exposure is one.

        Returns
        -------
        ndarray
            Shaped as `predict`'s result, with a last axis of draws.
        """
        n_draws = 1 if n_samples is None else n_samples
        check_scalar(n_draws, "n_samples", (int, np.integer), min_val=1)
        rng = make_rng(random_state)
        # The rows of a group have one expert in each draw.
        n_rows = len(self._read(X))
        grouping = self._grouping(np.ones(n_rows), read_groups(groups, n_rows))
        chances = grouping.by_row(rng.random((len(grouping.weight), n_draws)))
        draw = partial(Predictive.sample, rng=rng)
        values = self._target_values(
            draw, X, groups, exposure, chances, n_values=n_draws
        )
        return values[..., 0] if n_samples is None else values

    def quantile_residuals(
        self, X: Table, y: Table, *, groups: Table = None, exposure: Table = None
    ) -> Array:
        """Return residuals that are standard normal if the model is right.

        Each is the normal score of the target's place in its predicted distribution.
        For counts, that place is drawn within the step, with the model's
        ``random_state``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        groups, exposure : array-like of shape (n_samples,), default=None
            As in `fit`.

        Returns
        -------
        ndarray shaped as ``y``
        """
        rows = self._labelled(X, y, groups, exposure)
        y = self._density_scaling.apply(rows.y)
        # The seed's own numbers may be those that the user simulated X from.
        rng = np.random.default_rng(make_rng(self.random_state).integers(2**63))
        chances = rng.random(y.shape)
        levels = self._map_predictive(
            Predictive.randomized_cdf, X, groups, exposure, y, chances
        )
        return self._like_y(ndtri(np.clip(levels, _LEAST_TAIL, 1 - _LEAST_TAIL)))

    def score(
        self, X: Table, y: Table, sample_weight: Table = None, *, exposure: Table = None
    ) -> float:
        """Return the coefficient of determination, averaged over the outputs.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
        exposure : array-like of shape (n_samples,), default=None
            Needed if the model was fitted with it.

        Returns
        -------
        float
        """
        if exposure is None and not self._needs_exposure:
            return super().score(X, y, sample_weight)
        from sklearn.metrics import r2_score  # slow to import

        # Read the rows only to check them.
        self._labelled(
            X, y, groups=None, exposure=exposure, sample_weight=sample_weight
        )
        predicted = self.predict(X, exposure=exposure)
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    def summary(self, level: float = 0.95, *, robust: bool = False) -> Summary:
        """Return the table of coefficients, with standard errors, tests and intervals.

        It needs ``solver="em"`` and the built-in experts. With ``alpha`` above 0,
        estimates are shrunk and the errors are those of the penalised likelihood.

        Parameters
        ----------
        level : float, default=0.95
            The confidence of the intervals.
        robust : bool, default=False
            Whether to give sandwich errors, which hold even if the family is wrong.
            They are clustered by the ``groups`` of the fit.

        Returns
        -------
        Summary
            It prints as a table. Its ``to_frame()`` has the columns ``part``, ``term``,
            ``estimate``, ``std_error``, ``z``, ``p``, ``lower`` and ``upper``.
            For one Gaussian expert, ``z`` is the t statistic.
        """
        check_scalar(
            level, "level", Real, min_val=0, max_val=1, include_boundaries="neither"
        )
        self._require_fitted()
        try:
            terms = self._terms
        except AttributeError as error:
            raise ValueError(str(error)) from None
        return summary_of(terms, level, robust)

    @property
    def expert_coef_(self) -> Array:
        return self._by_expert(self._in_user_scale(self._linear_node).coef)

    @property
    def intercept_(self) -> Array:
        intercept = self._in_user_scale(self._linear_node).intercept
        by_expert = intercept.reshape(self.n_experts_, -1)
        return self._like_y(self._target_scaling.undo(by_expert))

    @property
    def coef_se_(self) -> Array:
        return self._like_y(self._terms.expert_errors()[..., 1:])

    @property
    def intercept_se_(self) -> Array:
        return self._like_y(self._terms.expert_errors()[..., 0])

    @property
    def gate_coef_se_(self) -> Array:
        return self._terms.gate_errors()[:, 1:]

    @property
    def gate_intercept_se_(self) -> Array:
        return self._terms.gate_errors()[:, 0]

    @property
    def covariance_(self) -> Array:
        terms = self._terms
        return terms.covariance()[np.ix_(terms.listed, terms.listed)]

    @property
    def covariance_terms_(self) -> Array:
        terms = self._terms
        pairs = zip(*terms.parts_and_names(), strict=True)
        return np.array([f"{part}: {name}" for part, name in pairs])[terms.listed]

    @property
    def dispersion_(self) -> Array:
        if not family_of(self.family).dispersion_name:
            raise AttributeError(f"family={self.family!r} has no dispersion.")
        dispersion = np.exp(self._density.log_noise())
        return self._like_y(dispersion * self._target_scaling.scale)

    @property
    def noise_std_(self) -> Array:
        family = family_of(self.family)
        if not family.is_location_scale:
            raise AttributeError(
                f"In family={self.family!r} the noise depends on the mean."
            )
        zero = np.zeros(1)
        standard = Point(eta=zero, y=zero, exposure=zero, dispersion=zero)
        return self.dispersion_ * family.call("std", standard)[0]

    @property
    def _linear_node(self) -> str:
        return "experts" if family_of(self.family).is_least_squares else SCORES

    @property
    def _target_scaling(self) -> Scaling:
        return self._y_scaling or Scaling.identity(self.n_outputs_)

    @property
    def _density_scaling(self) -> Scaling:
        """Unlike the mean, the density is not shifted by the share of outliers."""
        weights = self._graph.weights.get(SCALED_TARGET)
        return Scaling(**weights) if weights else self._target_scaling

    @property
    def _density(self) -> Density:
        return Density(self._graph, family_of(self.family), self.n_experts_)

    @property
    def _has_zero_expert(self) -> bool:
        return has_zero_expert(self._graph)

    @property
    def _terms(self) -> Terms:
        return Terms(self, self._from_em(lambda inference: inference.covariances))

    def _by_expert(self, values: Array) -> Array:
        """Values with a row for each expert and output, in the target's scale."""
        values = values.reshape(self.n_experts_, self.n_outputs_, values.shape[1])
        return self._like_y(values * self._target_scaling.scale[:, None])

    def _map_predictive(
        self,
        function: Callable[..., Array],
        X: Table,
        groups: Table,
        exposure: Table,
        *others: Array,
        n_values: int = 1,
    ) -> Array:
        """Read the user's arguments, and hand them to `Density.map`."""
        X = self._read(X)
        exposure = read_exposure(exposure, len(X), self.family)
        grouping = self._grouping(np.ones(len(X)), read_groups(groups, len(X)))
        return self._density.map(
            function, X, grouping, exposure, *others, n_values=n_values
        )

    def _target_values(
        self,
        function: Callable[..., Array],
        X: Table,
        groups: Table,
        exposure: Table,
        *others: Array,
        n_values: int = 1,
    ) -> Array:
        """Values of each target along a last axis, in the user's scale."""
        scaled = self._map_predictive(
            function, X, groups, exposure, *others, n_values=n_values
        )
        outputs_last = self._density_scaling.undo(scaled.swapaxes(1, 2))
        outputs_last = np.maximum(outputs_last, least_values(self._graph))
        return self._like_y(outputs_last.swapaxes(1, 2))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_known = not isinstance(self.family, str) or self.family in FAMILIES
        is_positive = is_known and family_of(self.family).link_name != "identity"
        tags.target_tags.positive_only = is_positive
        return tags
