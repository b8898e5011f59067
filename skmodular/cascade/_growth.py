"""Growing a cascade: train a pool, freeze its best unit, retrain the output."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data import Rows
from .._numerics import activate, activation_codes, relevance
from .._utils import Array, Rng
from ._candidates import CRITERIA, Residual, train_pool
from ._output import Output, Readout

# A unit that removes less than this share of the cost was held back by weight decay.
_STALL = 0.003
# Later pools then have their decay multiplied by this, and larger initial weights.
_RELAXATION = 0.6
_MAX_RELAXED_SCALE = 8

# The spread of a candidate's initial bias, and of its initial sum over the inputs.
_INITIAL_SPREAD = 0.5
# Weights on earlier units decay this many times as fast as those on inputs.
_LATERAL_DECAY = 2
# The cache of outputs grows by at least this many units at a time.
_MIN_CACHE_GROWTH = 16


class Unit(NamedTuple):
    """A frozen unit, with its weights on the bias, the inputs and earlier units."""

    activation: str
    weights: Array


@dataclass(frozen=True)
class Pool:
    """How candidates are made.

    Their initial weights range over `scales`, and `lateral` scales those on earlier
    units. They train on a window of `n_rows`. If `is_thorough`, the output layer is
    trained to convergence after each new unit. The weights on inputs, and their decay,
    are scaled to suit inputs of `input_variance`.
    """

    activations: list[str]
    criterion: str
    n_steps: int
    decay: float
    scales: tuple[float, float]
    lateral: float
    is_thorough: bool
    n_rows: int
    input_variance: float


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
        self.output = output
        self.validation = validation
        self._n_training = len(training)
        self._n_fixed = 1 + training.X.shape[1]  # the bias and the inputs
        self._decay_factor = 1.0
        shape = (self._n_fixed + len(units), len(training) + len(validation))
        self._cache: Array = np.ones(shape, output.dtype)
        self._cache[1 : self._n_fixed, : len(training)] = training.X.T
        self._cache[1 : self._n_fixed, len(training) :] = validation.X.T
        for unit in units:
            self._freeze(unit)
        # The output layer at each size from here on.
        self.readouts = [output.refit(self._training_design, readout, thorough=True)]

    @property
    def readout(self) -> Readout:
        return self.readouts[-1]

    def validation_cost(self) -> float:
        outputs = self._design[:, self._n_training :].T @ self.readout.coef
        return self.output.cost(outputs, self.validation)

    def recruit(self, pool: Pool, rng: Rng) -> None:
        """Freeze the winner of a new pool, and retrain the output layer."""
        self._freeze(self._best_candidate(pool, rng))
        last = self.readout
        readout = self.output.refit(self._training_design, last, pool.is_thorough)
        self.readouts.append(readout)
        if readout.cost > (1 - _STALL) * last.cost:
            self._decay_factor *= _RELAXATION

    @property
    def _design(self) -> Array:
        return self._cache[: self._n_fixed + len(self.units)]

    @property
    def _training_design(self) -> Array:
        return self._design[:, : self._n_training]

    def _grow_cache(self) -> None:
        capacity, n_rows = self._cache.shape
        extra = max(_MIN_CACHE_GROWTH, len(self.units))
        cache = np.empty((capacity + extra, n_rows), self._cache.dtype)
        cache[:capacity] = self._cache
        self._cache = cache

    def _freeze(self, unit: Unit) -> None:
        """Add a unit, and cache its output on every row."""
        row = len(self._design)
        if row == len(self._cache):
            self._grow_cache()
        outputs = self._cache[row : row + 1]
        outputs[0] = unit.weights.astype(outputs.dtype) @ self._design
        activate(outputs, activation_codes([unit.activation]), np.empty_like(outputs))
        self.units.append(unit)

    def _best_candidate(self, pool: Pool, rng: Rng) -> Unit:
        residual = self._residual(pool.n_rows, rng)
        input_relevance = self._input_relevance() / pool.input_variance
        weights = self._initial_weights(pool, input_relevance, rng)
        penalty = self.output.penalty(len(residual.design) + 1)
        scores = train_pool(
            weights,
            activation_codes(pool.activations),
            residual.design,
            CRITERIA[pool.criterion](residual, penalty),
            self._decay(pool, input_relevance),
            pool.n_steps,
        )
        best = np.argmax(scores)
        return Unit(pool.activations[best], weights[best].astype(np.float64))

    def _initial_weights(self, pool: Pool, input_relevance: Array, rng: Rng) -> Array:
        """A row for each candidate, from the smallest scale to the largest."""
        n_units = len(self.units)
        n_candidates = len(pool.activations)
        on_inputs = _INITIAL_SPREAD * np.sqrt(input_relevance / len(input_relevance))
        on_units = np.full(n_units, pool.lateral) / np.sqrt(n_units or 1)
        spread = np.r_[_INITIAL_SPREAD, on_inputs, on_units]
        lowest, highest = pool.scales
        relaxed = min(highest / self._decay_factor**0.5, _MAX_RELAXED_SCALE)
        scales = np.geomspace(lowest, max(highest, relaxed), n_candidates)[:, None]
        weights = scales * spread * rng.normal(size=(n_candidates, len(spread)))
        return weights.astype(np.float32)

    def _decay(self, pool: Pool, input_relevance: Array) -> Array:
        """The weight decay on each of a candidate's weights. The bias has none."""
        on_units = np.full(len(self.units), _LATERAL_DECAY)
        factors = np.r_[0, 1 / input_relevance, on_units]
        return (pool.decay * self._decay_factor * factors).astype(np.float32)

    def _residual(self, n_rows: int, rng: Rng) -> Residual:
        """A random window of the shuffled rows; a pool needs no more."""
        size = min(self._n_training, n_rows)
        start = rng.integers(self._n_training - size + 1)
        window = slice(start, start + size)
        errors, curvature = self.output.derivatives(window)
        return Residual(
            design=self._design[:, window].astype(np.float32),
            errors=errors.astype(np.float32),
            curvature=curvature.astype(np.float32),
            n_inputs=self._n_fixed - 1,
        )

    def _input_relevance(self) -> Array:
        """How much the network uses each input, with a mean of one."""
        inputs = slice(1, self._n_fixed)
        if not self.units:
            return np.ones(self._n_fixed - 1)
        strength = np.vecdot(self.readout.coef, self.readout.coef)
        weights = np.array([unit.weights[inputs] for unit in self.units])
        through_units = strength[self._n_fixed :] @ weights**2
        share = relevance(strength[inputs] + through_units) ** 0.5
        return share / share.mean()
