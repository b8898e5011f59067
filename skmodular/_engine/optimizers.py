"""Optimisers: the ways of moving the weights down an objective's gradient."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from .._numerics import relevance
from .._utils import Array, Rng, kernel
from .objective import Objective
from .stacking import ROW_WEIGHT, Batch, batches_of

BATCH_SIZE = 256
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_UNLIMITED = 2**31 - 1

# A number, or one for each entry, for the array ``(owner, name)``.
PerArray = Mapping[tuple[str, str], float | Array]


@dataclass(frozen=True)
class Descent:
    """The settings of one run of an optimiser.

    `penalty` gives, for the array ``(owner, name)``, the factor of half its squares
    in the mean cost; `rate_factors` gives the factor of its learning rate.

    `input_noise` gives the standard deviation of noise to add to a node of the data in
    each batch.

    Under early stopping the penalty can act as a Bayesian prior. With `follows_noise`
    it scales with the validation cost, and so do the `auxiliary` costs. On the arrays
    in `relevance` it presses hardest on the input columns that they make least use of.
    """

    n_epochs: int
    solver: str = "adam"
    learning_rate: float = 0.01
    batch_size: int = BATCH_SIZE
    anneal: bool = True
    shuffle: bool = True
    penalty: PerArray = field(default_factory=dict)
    rate_factors: PerArray = field(default_factory=dict)
    input_noise: Mapping[str, float] = field(default_factory=dict)
    follows_noise: bool = False
    relevance: tuple[tuple[str, str], ...] = ()
    auxiliary: tuple[str, ...] = ()
    # A batch of fewer rows takes only its share of a step of Adam.
    rows_per_step: int = 1

    @property
    def is_stochastic(self) -> bool:
        return self.solver in ("adam", "sgd")


class Optimizer:
    """Runs descents on an objective.

    Attributes
    ----------
    moments, n_steps
        Adam's memory: running means of the gradient and of its square, and their age.
    rate_factors, penalty : ndarray
        The descent's factors for each weight, as they now stand.
    """

    def __init__(self, objective: Objective, rng: Rng) -> None:
        self._objective, self._rng = objective, rng
        self._noise, self._is_informed = 1.0, False
        self.moments = np.zeros((2, len(objective.point)), objective.point.dtype)
        self.n_steps = 0.0
        self._stock: Array = np.empty(0)

    def run(
        self,
        data: list[Batch],
        descent: Descent,
        epochs: Iterator[int],
        should_stop: Callable[[float], bool],
    ) -> None:
        """Descend, and hand each epoch's mean cost to `should_stop`."""
        self._data, self._lengths = data, [len(own[ROW_WEIGHT]) for own in data]
        self.follow(descent)
        if descent.solver == "lbfgs":
            self._run_lbfgs(epochs, should_stop)
            return
        run_epoch = self._batches if descent.is_stochastic else self._full_batch
        for epoch in epochs:
            if should_stop(run_epoch(epoch)):
                return

    def follow(self, descent: Descent) -> None:
        """Take on a descent's settings."""
        self._descent = descent
        self.rate_factors = self._objective.per_weight(
            lambda *key: descent.rate_factors.get(key, 1)
        )
        self.penalty = self._objective.per_weight(self._penalty_of)

    def remember(self, moments: Array, n_steps: float) -> None:
        """Go on from where an earlier solver left off."""
        self.moments[:], self.n_steps = moments, n_steps

    def adapt(self, validation_cost: float) -> None:
        """Bring the penalties up to date with the weights and the validation cost."""
        self._is_informed = True
        if self._descent.follows_noise:
            self._noise = min(validation_cost, 1.0)
            self._objective.scale_costs(self._descent.auxiliary, self._noise)
        if self._descent.follows_noise or self._descent.relevance:
            self.penalty = self._objective.per_weight(self._penalty_of)

    def _penalty_of(self, owner: str, name: str) -> float | Array:
        penalty = self._noise * self._descent.penalty.get((owner, name), 0.0)
        if not self._is_informed or (owner, name) not in self._descent.relevance:
            return penalty
        weights = self._objective.weights[owner][name]
        return penalty / relevance(np.vecdot(weights, weights))[..., None]

    def _batches(self, epoch: int) -> float:
        """Bottou and Gallinari's equation 3, on a batch of rows at a time."""
        descent, n_rows = self._descent, max(self._lengths)
        n_batches = -(-n_rows // descent.batch_size)
        order: Any = self._rng.permutation if descent.shuffle else np.arange
        orders = [np.resize(order(length), n_rows) for length in self._lengths]
        # Batches of equal size: a short last one would take a noisy step.
        edges = np.arange(n_batches + 1) * n_rows // n_batches
        share = min(n_rows / n_batches / descent.rows_per_step, 1.0)
        total = 0.0
        for i, batch in enumerate(batches_of(self._data, orders, edges.tolist())):
            for name, spread in descent.input_noise.items():
                if not spread:
                    continue
                batch[name] += float(spread) * self._noise_like(batch[name])
            total += self._objective.backpropagate(
                batch, len(orders) / len(batch[ROW_WEIGHT])
            )
            self._step(epoch + i / n_batches, share)
        return total / n_rows / len(orders)

    def _noise_like(self, x: Array) -> Array:
        """A random stretch of a stock of normal numbers; drawing anew would be slow."""
        if len(self._stock) < 4 * x.size:
            self._stock = self._rng.standard_normal(8 * x.size, x.dtype)
        start = int(self._rng.random() * (len(self._stock) - x.size))
        return self._stock[start : start + x.size].reshape(x.shape)

    def _full_batch(self, epoch: int) -> float:
        """Bottou and Gallinari's equation 2."""
        cost = self._backpropagate_all()
        self._step(epoch)
        return cost / len(self._lengths)

    def _backpropagate_all(self) -> float:
        factor = len(self._lengths) / sum(self._lengths)
        return factor * self._objective.backpropagate_all(self._data, factor)

    def _step(self, epochs_done: float, share: float = 1.0) -> None:
        point, slope = self._objective.point, self._objective.slope
        descent, rate = self._descent, float(self._descent.learning_rate)
        if descent.anneal:
            rate *= min(1.0, 2 * (1 - epochs_done / descent.n_epochs))
        self.n_steps += share
        if descent.solver == "adam":
            rate *= share * (1 - _SQUARES_MOMENTUM**self.n_steps) ** 0.5
            rate /= 1 - _MOMENTUM**self.n_steps
            _adam_step(
                point, slope, self.penalty, self.rate_factors, self.moments, rate, share
            )
        else:
            point -= rate * self.rate_factors * (slope + self.penalty * point)
        slope.fill(0)

    def _run_lbfgs(
        self, epochs: Iterator[int], should_stop: Callable[[float], bool]
    ) -> None:
        point, slope = self._objective.point, self._objective.slope

        def cost_and_gradient(trial: Array) -> tuple[float, Array]:
            point[:] = trial
            slope[:] = self.penalty * trial
            return 0.5 * float(slope @ trial) + self._backpropagate_all(), slope.copy()

        def after_iteration(trial: Array, cost: float) -> bool:
            point[:] = trial
            return should_stop(cost / len(self._lengths))

        point[:] = lbfgs(cost_and_gradient, point.copy(), epochs, after_iteration)


def lbfgs(
    cost_and_gradient: Callable[[Array], tuple[float, Array]],
    start: Array,
    iterations: Iterator[int],
    should_stop: Callable[[Array, float], bool],
    n_evaluations: int = _UNLIMITED,
) -> Array:
    """Descend until the iterations run out. `should_stop` gets a point and cost."""

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        point, cost = intermediate_result.x, intermediate_result.fun
        if should_stop(point, cost) or next(iterations, None) is None:
            raise StopIteration

    next(iterations)
    limits = {"maxiter": _UNLIMITED, "maxfun": n_evaluations}
    return minimize(
        cost_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=after_iteration,
        options=limits | {"ftol": 1e-15, "gtol": 1e-10},
    ).x


@kernel
def _adam_step(
    point: Array,
    slope: Array,
    penalty: Array,
    rate_factors: Array,
    moments: Array,
    rate: float,
    share: float,
) -> None:
    """Kingma and Ba, 2015. The caller folds the bias correction into `rate`.

    A `share` of a batch ages the moments by that much, and is that much noisier.
    """
    number = point.dtype.type
    mean, squares = moments[0], moments[1]
    fast, slow = number(1 - _MOMENTUM**share), number(1 - _SQUARES_MOMENTUM**share)
    for i in range(len(point)):
        gradient = slope[i] + penalty[i] * point[i]
        # The floor keeps the memory of an idle weight out of the subnormal numbers.
        square = max(number(share) * gradient * gradient, number(1e-24))
        mean[i] += fast * (gradient + number(1e-24) - mean[i])
        squares[i] += slow * (square - squares[i])
        step = mean[i] / (np.sqrt(squares[i]) + number(1e-8))
        point[i] -= number(rate) * rate_factors[i] * step
