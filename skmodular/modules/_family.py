"""Experts whose targets are counts, amounts or heavy-tailed."""

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._families import FAMILY, Family, FamilyLike, Point, family_of, point_of
from .._utils import Array, Constraints

# Minus infinity would turn a weight of zero into NaN.
_IMPOSSIBLE = -1e25


class FamilyLogDensity(Module):
    """The log density of the target under each of several experts of one family.

    It reads the experts' linear predictors and the target. For counts, the target has a
    last column of exposures. The weight ``log_noise`` is the logarithm of each expert's
    dispersion, which the Poisson and the binomial ignore.

    Parameters
    ----------
    family : str or Family, default="poisson"
        As for ``MixtureOfExperts``.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import FamilyLogDensity
    >>> none_in_two_years = np.array([[0.0, 2.0]])
    >>> weights = {"log_noise": np.zeros(1)}
    >>> FamilyLogDensity().forward(weights, np.zeros((1, 1)), none_in_two_years)
    array([[-2.]])
    """

    n_inputs = 2
    _parameter_constraints = FAMILY

    def __init__(self, family: FamilyLike = "poisson") -> None:
        self.family = family

    def initialize(self, start: Start, eta: Array, y: Array) -> Weights:
        return {"log_noise": np.zeros(eta.shape[1])}

    def check(self, weights: Weights, eta: Array, y: Array) -> None:
        require_shape(weights, "log_noise", eta.shape[1])

    def forward(self, weights: Weights, eta: Array, y: Array) -> Array:
        family, point = self._family_and_point(weights, eta, y)
        terms = family.log_kernel(point) + family.constant(point.y, point.exposure)
        return terms.sum(axis=2)

    def backward(
        self, weights: Weights, grad: Array, output: Array, eta: Array, y: Array
    ) -> tuple[Array, None]:
        family, point = self._family_and_point(weights, eta, y)
        return (grad[..., None] * family.scores(point)).reshape(eta.shape), None

    def gradient(
        self, weights: Weights, grad: Array, output: Array, eta: Array, y: Array
    ) -> Weights:
        family, point = self._family_and_point(weights, eta, y)
        at_log_noise = np.einsum("nk,nkm->km", grad, family.dispersion_scores(point))
        return {"log_noise": at_log_noise.ravel()}

    def _family_and_point(
        self, weights: Weights, eta: Array, y: Array
    ) -> tuple[Family, Point]:
        family = family_of(self.family)
        return family, point_of(family, eta, y, weights["log_noise"])


class ZeroLogDensity(Module):
    """The log density of some counts under an expert that always gives zero.

    It reads the target, which has a last column of exposures.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import ZeroLogDensity
    >>> np.exp(ZeroLogDensity().forward({}, np.array([[0.0, 1.0], [3.0, 1.0]])))
    array([[1.],
           [0.]])
    """

    def forward(self, weights: Weights, y: Array) -> Array:
        is_counted = y[:, :-1].any(axis=1, keepdims=True)
        return np.where(is_counted, _IMPOSSIBLE, 0).astype(y.dtype)

    def backward(self, weights: Weights, grad: Array, output: Array, y: Array) -> Array:
        return np.zeros_like(y)


class Link(Module):
    """A family's link, from a mean to a linear predictor, or its inverse.

    Parameters
    ----------
    family : str or Family, default="poisson"
    inverse : bool, default=False

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Link
    >>> Link("binomial", inverse=True).forward({}, np.zeros((1, 1)))
    array([[0.5]])
    """

    _parameter_constraints: Constraints = FAMILY | {"inverse": ["boolean"]}

    def __init__(
        self, family: FamilyLike = "poisson", *, inverse: bool = False
    ) -> None:
        self.family = family
        self.inverse = inverse

    def forward(self, weights: Weights, x: Array) -> Array:
        family = family_of(self.family)
        return family.mean(x) if self.inverse else family.link(x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        family = family_of(self.family)
        if self.inverse:
            return grad * family.slope(output)
        return grad / family.slope(family.mean(output))
