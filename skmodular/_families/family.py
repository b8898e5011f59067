"""What every family has, and the parts that follow from the rest."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, final

import numpy as np

from .._utils import Array
from .links import LINKS

# The step of the central differences that give second derivatives.
_STEP = 1e-5


class Point(NamedTuple):
    """The arguments of a family's equations, which broadcast against each other.

    Parameters
    ----------
    eta : ndarray
        The linear predictor.
    y, exposure : ndarray
    dispersion : ndarray
        The logarithm of the parameter that sets the spread, if the family has one.

    Examples
    --------
    >>> from skmodular.families import Point
    >>> Point(eta=0.0, y=3.0, exposure=1.0, dispersion=0.0).y
    3.0
    """

    eta: Array
    y: Array
    exposure: Array
    dispersion: Array


class Family(ABC):
    """A distribution of the target around an expert's linear predictor.

    Subclass it, and pass it as a mixture's ``family``. Give `log_kernel`, `scores`,
    `weights` and `distribution`. Each takes a `Point`, and works element by element.

    Attributes
    ----------
    link_name : {"identity", "log", "logit"}
        The target's mean must be the inverse of this link, times the exposure. Under
        the identity the target is standardised, so its dispersion must be a scale.
    dispersion_name : str or None
        What a summary calls the dispersion. None means that there is none.
    is_count : bool
        Whether the target is a count, which has an exposure and whole quantiles.
    resists_outliers : bool
        Whether predictions are to ignore outliers, and so need not keep their mean.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> from skmodular.families import Family
    >>> class Exponential(Family):
    ...     link_name = "log"
    ...     def log_kernel(self, at):
    ...         return -at.eta - at.y / self.mean(at.eta)
    ...     def scores(self, at):
    ...         return at.y / self.mean(at.eta) - 1
    ...     def weights(self, at):
    ...         return np.ones_like(at.eta)
    ...     def distribution(self, at):
    ...         return "expon", {"scale": self.mean(at.eta)}
    >>> model = MixtureOfExperts(1, family=Exponential(), solver="em")
    >>> model.fit([[0], [0], [0]], [1, 2, 6]).predict([[0]]).round(2)
    array([3.])
    """

    link_name = "identity"
    dispersion_name: str | None = None
    is_count = False
    resists_outliers = False
    # Without a floor, an expert that fits exactly has unbounded likelihood.
    least_dispersion = 1e-30
    # Whether least squares maximises the likelihood, so that faster solvers apply.
    is_least_squares = False

    @property
    def is_location_scale(self) -> bool:
        """Whether the target is standardised."""
        return self.link_name == "identity"

    @abstractmethod
    def log_kernel(self, at: Point) -> Array:
        """Return the log density, less any part that `constant` gives."""

    @abstractmethod
    def scores(self, at: Point) -> Array:
        """Return the log density's derivative by the linear predictor."""

    @abstractmethod
    def weights(self, at: Point) -> Array:
        """Return a positive curvature in the linear predictor, for Fisher scoring."""

    @abstractmethod
    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        """Return the name of the distribution in ``scipy.stats``, and its arguments."""

    def constant(self, y: Array, exposure: Array) -> Array | float:
        """Return the part of the log density that no parameter changes."""
        return 0.0

    def dispersion_scores(self, at: Point) -> Array:
        """Return the log density's derivative by the log dispersion."""
        if not self.dispersion_name:
            return np.zeros_like(at.eta)
        narrower = at._replace(dispersion=at.dispersion - _STEP)
        wider = at._replace(dispersion=at.dispersion + _STEP)
        return (self.log_kernel(wider) - self.log_kernel(narrower)) / (2 * _STEP)

    def refusal(self, y: Array, exposure: Array) -> str | None:
        """Return the condition that the targets break, or None if they are valid."""
        return "y >= 0" if not self.is_location_scale and y.min() < 0 else None

    def smoothed_rate(self, y: Array, exposure: Array) -> Array:
        """Return the rate of a count, with half a count to keep its link finite."""
        return (y + 0.5) / exposure

    @final
    def link(self, mean: Array) -> Array:
        """Return the linear predictor that gives a mean."""
        return LINKS[self.link_name].link(mean)

    @final
    def mean(self, eta: Array) -> Array:
        """Return the mean at an exposure of one."""
        return LINKS[self.link_name].mean(eta)

    @final
    def slope(self, mean: Array) -> Array:
        """Return the derivative of the mean by the linear predictor."""
        return LINKS[self.link_name].slope(mean)

    def __init_subclass__(cls) -> None:
        """An ONNX file knows the link only by its name."""
        if cls.link_name not in LINKS or vars(cls).keys() & {"link", "mean", "slope"}:
            raise TypeError(
                f"{cls.__name__} must set link_name to one of {list(LINKS)}, and leave "
                "link, mean and slope as they are."
            )
        if cls.link_name == "identity" and (cls.is_count or not cls.dispersion_name):
            raise TypeError(
                f"{cls.__name__} has the identity link, which is for a location and a "
                "scale. Set dispersion_name, or another link_name."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def call(self, method: str, at: Point, *arguments: Any, **options: Any) -> Array:
        """Apply a method of the distribution, such as "cdf", "ppf", "var" or "rvs"."""
        from scipy import stats  # slow to import

        name, parameters = self.distribution(at)
        distribution = getattr(stats, name)
        return getattr(distribution, method)(*arguments, **parameters, **options)

    def information(self, at: Point) -> tuple[Array, Array, Array]:
        """Return minus the second derivatives: by predictor, by both, by dispersion."""
        step = _STEP * (np.exp(at.dispersion) if self.is_location_scale else 1)
        lower = at._replace(eta=at.eta - step)
        higher = at._replace(eta=at.eta + step)
        narrower = at._replace(dispersion=at.dispersion - _STEP)
        wider = at._replace(dispersion=at.dispersion + _STEP)
        by_eta = self.scores(lower) - self.scores(higher)
        by_both = self.scores(narrower) - self.scores(wider)
        by_dispersion = self.dispersion_scores(narrower) - self.dispersion_scores(wider)
        return by_eta / (2 * step), by_both / (2 * _STEP), by_dispersion / (2 * _STEP)


def point_of(family: Family, eta: Array, y: Array, dispersion: Array) -> Point:
    """By row, expert and output. For counts, the last column of `y` is the exposure."""
    if family.is_count:
        exposure = y[:, None, -1:]
        y = y[:, :-1]
    else:
        exposure = np.ones(1)
    n_rows, n_outputs = y.shape
    dispersion = np.maximum(dispersion, np.log(family.least_dispersion))
    return Point(
        eta=eta.reshape(n_rows, -1, n_outputs),
        y=y[:, None],
        exposure=exposure,
        dispersion=dispersion.reshape(-1, n_outputs),
    )
