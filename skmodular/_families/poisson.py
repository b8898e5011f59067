"""Counts whose variance is their mean. The exposure is the time at risk."""

import numpy as np
from scipy.special import gammaln

from .._utils import Array
from .family import Family, Point


class PoissonFamily(Family):
    link_name = "log"
    is_count = True

    def constant(self, y: Array, exposure: Array) -> Array:
        return y * np.log(exposure) - gammaln(y + 1)

    def log_kernel(self, at: Point) -> Array:
        return at.y * at.eta - self.weights(at)

    def scores(self, at: Point) -> Array:
        return at.y - self.weights(at)

    def weights(self, at: Point) -> Array:
        return at.exposure * self.mean(at.eta)

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        return "poisson", {"mu": self.weights(at)}
