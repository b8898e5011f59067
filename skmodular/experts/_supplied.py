"""Experts that are copies of an estimator of the user's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from .._base import Job
from .._data import Rows
from .._engine import Graph, plain_step
from .._families import FamilyLike, Point, family_of
from .._utils import Array, seeded_clone
from ..modules import ClassLogDensity, Concatenate, FamilyLogDensity, Fitted, Link
from ._categorical import with_class_densities
from ._em import Experts
from ._gaussian import fit_log_noise, log_densities, with_noise
from ._generalized import improved_dispersion, with_family
from ._layout import EXPERT_INPUT, SCORES, Layout, expert_node

_DISPERSION_STEPS = 3  # in each iteration of EM
# The family that each of scikit-learn's losses, and each Tweedie power, stands for.
_FAMILY_OF_LOSS = {"poisson": "poisson", "gamma": "gamma"}
_FAMILY_OF_POWER = {1: "poisson", 2: "gamma"}


class SuppliedExperts:
    """Each iteration fits a clone of `template` to each expert's share of rows."""

    min_rows = 2

    def __init__(
        self, rows: Rows, layout: Layout, template: BaseEstimator, family: FamilyLike
    ) -> None:
        self._rows = rows
        self._template = template
        self._name = family
        self._family = family_of(family)
        self._exposure = np.ones(len(rows))
        if self._family.is_count:  # the expert learns the rate
            self._exposure = rows.y[:, -1]
            rows = replace(rows, y=rows.y[:, :-1] / rows.y[:, -1:])
        self._log_noise = np.zeros((layout.n_experts, rows.y.shape[1]))
        self._X = rows.X[:, layout.expert_columns]
        self._y = rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y
        if rows.has_classes:
            self._y = rows.labels
            if not rows.y.any(axis=0).all():
                raise ValueError(
                    "A class has no row of positive weight, so the expert cannot learn "
                    "it. Drop that class's rows."
                )

    def improve(self, counts: Array) -> Array:
        """Fit each expert to its share of the rows; give the targets' log densities."""
        method = "predict_proba" if self._rows.has_classes else "predict"
        self._modules = [
            Fitted(self._fitted(weight * self._exposure), method, user_units=False)
            for weight in counts.T.copy()
        ]
        outputs = np.hstack([module.forward({}, self._X) for module in self._modules])
        if self._rows.has_classes:
            return ClassLogDensity().forward({}, outputs, self._rows.y)
        if not self._family.is_least_squares:
            return self._family_log_densities(outputs, counts)
        self._log_noise = fit_log_noise(outputs, self._rows.y, counts)
        return log_densities(outputs, self._rows.y, self._log_noise)

    def _family_log_densities(self, means: Array, counts: Array) -> Array:
        eta = self._family.link(means)
        if self._family.dispersion_name:
            self._improve_dispersions(eta, counts)
        weights = {"log_noise": self._log_noise.ravel()}
        return FamilyLogDensity(self._name).forward(weights, eta, self._rows.y)

    def _improve_dispersions(self, eta: Array, counts: Array) -> None:
        by_expert = eta.T.reshape(*self._log_noise.shape, -1)
        y = self._rows.y.T[: self._log_noise.shape[1]]
        at = Point(by_expert, y, self._exposure, self._log_noise[..., None])
        for _step in range(_DISPERSION_STEPS):
            at, _ = improved_dispersion(self._family, at, counts.T[:, None])
        self._log_noise = at.dispersion[..., 0]

    def _fitted(self, weight: Array) -> BaseEstimator:
        try:
            return clone(self._template).fit(
                self._X.copy(), self._y, sample_weight=weight
            )
        except ValueError as error:
            error.add_note(
                "Under family='gaussian' the expert sees a centred target, "
                "unless standardize=False."
            )
            raise

    def log_prior(self) -> float:
        return 0.0

    def are_exact(self) -> Array:
        return np.zeros(1, dtype=bool)

    def graph(self) -> Graph:
        steps = [
            plain_step(expert_node(k), module, EXPERT_INPUT)
            for k, module in enumerate(self._modules)
        ]
        nodes = [step.name for step in steps]
        if not self._family.is_least_squares:
            means = plain_step("expert means", Concatenate(), *nodes)
            scores = plain_step(SCORES, Link(self._name), means.name)
            graph = Graph([*steps, means, scores], SCORES, {})
            return with_family(graph, self._name, self._log_noise)
        joined = plain_step("experts", Concatenate(), *nodes)
        graph = Graph([*steps, joined], "experts", {})
        if self._rows.has_classes:
            return with_class_densities(graph)
        return with_noise(graph, self._log_noise)


def supplied_experts(
    job: Job, expert: BaseEstimator, family: FamilyLike, solver: str
) -> Callable[[Rows, Layout], Experts]:
    method = "predict_proba" if job.rows.has_classes else "predict"
    if solver == "gradient":
        raise ValueError("No gradient reaches your own expert. Use solver='em'.")
    if not (has_fit_parameter(expert, "sample_weight") and hasattr(expert, method)):
        raise ValueError(
            f"expert must take sample_weight in fit and have {method}, but {expert!r} "
            "does not. The columns are scaled for it, so it needs no Pipeline for that."
        )
    assumed = _assumed_family(expert) if family_of(family).is_location_scale else None
    if assumed:
        raise ValueError(
            f"{expert!r} does not model {family} noise. Give family={assumed!r}."
        )
    template = seeded_clone(expert, job.rng)
    return partial(SuppliedExperts, template=template, family=family)


def _assumed_family(expert: BaseEstimator) -> str | None:
    """The family that one of scikit-learn's regressors assumes, unless it is normal."""
    from sklearn import linear_model  # slow to import

    if isinstance(expert, linear_model.PoissonRegressor):
        return "poisson"
    if isinstance(expert, linear_model.GammaRegressor):
        return "gamma"
    params = expert.get_params()
    if isinstance(expert, linear_model.TweedieRegressor):
        return _FAMILY_OF_POWER.get(params["power"])
    for loss in (params.get("loss"), params.get("criterion")):
        if isinstance(loss, str) and loss in _FAMILY_OF_LOSS:
            return _FAMILY_OF_LOSS[loss]
    return None
