"""The likelihood of a gated mixture of experts."""

import numpy as np

from .._engine import Cost, Module, Start, Weights, require_shape
from .._numerics import MIN_NOISE, column_sums, posterior
from .._utils import Array, kernel

# The least log noise, by the bytes in a float. Single precision needs a higher floor.
_LOG_FLOORS = {4: np.log(1e-3).item(), 8: np.log(MIN_NOISE).item()}
_MIN_PROBABILITY = 1e-30
_LOG_NORMALIZER = 0.5 * np.log(2 * np.pi).item()


class GaussianLogDensity(Module):
    """The log density of the target under each of several Gaussian experts.

    It reads the experts' means, expert after expert, and the target. Its weight
    ``log_noise`` is the logarithm of a standard deviation for each of the means.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import GaussianLogDensity
    >>> means, y = np.array([[0.0, 2.0]]), np.array([[0.0]])
    >>> GaussianLogDensity().forward({"log_noise": np.zeros(2)}, means, y).round(2)
    array([[-0.92, -2.92]])
    """

    n_inputs = 2

    def initialize(self, start: Start, means: Array, y: Array) -> Weights:
        return {"log_noise": np.zeros(means.shape[1])}

    def check(self, weights: Weights, means: Array, y: Array) -> None:
        if means.shape[1] % y.shape[1]:
            raise ValueError("it needs one mean for each expert and target")
        require_shape(weights, "log_noise", means.shape[1])

    def forward(self, weights: Weights, means: Array, y: Array) -> Array:
        log_noise = _floored_log_noise(weights)
        terms = _errors(means, y)
        _to_log_densities(terms, np.exp(-log_noise), log_noise + _LOG_NORMALIZER)
        if y.shape[1] == 1:
            return terms
        return np.einsum("nkm->nk", terms.reshape(len(y), -1, y.shape[1]))

    def backward(
        self, weights: Weights, grad: Array, output: Array, means: Array, y: Array
    ) -> tuple[Array, Array]:
        at_means = _errors(means, y)
        at_means *= -_precisions(weights)
        at_means *= _for_each_target(grad, y)
        return at_means, -np.einsum("nkm->nm", at_means.reshape(*grad.shape, -1))

    def gradient(
        self, weights: Weights, grad: Array, output: Array, means: Array, y: Array
    ) -> Weights:
        grad = _for_each_target(grad, y)
        squares = _errors(means, y)
        squares *= squares
        squares *= grad
        slope = column_sums(squares) * _precisions(weights) - column_sums(grad)
        # Noise that is at its floor may only grow.
        log_noise = weights["log_noise"]
        is_above_floor = log_noise > _LOG_FLOORS[log_noise.itemsize]
        is_free = is_above_floor | (slope < 0)
        return {"log_noise": slope * is_free}


class ClassLogDensity(Module):
    """The logarithm of the probability that each of several experts gives the class.

    It reads the experts' probabilities, expert after expert, and the one-hot target.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import ClassLogDensity
    >>> experts, y = np.array([[0.5, 0.5, 0.0, 1.0]]), np.array([[0.0, 1.0]])
    >>> ClassLogDensity().forward({}, experts, y).round(2)
    array([[-0.69,  0.  ]])
    """

    n_inputs = 2

    def check(self, weights: Weights, experts: Array, y: Array) -> None:
        if experts.shape[1] % y.shape[1]:
            raise ValueError("it needs one probability for each expert and class")

    def forward(self, weights: Weights, experts: Array, y: Array) -> Array:
        by_expert = experts.reshape(len(y), -1, y.shape[1])
        of_right_class = np.einsum("nkc,nc->nk", by_expert, y)
        return np.log(np.maximum(of_right_class, _MIN_PROBABILITY))

    def backward(
        self, weights: Weights, grad: Array, output: Array, experts: Array, y: Array
    ) -> tuple[Array, None]:
        at_experts = np.einsum("nk,nc->nkc", grad * np.exp(-output), y)
        return at_experts.reshape(experts.shape), None


