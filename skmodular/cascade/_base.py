"""What the cascade's regressor and classifier share."""

from collections.abc import Iterator

import numpy as np

from .._base import Job, Needs, NetworkEstimator, Result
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

    def _continues(self) -> bool:
        return self.warm_start and self.__sklearn_is_fitted__()

    def _needs(self) -> Needs:
        encoding = self._encoding(is_linear=not self.early_stopping)
        return Needs(encoding, self.validation_fraction * self.early_stopping)

    @property
    def _shares_folds(self) -> bool:
        return self.early_stopping

    def _solve(self, job: Job) -> Result:
        settings = settings_of(self, Settings, output=self._output_layer)
        old = self._grown() if self._continues() else Grown([], [], [], [])
        return grow_cascade(job, settings, old)

    def _grown(self) -> Grown:
        if self.max_hidden_units < self.n_hidden_units_:
            raise ValueError(
                f"max_hidden_units={self.max_hidden_units} is less than the "
                f"{self.n_hidden_units_} units already grown. Raise it, or set "
                "warm_start=False."
            )
        weights, width = self._graph.weights_of(FEATURES), self.encoder_.width
        units = [
            Unit(kind, np.r_[weights["intercept"][i], weights["coef"][i, : width + i]])
            for i, kind in enumerate(self.activations_)
        ]
        return Grown(units, self._stages, self.loss_curve_, self.validation_curve_)

    def _staged_outputs(self, X: Table) -> Iterator[Array]:
        features = self._evaluate(X, FEATURES)
        return (
            features[:, : len(coef) - 1] @ coef[1:] + coef[0] for coef in self._stages
        )
