"""Optimisers: the ways of moving the weights down an objective's gradient."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from math import ceil

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from .._numerics import relevance
from .._utils import Array, Rng, kernel
from .objective import Objective
from .stacking import ROW_WEIGHT, Batch, batches_of

BATCH_SIZE = 256

# Adam's beta_1, beta_2 and epsilon.
_MOMENTUM = 0.9
_SQUARES_MOMENTUM = 0.99
_ADAM_EPSILON = 1e-8
# Keeps the moments of an idle weight out of the subnormal numbers, which are slow.
_MOMENT_FLOOR = 1e-24

# The stock of input noise holds this many batches, and never fewer than half as many.
_NOISE_BATCHES = 8

# The caller decides when L-BFGS stops, so SciPy's own limits are set out of the way.
_UNLIMITED = 2**31 - 1
_LBFGS_OPTIONS = {"maxiter": _UNLIMITED, "ftol": 1e-15, "gtol": 1e-10}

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
    in `relevance` it is strongest for the input columns with the smallest weights, as
    in automatic relevance determination.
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
    # A batch of fewer rows than this takes a proportionally smaller step of Adam.
    rows_per_step: int = 1

    @property
    def is_stochastic(self) -> bool:
        return self.solver in ("adam", "sgd")


class Optimizer:
    """Runs descents on an objective.

    Attributes
    ----------
    moments, n_steps
        Adam's state: running means of the gradient and its square, and the step count.
    rate_factors, penalty : ndarray
        The descent's factors for each weight, as they now stand.
    """

    def __init__(self, objective: Objective, rng: Rng) -> None:
        self._objective = objective
        self._rng = rng
        self._penalty_scale = 1.0
        self._has_validated = False
        self._noise_stock: Array = np.empty(0)
        self.moments = np.zeros((2, len(objective.point)), objective.point.dtype)
        self.n_steps = 0.0

    def run(
        self,
        data: list[Batch],
        descent: Descent,
        epochs: Iterator[int],
        should_stop: Callable[[float], bool],
    ) -> None:
        """Descend, and hand each epoch's mean cost to `should_stop`."""
        self._data = data
        self._lengths = [len(nodes[ROW_WEIGHT]) for nodes in data]
        self.follow(descent)
        if descent.solver == "lbfgs":
            self._run_lbfgs(epochs, should_stop)
            return
        run_epoch = self._mini_batches if descent.is_stochastic else self._full_batch
        for epoch in epochs:
            if should_stop(run_epoch(epoch)):
                return

    def follow(self, descent: Descent) -> None:
        """Take on a descent's settings."""
        self._descent = descent
        self.rate_factors = self._objective.per_weight(
            lambda owner, name: descent.rate_factors.get((owner, name), 1)
        )
        self.penalty = self._objective.per_weight(self._penalty_of)

    def remember(self, moments: Array, n_steps: float) -> None:
        """Go on from where an earlier solver left off."""
        self.moments[:] = moments
        self.n_steps = n_steps

    def adapt(self, validation_cost: float) -> None:
        """Bring the penalties up to date with the weights and the validation cost."""
        self._has_validated = True
        if self._descent.follows_noise:
            self._penalty_scale = min(validation_cost, 1.0)
            self._objective.scale_costs(self._descent.auxiliary, self._penalty_scale)
        if self._descent.follows_noise or self._descent.relevance:
            self.penalty = self._objective.per_weight(self._penalty_of)

    def _penalty_of(self, owner: str, name: str) -> float | Array:
        penalty = self._penalty_scale * self._descent.penalty.get((owner, name), 0.0)
        if not self._has_validated or (owner, name) not in self._descent.relevance:
            return penalty
        weights = self._objective.weights[owner][name]
        return penalty / relevance(np.vecdot(weights, weights))[..., None]

    def _mini_batches(self, epoch: int) -> float:
        """One epoch of Bottou and Gallinari's equation 3, a batch of rows at a time."""
        descent = self._descent
        n_networks = len(self._lengths)
        n_rows = max(self._lengths)
        n_batches = ceil(n_rows / descent.batch_size)
        orders = [np.resize(self._order(length), n_rows) for length in self._lengths]
        # Batches of equal size: a short last one would take a noisy step.
        edges = np.arange(n_batches + 1) * n_rows // n_batches
        share = min(n_rows / n_batches / descent.rows_per_step, 1.0)
        total = 0.0
        for i, batch in enumerate(batches_of(self._data, orders, edges.tolist())):
            for name, deviation in descent.input_noise.items():
                if deviation:
                    batch[name] += float(deviation) * self._noise_like(batch[name])
            factor = n_networks / len(batch[ROW_WEIGHT])
            total += self._objective.backpropagate(batch, factor)
            self._step(epoch + i / n_batches, share)
        return total / n_rows / n_networks

    def _order(self, n_rows: int) -> Array:
        if self._descent.shuffle:
            return self._rng.permutation(n_rows)
        return np.arange(n_rows)

    def _noise_like(self, values: Array) -> Array:
        """A random slice of a stock of normal numbers; drawing anew would be slow."""
        stock_size = _NOISE_BATCHES * values.size
        if len(self._noise_stock) < stock_size // 2:
            self._noise_stock = self._rng.standard_normal(stock_size, values.dtype)
        start = int(self._rng.random() * (len(self._noise_stock) - values.size))
        return self._noise_stock[start : start + values.size].reshape(values.shape)

    def _full_batch(self, epoch: int) -> float:
        """One epoch of Bottou and Gallinari's equation 2."""
        cost = self._backpropagate_all()
        self._step(epoch)
        return cost / len(self._lengths)

    def _backpropagate_all(self) -> float:
        factor = len(self._lengths) / sum(self._lengths)
        return factor * self._objective.backpropagate_all(self._data, factor)

    def _step(self, epochs_done: float, share: float = 1.0) -> None:
        point = self._objective.point
        slope = self._objective.slope
        descent = self._descent
        rate = float(descent.learning_rate)
        if descent.anneal:
            # Constant for the first half of the epochs, then linearly down to zero.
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
        point = self._objective.point
        slope = self._objective.slope

        def cost_and_gradient(trial: Array) -> tuple[float, Array]:
            point[:] = trial
            slope[:] = self.penalty * trial
            penalty_cost = 0.5 * float(slope @ trial)
            cost = penalty_cost + self._backpropagate_all()
            return cost, slope.copy()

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
        is_done = should_stop(intermediate_result.x, intermediate_result.fun)
        if is_done or next(iterations, None) is None:
            raise StopIteration

    next(iterations)
    result = minimize(
        cost_and_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        callback=after_iteration,
        options=_LBFGS_OPTIONS | {"maxfun": n_evaluations},
    )
    return result.x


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

    A batch that is a `share` of a full one counts as that share of a step. Its squared
    gradient is scaled down to the variance that a full batch would have.
    """
    number = point.dtype.type
    mean = moments[0]
    squares = moments[1]
    mean_rate = number(1 - _MOMENTUM**share)
    squares_rate = number(1 - _SQUARES_MOMENTUM**share)
    for i in range(len(point)):
        gradient = slope[i] + penalty[i] * point[i]
        square = max(number(share) * gradient * gradient, number(_MOMENT_FLOOR))
        mean[i] += mean_rate * (gradient + number(_MOMENT_FLOOR) - mean[i])
        squares[i] += squares_rate * (square - squares[i])
        step = mean[i] / (np.sqrt(squares[i]) + number(_ADAM_EPSILON))
        point[i] -= number(rate) * rate_factors[i] * step