class MixtureLikelihood(Cost):
    """The cost ``-log(sum(gate * density))``, the sum running over the experts.

    It reads the gates and each expert's log density of the target.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum of all costs.

    Examples
    --------
    >>> from skmodular.modules import (
    ...     GatedSum, GaussianLogDensity, Linear, MixtureLikelihood, Network, Softmax
    ... )
    >>> mixture = Network([
    ...     ("scores", Linear(3)),
    ...     ("gate", Softmax()),
    ...     ("experts", Linear(3), "X"),
    ...     ("densities", GaussianLogDensity(), ["experts", "y"]),
    ...     ("likelihood", MixtureLikelihood(), ["gate", "densities"]),
    ...     ("mean", GatedSum(), ["gate", "experts"]),
    ... ])
    """

    _reads_target = False

    def __init__(self, weight: float = 1.0) -> None:
        self.weight = weight

    def check(self, weights: Weights, gates: Array, log_densities: Array) -> None:
        if gates.shape != log_densities.shape:
            raise ValueError("it needs one log density for each gate")
        if not (gates > 0).all():
            raise ValueError("its first input must be positive, as a Softmax's is")

    def forward(self, weights: Weights, gates: Array, log_densities: Array) -> Array:
        _, log_likelihoods = posterior(gates, log_densities)
        return -log_likelihoods[:, None]

    def backward(
        self,
        weights: Weights,
        grad: Array,
        output: Array,
        gates: Array,
        log_densities: Array,
    ) -> tuple[Array, Array]:
        # The gradient at a log density is minus the expert's responsibility.
        at_densities, _ = posterior(gates, log_densities)
        at_densities *= -grad
        return at_densities / gates, at_densities


def _floored_log_noise(weights: Weights) -> Array:
    log_noise = weights["log_noise"]
    return np.maximum(log_noise, _LOG_FLOORS[log_noise.itemsize])


def _precisions(weights: Weights) -> Array:
    return np.exp(-2 * _floored_log_noise(weights))


def _errors(means: Array, y: Array) -> Array:
    if y.shape[1] == 1:
        return means - y
    n_experts = means.shape[1] // y.shape[1]
    return means - np.tile(y, n_experts)


def _for_each_target(grad: Array, y: Array) -> Array:
    return grad if y.shape[1] == 1 else grad.repeat(y.shape[1], axis=1)


@kernel
def _to_log_densities(errors: Array, inverse_noise: Array, offsets: Array) -> None:
    half = errors.dtype.type(0.5)
    for i in range(errors.shape[0]):
        for j in range(errors.shape[1]):
            scaled = errors[i, j] * inverse_noise[j]
            errors[i, j] = -half * scaled * scaled - offsets[j]


class ScaledLogDensity(GaussianLogDensity):
    """As `GaussianLogDensity`, with a third input: a factor for each row's noise.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import ScaledLogDensity
    >>> zero, two = np.zeros((1, 1)), np.full((1, 1), 2.0)
    >>> ScaledLogDensity().forward({"log_noise": np.zeros(1)}, zero, zero, two).round(2)
    array([[-1.61]])
    """

    n_inputs = 3
    _is_trainable = False
    # The parent's derivatives would be wrong here, so there are none.
    backward = Module.backward  # type: ignore[assignment]
    gradient = Module.gradient  # type: ignore[assignment]

    def check(self, weights: Weights, means: Array, y: Array, *scales: Array) -> None:
        super().check(weights, means, y)

    def forward(
        self, weights: Weights, means: Array, y: Array, *scales: Array
    ) -> Array:
        (scale,) = scales
        n_experts = means.shape[1] // y.shape[1]
        scaled_means = means / np.tile(scale, n_experts)
        log_densities = super().forward(weights, scaled_means, y / scale)
        log_jacobian = np.log(scale).sum(axis=1)[:, None]
        return log_densities - log_jacobian
