"""Growing a cascade: train a pool, freeze its best unit, retrain the output."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data import Rows
from .._numerics import activate, activation_codes, relevance
from .._utils import Array, Rng
from ._candidates import CRITERIA, Residual, train_pool
from ._output import Output, Readout

# A unit that removes less than this share of the cost was held back by the decay,
# which is then relaxed for all later pools, and their starts made sharper.
_STALL, _RELAXATION = 0.003, 0.6


class Unit(NamedTuple):
    """A frozen unit, with its weights on the bias, the inputs and earlier units."""

    activation: str
    weights: Array


@dataclass(frozen=True)
class Pool:
    """How candidates are made.

    Their starting weights range over `scales`, and `lateral` sizes those on earlier
    units. `is_thorough` has the output layer converge after each one. They train on a
    window of `n_rows`.
    """

    activations: list[str]
    criterion: str
    n_steps: int
    decay: float
    scales: tuple[float, float]
    lateral: float
    is_thorough: bool
    n_rows: int


class Growth:
    """A cascade while it grows, with the output of every unit on every row cached.

    It starts from `units`, and its output layer from `readout`.
    """

    def __init__(
        self,
        training: Rows,
        validation: Rows,
        output: Output,
        units: list[Unit],
        readout: Readout | None,
    ) -> None:
        self.units: list[Unit] = []
        self.output, self.validation = output, validation
        self._n_training = len(training)
        self._n_fixed, self._leniency = 1 + training.X.shape[1], 1.0
        shape = self._n_fixed + len(units), len(training) + len(validation)
        self._cache: Array = np.ones(shape, output.dtype)
        self._cache[1 : self._n_fixed, : len(training)] = training.X.T
        self._cache[1 : self._n_fixed, len(training) :] = validation.X.T
        for unit in units:
            self._freeze(unit)
        # The output layer at each size from here on.
        self.readouts = [
            output.refit(self._design[:, : len(training)], readout, thorough=True)
        ]

    @property
    def readout(self) -> Readout:
        return self.readouts[-1]

    def validation_cost(self) -> float:
        outputs = self._design[:, self._n_training :].T @ self.readout.coef
        return self.output.cost(outputs, self.validation)

    def recruit(self, pool: Pool, rng: Rng) -> None:
        """Freeze the winner of a new pool, and retrain the output layer."""
        self._freeze(self._best_candidate(pool, rng))
        last, design = self.readout, self._design[:, : self._n_training]
        self.readouts.append(self.output.refit(design, last, thorough=pool.is_thorough))
        if self.readout.cost > (1 - _STALL) * last.cost:
            self._leniency *= _RELAXATION

    @property
    def _design(self) -> Array:
        return self._cache[: self._n_fixed + len(self.units)]

    def _freeze(self, unit: Unit) -> None:
        row = len(self._design)
        if row == len(self._cache):
            shape = row + max(16, len(self.units)), self._cache.shape[1]
            cache = np.empty(shape, self._cache.dtype)
            cache[:row] = self._cache
            self._cache = cache
        outputs = self._cache[row : row + 1]
        outputs[0] = unit.weights.astype(outputs.dtype) @ self._design
        activate(outputs, activation_codes([unit.activation]), np.empty_like(outputs))
        self.units.append(unit)

    def _best_candidate(self, pool: Pool, rng: Rng) -> Unit:
        residual, inputs = self._residual(pool.n_rows, rng), self._input_relevance()
        n_units, n_candidates = len(self.units), len(pool.activations)
        # Weights on earlier units start smaller and decay faster than those on inputs.
        spread = np.r_[
            0.5,
            0.5 * np.sqrt(inputs / len(inputs)),
            np.full(n_units, pool.lateral) / np.sqrt(n_units or 1),
        ]
        decay = pool.decay * self._leniency * np.r_[0, 1 / inputs, np.full(n_units, 2)]
        lowest, highest = pool.scales
        highest = max(highest, min(highest / self._leniency**0.5, 8))
        scales = np.geomspace(lowest, highest, n_candidates)[:, None]
        weights = (
            scales * spread * rng.normal(size=(n_candidates, len(spread)))
        ).astype(np.float32)
        scores = train_pool(
            weights,
            activation_codes(pool.activations),
            residual.design,
            CRITERIA[pool.criterion](residual, self.output.penalty(len(spread) + 1)),
            decay.astype(np.float32),
            pool.n_steps,
        )
        best = np.argmax(scores)
        return Unit(pool.activations[best], weights[best].astype(np.float64))

    def _residual(self, n_rows: int, rng: Rng) -> Residual:
        """A random window of the shuffled rows; a pool needs no more."""
        size = min(self._n_training, n_rows)
        start = rng.integers(self._n_training - size + 1)
        window = slice(start, start + size)
        parts = self._design[:, window], *self.output.derivatives(window)
        design, errors, curvature = (part.astype(np.float32) for part in parts)
        return Residual(design, errors, curvature, n_inputs=self._n_fixed - 1)

    def _input_relevance(self) -> Array:
        """How much the network leans on each input, with a mean of one."""
        inputs = slice(1, self._n_fixed)
        if not self.units:
            return np.ones(self._n_fixed - 1)
        strength = np.vecdot(self.readout.coef, self.readout.coef)
        weights = np.array([unit.weights[inputs] for unit in self.units])
        share = (
            relevance(strength[inputs] + strength[self._n_fixed :] @ weights**2) ** 0.5
        )
        return share / share.mean()
