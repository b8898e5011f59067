"""What the cascade's regressor and classifier share."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.base import is_classifier

from .._base import Holdout, Learner, Needs, NetworkEstimator, Past, calibrated
from .._engine import FEATURES
from .._numerics import ACTIVATIONS
from .._utils import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    REPEATS,
    Array,
    Constraints,
    Table,
    between,
    one_of,
    settings_of,
)
from ._candidates import CRITERIA
from ._growth import Unit
from ._output import Output
from ._solver import Grown, Settings, grow_cascade


class CascadeCorrelation(NetworkEstimator):
    """A network that grows one frozen hidden unit at a time."""

    activations_: list[str]
    loss_curve_: list[float]
    validation_curve_: list[float]
    _stages: list[Array]  # the output weights at each size, intercepts first
    _output_layer: type[Output]
    _fits_chunks = False
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "max_hidden_units": [between(0, 10_000)],
        "n_candidates": [REPEATS, None],
        "activation": [one_of(*ACTIVATIONS, "mixed", "auto")],
        "criterion": [one_of(*CRITERIA)],
        "candidate_steps": [COUNT, None],
        "candidate_decay": [NON_NEGATIVE, None],
        "alpha": [NON_NEGATIVE, None],
        "early_stopping": ["boolean"],
        "validation_fraction": [FRACTION],
        "n_iter_no_change": [COUNT],
        "error_goal": [NON_NEGATIVE, None],
        "warm_start": ["boolean"],
    }

    @property
    def n_hidden_units_(self) -> int:
        return len(self.activations_)

    def _learner(self) -> Learner:
        validates = self.early_stopping
        columns = self._column_needs(is_linear=not validates)
        return Learner(
            Needs(columns, class_weight=self._class_weight, resists_outliers=validates),
            partial(grow_cascade, settings=self._settings, old=Grown.empty()),
            folds=Holdout(self.validation_fraction) if validates else None,
            assess=calibrated if validates and is_classifier(self) else None,
            shares_folds=validates,
        )

    def _past(self) -> Past | None:
        if self.warm_start and self.__sklearn_is_fitted__():
            return Past(self.encoder_, self._y_scaling)
        return None

    def _next_learner(self) -> Learner:
        learner = self._learner()
        if not self._past():
            return learner
        solve = partial(grow_cascade, settings=self._settings, old=self._grown())
        return replace(learner, solve=solve)

    @property
    def _settings(self) -> Settings:
        return settings_of(self, Settings, output=self._output_layer)

    def _grown(self) -> Grown:
        if self.max_hidden_units < self.n_hidden_units_:
            raise ValueError(
                f"max_hidden_units={self.max_hidden_units} is less than the "
                f"{self.n_hidden_units_} units already grown. Raise it, or set "
                "warm_start=False."
            )
        weights = self._graph.weights_of(FEATURES)
        units = []
        for i, activation in enumerate(self.activations_):
            coef = weights["coef"][i, : self.encoder_.width + i]
            units.append(Unit(activation, np.r_[weights["intercept"][i], coef]))
        return Grown(units, self._stages, self.loss_curve_, self.validation_curve_)

    def _staged_outputs(self, X: Table) -> Iterator[Array]:
        features = self._evaluate(X, FEATURES)
        return (
            features[:, : len(coef) - 1] @ coef[1:] + coef[0] for coef in self._stages
        )
