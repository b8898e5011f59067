"""The committee, for regression and for classification."""

from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier, is_regressor

from .._base import Classifier, Job, Learner, Needs, NetworkEstimator, RawJob, Regressor
from .._data import ColumnNeeds, Monotone, Readable
from .._engine import Graph
from .._utils import (
    CLASS_WEIGHT,
    EFFORT,
    MONOTONIC_CST,
    N_JOBS,
    SPLITTER,
    Array,
    Constraints,
    Seed,
    Signs,
    State,
    Table,
    between,
    one_of,
)
from ._defaults import DEFAULT_NAMES
from ._folds import committee_folds
from ._last_stage import with_listed_values
from ._losses import DEVIANCES, Deviance
from ._members import NamedEstimators, learner_of, reads_table
from ._monotone import require_constrainable
from ._plan import Plan
from ._solver import fit_committee
from ._table import TABLE_READER, evaluate

_LISTS_OF_MEMBERS = "members", "extra_members"


class _Committee(NetworkEstimator):
    standardize = True
    _fits_chunks = False
    _has_members = True
    _parameter_constraints: Constraints = {
        "members": [list, tuple, None],
        "extra_members": [list, tuple, None],
        **MONOTONIC_CST,
        "effort": [EFFORT],
        "cv": [between(2, 100), SPLITTER, list, tuple, Iterator, None],
        "n_jobs": N_JOBS,
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        members: Any = None,
        *,
        extra_members: Any = None,
        monotonic_cst: Signs | None = None,
        effort: float = 1.0,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.members = members
        self.extra_members = extra_members
        self.monotonic_cst = monotonic_cst
        self.effort = effort
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, and with `deep` each member and its own."""
        params = super().get_params(deep=False)
        for name, member in self._named_members() if deep else []:
            params[name] = member
            params |= {
                f"{name}__{key}": value for key, value in member.get_params().items()
            }
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a member's parameters, or by its name a member."""
        for parameter in _LISTS_OF_MEMBERS:
            pairs = params.pop(parameter, getattr(self, parameter))
            if any(name in params for name, _ in _well_formed(pairs)):
                pairs = [(name, params.pop(name, member)) for name, member in pairs]
            setattr(self, parameter, pairs)
        return super().set_params(**params)

    def _named_members(self) -> NamedEstimators:
        return _well_formed(self.members) + _well_formed(self.extra_members)

    def _checked_members(self) -> NamedEstimators:
        """The members that the user has named."""
        for parameter in _LISTS_OF_MEMBERS:
            pairs = getattr(self, parameter)
            if pairs is not None and len(_well_formed(pairs)) < len(pairs):
                raise ValueError(
                    f"{parameter} must be a list of (name, estimator). Got {pairs!r}."
                )
        if self.members is not None and not self.members:
            raise ValueError("members is empty. For the default ones, pass None.")
        taken = set(self._parameter_constraints)
        if self.members is None:
            taken.update(DEFAULT_NAMES)
        members = self._named_members()
        for name, member in members:
            if not isinstance(name, str) or name in taken or "__" in name:
                raise ValueError(
                    f"Among the members, the name {name!r} is used twice, is a "
                    "parameter's or a default member's, or holds '__'. Choose another."
                )
            taken.add(name)
            self._require_own_task(name, member)
        return members

    def _require_own_task(self, name: str, member: Any) -> None:
        if is_classifier(self):
            is_suitable = hasattr(member, "predict_proba")
            kind = "classifier with predict_proba"
        else:
            is_suitable = is_regressor(member)
            kind = "regressor"
        if not is_suitable:
            raise ValueError(f"In members, {name!r} must be a {kind}. Got {member!r}.")

    @property
    def _may_read_text(self) -> bool:
        return any(reads_table(member) for _, member in self._checked_members())

    @property
    def _deviance(self) -> Deviance | None:
        return None

    def _values_of(self, graph: Graph, node: str, cells: Readable, X: Table) -> Array:
        if TABLE_READER not in graph.roles:
            return graph.evaluate(node, cells)
        return evaluate(graph, node, cells, X, self.encoder_.schema)

    def _learner(self) -> Learner:
        members = self._checked_members()
        deviance = self._deviance
        plan = Plan(
            has_defaults=self.members is None,
            deviance=deviance,
            has_users_splits=not isinstance(self.cv, Integral | None),
            monotone=Monotone.of(self.monotonic_cst),
        )
        if plan.monotone:
            require_constrainable(members)
        # The default members resist outliers, and then spare the extra ones too.
        judged = [] if self.members is None else members
        resists = not deviance and all(
            learner_of(member).needs.resists_outliers for _, member in judged
        )
        return Learner(
            # Each member encodes the rows for itself.
            Needs(ColumnNeeds(), RawJob, self._class_weight, resists_outliers=resists),
            partial(fit_committee, estimators=members, effort=self.effort, plan=plan),
            folds=partial(committee_folds, cv=self.cv),
            check_targets=deviance.check_targets if deviance else None,
            least_target=0 if deviance else -np.inf,
        )

    def _attributes(self, job: Job, graph: Graph) -> State:
        encoder = with_listed_values(job.encoder, graph)
        return super()._attributes(job, graph) | {"encoder_": encoder}


def _well_formed(pairs: Any) -> NamedEstimators:
    if not isinstance(pairs, list | tuple):
        return []
    return [
        (pair[0], pair[1])
        for pair in pairs
        if isinstance(pair, list | tuple)
        and len(pair) == 2
        and hasattr(pair[1], "get_params")
    ]


class CommitteeRegressor(Regressor, _Committee):
    """A committee of different networks: the most accurate regressor here.

    Each member is trained on several folds of the rows. Its predictions on the rows
    that it did not see decide its weight, and give prediction intervals. `transform`
    gives each member's prediction.

    Parameters
    ----------
    members : list of (str, estimator), default=None
        Any scikit-learn regressors, each with a name. A search reaches their parameters
        as ``<name>__<parameter>``. None means a modular network, an RBF network and a
        linear model, followed by the effects of exact values. Other libraries'
        estimators get the numeric columns as they are, with missing values filled in
        and categories one-hot; a pipeline that has a ``ColumnTransformer`` gets the
        table itself.
    extra_members : list of (str, estimator), default=None
        More members, beside the default ones or those in `members`.
    loss : {"squared_error", "poisson", "gamma"}, default="squared_error"
        "poisson" is for counts, rates and other amounts that are not negative, and
        "gamma" for amounts above zero. Under both, predictions are positive and add up
        to the training targets. For a rate, pass the exposure as ``sample_weight``.
    monotonic_cst : list of int or dict, default=None
        1 for a column with which the prediction may only rise, -1 if it may
        only fall, and 0 for a free one. A dictionary goes by name.
        The RBF networks then read only the free columns, and your members must have
        this parameter.
    effort : float, default=1.0
        A factor for the length of the networks' training, up to 100.
    cv : int, splitter or list of splits, default=None
        The folds. None means five, and fewer beyond 20,000 rows. The committee's own
        folds keep ``groups``, and copies of a row, on one side. Your own splits are
        used as they are.
    n_jobs : int, default=None
        The processes that train the members, and the threads that predict.
    random_state : int, RandomState or None, default=None
        Seeds the folds, and the members that have no seed of their own.

    Attributes
    ----------
    member_names_ : ndarray of shape (n_members,)
        The members' names, in the order of the next two attributes.
    weights_ : ndarray of shape (n_members,)
        Each member's share of the prediction. A member at 0 is not run by `predict`.
    member_scores_ : ndarray of shape (n_members,)
        Each member's R² on the rows that it did not train on.
    network_ : Network
        The members' networks for every fold, joined in one.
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
    CommitteeClassifier : Several networks together; usually the most accurate.
    MixtureOfExperts : Local regressions, with intervals and standard errors.
    RBFNetRegressor : A regressor of radial units.

    References
    ----------
    * D. Wolpert (1992). Stacked generalization. *Neural Networks* 5.
    * L. Breiman (1996). Stacked regressions. *Machine Learning* 24.

    Examples
    --------
    >>> from skmodular import CommitteeRegressor
    >>> from skmodular.datasets import make_rents
    >>> X, y = make_rents(600, random_state=0)
    >>> model = CommitteeRegressor(random_state=0).fit(X[:500], y[:500])
    >>> model.score(X[500:], y[500:]) > 0.85
    True
    >>> model.predict_quantiles(X[500:], [0.05, 0.95]).shape
    (100, 2)
    """

    _parameter_constraints: Constraints = _Committee._parameter_constraints | {
        "loss": [one_of("squared_error", *DEVIANCES)]
    }

    def __init__(
        self,
        members: Any = None,
        *,
        extra_members: Any = None,
        loss: str = "squared_error",
        monotonic_cst: Signs | None = None,
        effort: float = 1.0,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            members,
            extra_members=extra_members,
            monotonic_cst=monotonic_cst,
            effort=effort,
            cv=cv,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.loss = loss

    @property
    def _deviance(self) -> Deviance | None:
        return DEVIANCES.get(self.loss)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss != "squared_error"
        return tags


class CommitteeClassifier(Classifier, _Committee):
    """A committee of different networks: the most accurate classifier here.

    Each member is trained on several folds of the rows. Its probabilities on the rows
    that it did not see decide its weight, and calibrate the result. `transform` gives
    each member's probabilities, member after member.

    Parameters
    ----------
    members : list of (str, estimator), default=None
        Any scikit-learn classifiers, each with a name. A search reaches their
        parameters as ``<name>__<parameter>``. None means a modular network, two kinds
        of RBF network and a linear model, followed by the effects of exact values.
        Other libraries' estimators get the numeric columns as they are, with missing
        values filled in and categories one-hot; a pipeline that has a
        ``ColumnTransformer`` gets the table itself.
    extra_members : list of (str, estimator), default=None
        More members, beside the default ones or those in `members`.
    monotonic_cst : list of int or dict, default=None
        1 for a column with which the second of two classes may only rise, -1 if it may
        only fall, and 0 for a free one. A dictionary goes by name.
        The RBF networks then read only the free columns, and your members must have
        this parameter.
    effort : float, default=1.0
        A factor for the length of the networks' training, up to 100.
    cv : int, splitter or list of splits, default=None
        The folds. None means five, and fewer beyond 20,000 rows. The committee's own
        folds keep ``groups``, and copies of a row, on one side. Your own splits are
        used as they are.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    n_jobs : int, default=None
        The processes that train the members, and the threads that predict.
    random_state : int, RandomState or None, default=None
        Seeds the folds, and the members that have no seed of their own.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    member_names_ : ndarray of shape (n_members,)
        The members' names, in the order of the next two attributes.
    weights_ : ndarray of shape (n_members,)
        Each member's share of the prediction. A member at 0 is not run by `predict`.
    member_scores_ : ndarray of shape (n_members,)
        The share of the constant model's log loss that each member removes, on the rows
        that it did not train on.
    network_ : Network
        The members' networks for every fold, joined in one.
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
    CommitteeRegressor : Several networks together; usually the most accurate.
    ModularNetworkClassifier : A classifier from modules of your choice.
    RBFNetClassifier : A classifier of radial units.

    References
    ----------
    * D. Wolpert (1992). Stacked generalization. *Neural Networks* 5.
    * L. Breiman (1996). Stacked regressions. *Machine Learning* 24.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmodular import CommitteeClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = CommitteeClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    _parameter_constraints: Constraints = (
        _Committee._parameter_constraints | CLASS_WEIGHT
    )

    def __init__(
        self,
        members: Any = None,
        *,
        extra_members: Any = None,
        monotonic_cst: Signs | None = None,
        effort: float = 1.0,
        cv: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        super().__init__(
            members,
            extra_members=extra_members,
            monotonic_cst=monotonic_cst,
            effort=effort,
            cv=cv,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.class_weight = class_weight
