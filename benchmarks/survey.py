"""Find default fits that are quietly wrong, by comparing them with plain models.

A fit's shortfall is its loss on new rows less that of the best reference model, as a
share of a constant's loss. The loss is the squared error or the log loss.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skmodular

from .problems import Problem, endless_problems

N_PROBLEMS = 200
INTERVAL = (0.05, 0.95)
MIN_COVERAGE = 0.8
MIN_SHARE_OF_LIFT = 0.6
COMMITTEE_SHORTFALL = 0.1
NETWORK_SHORTFALL = 0.2
MAX_SHORTFALLS = {
    skmodular.CommitteeRegressor: COMMITTEE_SHORTFALL,
    skmodular.CommitteeClassifier: COMMITTEE_SHORTFALL,
    skmodular.RBFNetRegressor: NETWORK_SHORTFALL,
    skmodular.RBFNetClassifier: NETWORK_SHORTFALL,
    skmodular.SplineNetRegressor: NETWORK_SHORTFALL,
    skmodular.ModularNetworkRegressor: NETWORK_SHORTFALL,
    skmodular.ModularNetworkClassifier: NETWORK_SHORTFALL,
    skmodular.CascadeCorrelationRegressor: NETWORK_SHORTFALL,
    skmodular.CascadeCorrelationClassifier: NETWORK_SHORTFALL,
    skmodular.MixtureOfExperts: NETWORK_SHORTFALL,
    skmodular.MixtureOfExpertsClassifier: NETWORK_SHORTFALL,
}


class Reference(NamedTuple):
    """The losses of a constant and of the best reference model, and its name."""

    constant_loss: float
    best_loss: float
    best_model: str


@dataclass(frozen=True)
class Verdict:
    """How one estimator did on one problem."""

    problem: str
    best_model: str
    shortfall: float = np.inf
    coverage: float | None = None
    share_of_lift: float | None = None
    error: str | None = None

    def faults(self, max_shortfall: float) -> list[str]:
        """What makes this a bad fit, if anything does."""
        if self.error:
            return [self.error]
        found = []
        if not self.shortfall <= max_shortfall:
            found.append(f"{self.shortfall:.2f} short of {self.best_model}")
        if self.coverage is not None and self.coverage < MIN_COVERAGE:
            found.append(f"intervals cover {self.coverage:.0%}")
        if self.share_of_lift is not None and self.share_of_lift < MIN_SHARE_OF_LIFT:
            found.append(f"shows {self.share_of_lift:.0%} of the lift")
        return found


def reference_models(has_classes: bool) -> dict[str, Any]:
    boosting = {"max_iter": 60, "max_depth": 4, "random_state": 0}
    if has_classes:
        return {
            "a constant": DummyClassifier(),
            "a linear model": LogisticRegression(C=5),
            "a shrunken linear model": LogisticRegression(C=0.2),
            "boosting": HistGradientBoostingClassifier(**boosting),
        }
    return {
        "a constant": DummyRegressor(),
        "a linear model": Ridge(0.2),
        "a shrunken linear model": Ridge(5),
        "boosting": HistGradientBoostingRegressor(**boosting),
    }


def reference_for(problem: Problem, has_classes: bool) -> Reference:
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=levels
    )
    X = encoder.fit_transform(problem.X)
    X_new = encoder.transform(problem.X_new)
    weight = problem.sample_weight
    if weight is not None:
        weight = weight / weight.mean()
    losses = {}
    for name, model in reference_models(has_classes).items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(X, problem.y, sample_weight=weight)
        losses[name] = loss_of(model, X_new, problem.y_new)
    best = min(losses, key=losses.get)
    return Reference(losses["a constant"], losses[best], best)


def loss_of(model: Any, X: Any, y: np.ndarray, allowed_shift: float = 0) -> float:
    """The loss, forgiving a common rise of the predictions by up to `allowed_shift`."""
    if is_classifier(model):
        return log_loss(y, model.predict_proba(X), labels=model.classes_)
    errors = model.predict(X) - y
    shift = np.clip(errors.mean(), 0, allowed_shift)
    return np.mean((errors - shift) ** 2)


def coverage_of(model: Any, problem: Problem) -> float | None:
    if not hasattr(model, "predict_quantiles"):
        return None
    lower, upper = model.predict_quantiles(problem.X_new, INTERVAL).T
    # Where the target has no noise, an interval may miss it by rounding alone.
    slack = 1e-6 * problem.y_new.std()
    return np.mean((lower - slack <= problem.y_new) & (problem.y_new <= upper + slack))


def share_of_lift_in(model: Any, problem: Problem) -> float | None:
    """The predicted effect of the treatment, over that in the training rows."""
    if problem.treatment is None:
        return None

    def lift(X: Any, outcome: np.ndarray) -> float:
        is_treated = X[problem.treatment].to_numpy(bool)
        return outcome[is_treated].mean() - outcome[~is_treated].mean()

    risks = model.predict_proba(problem.X_new)[:, 1]
    return lift(problem.X_new, risks) / lift(problem.X, problem.y)


def fitted(estimator: Any, problem: Problem) -> Any:
    y = problem.y
    if problem.contamination is not None:
        y = y + problem.contamination
    optional = {"sample_weight": problem.sample_weight, "groups": problem.groups}
    given = {name: value for name, value in optional.items() if value is not None}
    return clone(estimator).fit(problem.X, y, **given)


def judge(estimator: Any, problem: Problem, reference: Reference) -> Verdict:
    # An estimate of the mean may rightly rise by an outlier's share.
    shift = 0 if problem.contamination is None else problem.contamination.mean()
    try:
        model = fitted(estimator, problem)
        loss = loss_of(model, problem.X_new, problem.y_new, shift)
        coverage = coverage_of(model, problem)
        lift = share_of_lift_in(model, problem)
    except Exception as error:
        return Verdict(problem.name, reference.best_model, error=repr(error))
    shortfall = (loss - reference.best_loss) / reference.constant_loss
    return Verdict(problem.name, reference.best_model, shortfall, coverage, lift)


def report(name: str, verdicts: list[Verdict], max_shortfall: float) -> str:
    """A summary, and a line for each bad fit that says how to draw its problem."""
    bad_fits = [
        f"  {verdict.problem}: {'; '.join(faults)}"
        for verdict in verdicts
        if (faults := verdict.faults(max_shortfall))
    ]
    shortfalls = [verdict.shortfall for verdict in verdicts]
    summary = (
        f"{name}: {len(bad_fits)} bad fits of {len(verdicts)}; "
        f"median shortfall {np.median(shortfalls):.3f}, largest {max(shortfalls):.2f}"
    )
    return "\n".join([summary, *bad_fits])


def run(kinds: Iterable[type] = MAX_SHORTFALLS, n_problems: int = N_PROBLEMS) -> None:
    """Print a report on the default fits of each kind of estimator."""
    references = {}
    for kind in kinds:
        estimator = kind(random_state=0)
        has_classes = is_classifier(estimator)
        verdicts = []
        for problem in islice(endless_problems(has_classes), n_problems):
            if problem.name not in references:
                references[problem.name] = reference_for(problem, has_classes)
            verdicts.append(judge(estimator, problem, references[problem.name]))
        print(report(kind.__name__, verdicts, MAX_SHORTFALLS[kind]), flush=True)
