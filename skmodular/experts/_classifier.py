"""The mixture of experts for classification."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._base import Classifier, Job, Learner, Result, calibrated, with_calibration
from .._utils import CLASS_WEIGHT, Array, Constraints, Seed
from ._layout import SCORES
from ._mixture import Mixture


class MixtureOfExpertsClassifier(Classifier, Mixture):
    """A mixture of classifying experts, with softmax gates that choose among them.

    Each expert is a softmax regression, and the gates average their probabilities.
    `transform` gives the gates' probabilities.

    Parameters
    ----------
    n_experts : int or tuple of int, default=None
        The number of experts. A tuple makes a tree with a gate at every node:
        ``(2, 3)`` has six. None means, for EM, the number with the best BIC, or with
        your own ``expert`` the best on validation rows. For the gradient it grows with
        the rows, up to 24.
    expert : classifier, default=None
        Any classifier that takes ``sample_weight`` and has ``predict_proba``. Its
        clones are fitted by EM on the scaled columns, with the classes numbered from 0.
    gate_features, expert_features : list of int or str, default=None
        The columns that the gates and the experts read. None means all, and an empty
        list none.
    solver : {"auto", "gradient", "em"}, default="auto"
        "gradient" trains all parts together, draws the experts towards one shared
        classifier and predicts best. "em" maximises the likelihood. "auto" is
        "gradient", unless ``expert`` is given.
    alpha : float, default=1.0
        The strength of the priors on the coefficients. Below 1, it also lessens the
        noise that the gradient solver adds to the inputs.
    min_share : float, default=None
        For EM, an expert with a smaller share of the rows is degenerate, and its start
        or size is passed over. None means 0.05 while the size is being chosen, and
        otherwise 0.
    frequency_weights : bool, default=False
        For EM, whether ``sample_weight`` counts observations. Otherwise weights are
        survey weights, which add no evidence.
    n_init : int, default=1
        The number of starts.
    max_iter : int, default=None
        The most epochs or EM iterations. None sizes the epochs to the data, and allows
        EM 1,000.
    tol : float, default=1e-5
        EM stops when an iteration gains less than this per row.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    early_stopping : bool, default=True
        Whether validation rows decide when training stops, and calibrate the result.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The processes that run the starts.
    random_state : int, RandomState or None, default=None
        Seeds the starts, the batches and the noise.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_experts_ : int
    expert_coef_ : ndarray of shape (n_experts, n_classes, n_expert_features)
    intercept_ : ndarray of shape (n_experts, n_classes)
        Each built-in expert's scores of the classes, in the scale of ``X``. With
        early stopping, `predict_proba` is calibrated, and `log_density` is not.
    coef_ : ndarray
        For EM, the same as ``expert_coef_``.
    experts_ : list of estimator
        The fitted clones of ``expert``.
    gate_coef_ : ndarray of shape (n_branches, n_gate_features)
    gate_intercept_ : ndarray of shape (n_branches,)
        The score of each branch of the tree, level after level, in the scale of ``X``.
    expert_feature_names_, gate_feature_names_ : ndarray of str
        What each coefficient multiplies: a column, a level such as ``"shop=west"``, or
        the indicator of a column's missing values.
    reference_levels_ : dict
        For a categorical column, the level that its coefficients are measured against.
    selection_ : dict of ndarray
        For EM, each size that was tried: its ``n_experts``, ``log_likelihood``,
        ``bic``, ``aic``, ``icl``, ``least_share`` and ``is_degenerate``.
    log_likelihood_ : float
        For EM, the log-likelihood of all training rows.
    shares_ : ndarray of shape (n_experts,)
        For EM, each expert's share of the rows. Experts are in falling order of it.
    n_parameters_ : int or None
        The free parameters, as `bic` and `aic` count them; None if ``expert`` has no
        ``coef_``.
    n_iter_ : int
    objective_curve_ : ndarray of shape (n_iter,)
        For EM, the penalised log-likelihood per row.
    revivals_ : list of int
        For EM, the iterations at which a dead expert was restarted. With the built-in
        experts, only there can the objective fall.
    network_ : Network
        The fitted modules.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column moves the prediction. They add up to 1.
    domain_ : Domain
        The limits that `in_domain` checks.
    encoder_ : Encoder
        How the columns are read and scaled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if ``X`` had column names.

    See Also
    --------
    MixtureOfExperts : Local regressions, with intervals and standard errors.
    CommitteeClassifier : Several networks together; usually the most accurate.

    References
    ----------
    * M. Jordan and R. Jacobs (1994). Hierarchical mixtures of experts and the EM
      algorithm. *Neural Computation* 6.
    * R. Rojas (1996). *Neural Networks: A Systematic Introduction*, section 16.1.2.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skmodular import MixtureOfExpertsClassifier
    >>> X, y = make_moons(400, noise=0.15, random_state=0)
    >>> model = MixtureOfExpertsClassifier(random_state=0).fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.95
    True
    """

    _parameter_constraints: Constraints = Mixture._parameter_constraints | CLASS_WEIGHT

    def __init__(
        self,
        n_experts: int | tuple[int, ...] | None = None,
        *,
        expert: Any = None,
        gate_features: Any = None,
        expert_features: Any = None,
        solver: str = "auto",
        alpha: float = 1.0,
        min_share: float | None = None,
        frequency_weights: bool = False,
        n_init: int = 1,
        max_iter: int | None = None,
        tol: float = 1e-5,
        class_weight: Any = None,
        early_stopping: bool = True,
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
        self.min_share = min_share
        self.frequency_weights = frequency_weights
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.early_stopping = early_stopping
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def expert_coef_(self) -> Array:
        coef = self._in_user_scale(SCORES).coef
        return coef.reshape(self.n_experts_, len(self.classes_), coef.shape[1])

    @property
    def intercept_(self) -> Array:
        return self._in_user_scale(SCORES).intercept.reshape(self.n_experts_, -1)

    def _learner(self) -> Learner:
        learner = super()._learner()
        if learner.shares_folds:
            return replace(learner, assess=calibrated)
        return replace(learner, solve=partial(_normalized, solve=learner.solve))


def _normalized(job: Job, solve: Callable[[Job], Result]) -> Result:
    """Rounding could otherwise take the sum of the probabilities past 1."""
    result = solve(job)
    no_offsets = np.zeros(job.rows.y.shape[1])
    graph = with_calibration(result.graph, power=1.0, offsets=no_offsets)
    return replace(result, graph=graph)
