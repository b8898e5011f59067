"""The mixture of experts for regression."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._base import Regressor, row_by_row
from .._data import AllRows, Encoding, Scaling, map_blocks
from .._numerics import MIN_NOISE
from .._utils import Array, Seed, Table, make_rng
from ._mixture import Mixture
from ._predictive import Predictive


class MixtureOfExperts(Regressor, Mixture):
    """A mixture of regression experts, with softmax gates that choose among them.

    Each expert predicts a mean with Gaussian noise around it, so the model gives a
    whole distribution for each row. `transform` gives the gates' probabilities.

    Parameters
    ----------
    n_experts : int or tuple of int, default=None
        The number of experts. A tuple makes a tree with a gate at every node:
        ``(2, 3)`` has six. None means, for EM, the number with the best BIC, or with
        your own ``expert`` the best on validation rows. For the gradient it means one
        for every eight rows, up to 32.
    expert : regressor, default=None
        Any regressor that takes ``sample_weight``. Its clones are fitted by EM on the
        scaled columns and targets; one that needs the raw target, such as
        ``PoissonRegressor``, takes ``standardize=False``. None means linear regression.
    gate_features, expert_features : list of int or str, default=None
        The columns that the gates and the experts read. None means all, and an empty
        list none.
    solver : {"auto", "gradient", "em"}, default="auto"
        "gradient" trains all parts together for the best prediction, and calibrates the
        distribution on validation rows. "em" maximises the likelihood, so that each
        expert means something on its own. "auto" is "gradient", unless ``expert`` is
        given.
    alpha : float, default=1.0
        The strength of the prior on the coefficients. With 0, EM gives the plain
        maximum of the likelihood. Otherwise its noise levels come from leave-one-out
        errors.
    n_init : int, default=1
        The number of starts.
    max_iter : int, default=None
        The most epochs or EM iterations. None sizes the epochs to the data, and allows
        EM 1,000.
    tol : float, default=1e-5
        EM stops when an iteration gains less than this per row.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The processes that run the starts.
    random_state : int, RandomState or None, default=None
        Seeds the starts, the validation rows and the batches.

    Attributes
    ----------
    n_experts_ : int
    coef_ : ndarray of shape (n_experts, n_expert_features)
    intercept_, noise_std_ : ndarray of shape (n_experts,)
        Each expert's regression and noise, in the scale of ``X`` and ``y``. With
        several targets, these three have an axis of outputs after that of experts.
    experts_ : list of estimator
        The fitted clones of ``expert``, which take the place of ``coef_`` and
        ``intercept_``.
    gate_coef_ : ndarray of shape (n_branches, n_gate_features)
    gate_intercept_ : ndarray of shape (n_branches,)
        The score of each branch of the tree, level after level, in the scale of ``X``.
    expert_feature_names_, gate_feature_names_ : ndarray of str
        What each coefficient multiplies: a column, a level such as ``"shop=west"``, or
        the indicator of a column's missing values.
    reference_levels_ : dict
        For a categorical column, the level that its coefficients are measured against.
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

    @row_by_row
    def predict(self, X: Table, return_std: bool = False) -> Any:
        """Predict the mean of each row's distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        return_std : bool, default=False
            Whether to return the standard deviation too.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        std : ndarray of the same shape, if ``return_std``
        """
        mean = super().predict(X)
        if not return_std:
            return mean
        return mean, self._like_y(
            self._summary(X, Predictive.std) * self._y_scaling.scale
        )

    @row_by_row
    def predict_quantiles(self, X: Table, quantiles: Any = (0.05, 0.5, 0.95)) -> Array:
        """Predict quantiles of each row's distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        quantiles : float or list of float, default=(0.05, 0.5, 0.95)
            Each strictly between 0 and 1.

        Returns
        -------
        ndarray
            Shaped as `predict`'s result, and for a list with a last axis of quantiles.
        """
        levels = np.asarray(quantiles, dtype=float)
        if levels.ndim > 1 or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(
                f"quantiles must lie strictly between 0 and 1: {quantiles}."
            )
        values = self._values(
            X, lambda rows: rows.quantiles(levels.ravel()), levels.size
        )
        return values if levels.ndim else values[..., 0]

    def sample(
        self, X: Table, n_samples: int | None = None, random_state: Seed = None
    ) -> Array:
        """Draw targets from each row's distribution.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        n_samples : int, default=None
            The number of draws for each row. None means one, with no axis for it.
        random_state : int, RandomState or None, default=None

        Returns
        -------
        ndarray
            Shaped as `predict`'s result, with a last axis of draws.
        """
        n_draws = 1 if n_samples is None else n_samples
        check_scalar(n_draws, "n_samples", (int, np.integer), min_val=1)
        rng = make_rng(random_state)
        values = self._values(X, lambda rows: rows.sample(n_draws, rng), n_draws)
        return values[..., 0] if n_samples is None else values

    @property
    def coef_(self) -> Array:
        coef = self._in_user_scale("experts")[0]
        coef = coef.reshape(self.n_experts_, self.n_outputs_, coef.shape[1])
        return self._like_y(coef * self._y_scaling.scale[:, None])

    @property
    def intercept_(self) -> Array:
        intercept = self._in_user_scale("experts")[1].reshape(self.n_experts_, -1)
        return self._like_y(self._y_scaling.undo(intercept))

    @property
    def noise_std_(self) -> Array:
        return self._like_y(self._noise * self._y_scaling.scale)

    @property
    def _noise(self) -> Array:
        log_noise = self._graph.weights["densities"]["log_noise"].reshape(
            self.n_experts_, -1
        )
        return np.maximum(np.exp(log_noise), MIN_NOISE)

    def _summary(
        self, X: Table, summarize: Callable[[Predictive], Array], n_values: int = 1
    ) -> Array:
        X, graph = self._read(X), self._graph
        noise = self._noise

        def of_block(X: Array) -> Array:
            means = graph.evaluate(graph["densities"].inputs[0], X).reshape(
                -1, *noise.shape
            )
            return summarize(Predictive(graph.evaluate("gate", X), means, noise))

        return map_blocks(of_block, X, width=noise.size * n_values)

    def _values(
        self, X: Table, summarize: Callable[[Predictive], Array], n_values: int
    ) -> Array:
        """Several values of each target, taken to the user's scale."""
        scaled = self._summary(X, summarize, n_values).swapaxes(1, 2)
        return self._like_y(self._y_scaling.undo(scaled).swapaxes(1, 2))

    def _fit_target_scaling(self, rows: AllRows, encoding: Encoding) -> Scaling:
        # A density needs some width, even around a constant target.
        mean, scale = super()._fit_target_scaling(rows, encoding)
        return Scaling(
            mean, np.where(scale > 0, scale, 1e-12 * np.maximum(np.abs(mean), 1))
        )
