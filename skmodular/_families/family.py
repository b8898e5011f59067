"""What every family has, and the parts that follow from the rest."""

from typing import Any, NamedTuple

import numpy as np

from .._numerics import MIN_NOISE
from .._utils import Array

# The step of the central differences that give second derivatives.
_STEP = 1e-5
# These keep the log link and its inverse finite.
_MIN_MEAN = 1e-30
_MAX_LOG_MEAN = 100
_MIN_DISPERSION = 1e-7


class Point(NamedTuple):
    """The arguments of a family's equations, which broadcast against each other.

    `eta` is the linear predictor. `dispersion` is the logarithm of the parameter that
    sets the spread, in the families that have one.
    """

    eta: Array
    y: Array
    exposure: Array
    dispersion: Array


class Family:
    """A distribution of the target around an expert's linear predictor.

    The M-step is Fisher scoring, for which a family gives `scores` and `weights`.
    """

    # What the dispersion is called in a summary, or None if there is none.
    dispersion_name: str | None = None
    link_name = "identity"
    # The target of a location-scale family is standardised.
    is_location_scale = False
    # Counts have an exposure, and whole numbers as their quantiles.
    is_count = False
    # Whether least squares maximises the likelihood, so that faster solvers apply.
    is_least_squares = False

    def link(self, mean: Array) -> Array:
        return mean

    def mean(self, eta: Array) -> Array:
        """The inverse of the link: the mean at an exposure of one."""
        return eta

    def smoothed_rate(self, y: Array, exposure: Array) -> Array:
        """The rate of a count, with half a count added to keep its link finite."""
        return (y + 0.5) / exposure

    def slope(self, mean: Array) -> Array:
        """The derivative of the mean by the linear predictor."""
        return np.ones_like(mean)

    def refusal(self, y: Array, exposure: Array) -> str | None:
        """The condition that the targets break, or None if they are valid."""
        return None

    def constant(self, y: Array, exposure: Array) -> Array | float:
        """The part of the log density that no parameter changes."""
        return 0.0

    def log_kernel(self, at: Point) -> Array:
        """The rest of the log density."""
        raise NotImplementedError

    def scores(self, at: Point) -> Array:
        """The log density's derivative by the linear predictor."""
        raise NotImplementedError

    def dispersion_scores(self, at: Point) -> Array:
        return np.zeros_like(at.eta)

    def weights(self, at: Point) -> Array:
        """A positive curvature in the linear predictor, for the M-step."""
        raise NotImplementedError

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        """The name of SciPy's distribution, and its arguments."""
        raise NotImplementedError

    def call(self, method: str, at: Point, *arguments: Any, **options: Any) -> Array:
        """A method of that distribution, such as "cdf", "ppf", "var" or "rvs"."""
        from scipy import stats  # slow to import

        name, parameters = self.distribution(at)
        distribution = getattr(stats, name)
        return getattr(distribution, method)(*arguments, **parameters, **options)

    def information(self, at: Point) -> tuple[Array, Array, Array]:
        """Minus the second derivatives: by predictor, by both, by dispersion."""
        step = _STEP * (np.exp(at.dispersion) if self.is_location_scale else 1)
        lower = at._replace(eta=at.eta - step)
        higher = at._replace(eta=at.eta + step)
        narrower = at._replace(dispersion=at.dispersion - _STEP)
        wider = at._replace(dispersion=at.dispersion + _STEP)
        by_eta = self.scores(lower) - self.scores(higher)
        by_both = self.scores(narrower) - self.scores(wider)
        by_dispersion = self.dispersion_scores(narrower) - self.dispersion_scores(wider)
        return by_eta / (2 * step), by_both / (2 * _STEP), by_dispersion / (2 * _STEP)


class LogLinked(Family):
    link_name = "log"

    def link(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, _MIN_MEAN))

    def mean(self, eta: Array) -> Array:
        return np.exp(np.clip(eta, -_MAX_LOG_MEAN, _MAX_LOG_MEAN))

    def slope(self, mean: Array) -> Array:
        return mean

    def refusal(self, y: Array, exposure: Array) -> str | None:
        return "y >= 0" if y.min() < 0 else None


def least_dispersion(family: Family) -> float:
    """Without a floor, an expert that fits exactly has unbounded likelihood."""
    return float(np.log(MIN_NOISE if family.is_location_scale else _MIN_DISPERSION))


def point_of(family: Family, eta: Array, y: Array, dispersion: Array) -> Point:
    """By row, expert and output. For counts, the last column of `y` is the exposure."""
    if family.is_count:
        exposure = y[:, None, -1:]
        y = y[:, :-1]
    else:
        exposure = np.ones(1)
    n_rows, n_outputs = y.shape
    dispersion = np.maximum(dispersion, least_dispersion(family))
    return Point(
        eta=eta.reshape(n_rows, -1, n_outputs),
        y=y[:, None],
        exposure=exposure,
        dispersion=dispersion.reshape(-1, n_outputs),
    )
