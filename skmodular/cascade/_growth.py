"""Growing a cascade: train a pool, freeze its best unit, retrain the output."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.ridge import relevance
from .._core.rows import Rows
from .._core.types import Array, Rng
from ..modules._cascade import activate, activation_codes
from ._candidates import CRITERIA, Residual, train_pool
from ._output import LeastSquaresOutput

# A pool trains on this many rows, and a fiftieth of the table beyond that.
_POOL_ROWS = 3000

# A unit that removes less than this share of the error was held back by the decay,
# which is then relaxed for all later pools.
_STALL, _RELAXATION = 0.003, 0.6


class Unit(NamedTuple):
    """A frozen unit, with its weights on the bias, the inputs and earlier units."""

    activation: str
    weights: Array


@dataclass(frozen=True)
class PoolSettings:
    activations: list[str]
    criterion: str
    n_steps: int
    decay: float


class Growth:
    """A cascade while it grows, with the output of every unit on every row cached."""

    def __init__(
        self, training: Rows, held_out: Rows, output: LeastSquaresOutput
    ) -> None:
        self.units: list[Unit] = []
        self.output = output
        self._training, self._held_out = training, held_out
        self._leniency = 1.0
        self._n_fixed = 1 + training.X.shape[1]
        self._cache = np.ones((self._n_fixed, len(training) + len(held_out)))
        np.concatenate([training.X.T, held_out.X.T], axis=1, out=self._cache[1:])
        output.refit(self.design)

    @property
    def design(self) -> Array:
        """A row for each of the bias, the inputs and the units; a column per sample."""
        return self._cache[: self._n_fixed + len(self.units)]

    def held_out_cost(self) -> float:
        """The cost on the held-out rows; with none, a number that always falls."""
        if not len(self._held_out):
            return -len(self.units)
        return self.output.cost(self.design[:, len(self._training) :], self._held_out)

    def install(self, unit: Unit) -> None:
        """Freeze `unit`, and retrain the output layer."""
        n_columns = len(self.design)
        if n_columns == len(self._cache):
            cache = np.empty(
                (n_columns + max(16, len(self.units)), self._cache.shape[1])
            )
            cache[:n_columns] = self._cache
            self._cache = cache
        outputs = self._cache[n_columns : n_columns + 1]
        outputs[0] = unit.weights @ self.design
        activate(outputs, activation_codes([unit.activation]), np.empty_like(outputs))
        self.units.append(unit)
        self.output.refit(self.design)

    def recruit(self, settings: PoolSettings, rng: Rng) -> None:
        """Install the winner of a new pool."""
        error = self.output.error
        self.install(self._best_candidate(settings, rng))
        if self.output.error > (1 - _STALL) * error:
            self._leniency *= _RELAXATION

    def _best_candidate(self, settings: PoolSettings, rng: Rng) -> Unit:
        residual = self._residual(rng)
        spread = self._prior_spread()
        pool = rng.normal(size=(len(settings.activations), len(spread))) * spread
        pool *= np.geomspace(1, 2, len(pool))[:, None]
        decay = np.zeros(len(spread))
        decay[1 : self._n_fixed] = settings.decay / self._input_relevance()
        decay[self._n_fixed :] = settings.decay * 2
        pool = pool.astype(np.float32)
        scores = train_pool(
            pool,
            activation_codes(settings.activations),
            residual.design,
            CRITERIA[settings.criterion](residual, self.output.penalty),
            (self._leniency * decay).astype(np.float32),
            settings.n_steps,
        )
        best = np.argmax(scores)
        return Unit(settings.activations[best], pool[best].astype(np.float64))

    def _residual(self, rng: Rng) -> Residual:
        """A random window of the shuffled rows; a pool needs no more."""
        n_rows = len(self._training)
        size = min(n_rows, _POOL_ROWS + n_rows // 50)
        start = rng.integers(n_rows - size + 1)
        window = slice(start, start + size)
        parts = self.design[:, window], *self.output.derivatives(window)
        return Residual(*(part.astype(np.float32) for part in parts))

    def _prior_spread(self) -> Array:
        """The standard deviation of a new candidate's weights."""
        spread = np.full(len(self.design), 0.3 / np.sqrt(max(len(self.units), 1)))
        spread[0] = 0.5
        inputs = self._input_relevance()
        spread[1 : self._n_fixed] = 0.5 * np.sqrt(inputs / len(inputs))
        return spread

    def _input_relevance(self) -> Array:
        """How much the network leans on each input, with a mean of one."""
        strength = (self.output.coef**2).sum(axis=1)
        use = strength[1 : self._n_fixed].copy()
        for unit, unit_strength in zip(
            self.units, strength[self._n_fixed :], strict=True
        ):
            use += unit_strength * unit.weights[1 : self._n_fixed] ** 2
        share = relevance(use) ** (0.5 if self.units else 0)
        return share / share.mean()
