"""What a committee minimises, as a function of scores that its last stage adds to."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import log_softmax

from .._data import Rows
from .._engine import Cost
from .._numerics import softmax
from .._utils import Array
from ..modules import GammaDeviance, PoissonDeviance

# Keeps the mean finite where a trial step has gone too far.
_MOST_LOG_MEAN = 50


class Loss(Protocol):
    """Targets are on a scale of about 1, and every array has a column for each."""

    def of_rows(self, scores: Array, y: Array) -> Array:
        """Each row's negative log-likelihood, up to a constant."""

    def pulls_and_curvatures(self, scores: Array, y: Array) -> tuple[Array, Array]:
        """The negative gradient at the scores, and its expected second derivative."""

    def effects(self, steps: Array) -> Array:
        """What to add to the scores, where Newton's method asks for these steps."""


class SquaredLoss:
    def of_rows(self, scores: Array, y: Array) -> Array:
        return np.sum((y - scores) ** 2, axis=1) / 2

    def pulls_and_curvatures(self, scores: Array, y: Array) -> tuple[Array, Array]:
        return y - scores, np.ones_like(scores)

    def effects(self, steps: Array) -> Array:
        return steps


class LogLoss:
    def of_rows(self, scores: Array, y: Array) -> Array:
        return -np.vecdot(y, log_softmax(scores, axis=1))

    def pulls_and_curvatures(self, scores: Array, y: Array) -> tuple[Array, Array]:
        shares = softmax(scores)
        # Each class takes its own step, and with two classes both move the same odds.
        overlap = y.shape[1] / max(y.shape[1] - 1, 1)
        return y - shares, overlap * shares * (1 - shares)

    def effects(self, steps: Array) -> Array:
        # Far from even odds, a full step would overshoot.
        return np.sign(steps) * np.log1p(np.abs(steps))


@dataclass(frozen=True)
class Deviance:
    """For amounts whose variance is their mean to a `power`. Scores are logarithms."""

    name: str
    power: int
    cost: type[Cost]

    def _means(self, scores: Array) -> Array:
        return np.exp(np.clip(scores, -_MOST_LOG_MEAN, _MOST_LOG_MEAN))

    def of_rows(self, scores: Array, y: Array) -> Array:
        return self.cost().forward({}, self._means(scores), y)[:, 0] / 2

    def pulls_and_curvatures(self, scores: Array, y: Array) -> tuple[Array, Array]:
        means = self._means(scores)
        return (y - means) * means ** (1 - self.power), means ** (2 - self.power)

    def effects(self, steps: Array) -> Array:
        # A step is the ratio of the observed to the expected amounts, less one.
        return np.log1p(steps)

    def check_targets(self, rows: Rows) -> None:
        takes_zeros = self.power < 2
        y = rows.y[rows.weight > 0]
        is_valid = y >= 0 if takes_zeros else y > 0
        if not (is_valid.all() and y.any(axis=0).all()):
            wanted = "y >= 0, and not all zero" if takes_zeros else "y > 0"
            raise ValueError(
                f"loss={self.name!r} needs {wanted}, but y runs from {y.min():g} to "
                f"{y.max():g}. Choose another loss."
            )


DEVIANCES = {
    "poisson": Deviance("poisson", 1, PoissonDeviance),
    "gamma": Deviance("gamma", 2, GammaDeviance),
}
