"""Positive amounts of variance ``dispersion * mean ** 2``."""

import numpy as np
from scipy.special import digamma, gammaln

from .._utils import Array
from .family import Family, Point


class GammaFamily(Family):
    link_name = "log"
    dispersion_name = "dispersion"
    least_dispersion = 1e-7  # below that, the log density loses its digits

    def refusal(self, y: Array, exposure: Array) -> str | None:
        return "y > 0" if y.min() <= 0 else None

    def constant(self, y: Array, exposure: Array) -> Array:
        return -np.log(y)

    def log_kernel(self, at: Point) -> Array:
        shape, ratio = self._shape_and_ratio(at)
        return shape * (np.log(shape * ratio) - ratio) - gammaln(shape)

    def scores(self, at: Point) -> Array:
        return self.weights(at) - np.exp(-at.dispersion)

    def dispersion_scores(self, at: Point) -> Array:
        shape, ratio = self._shape_and_ratio(at)
        return shape * (ratio - 1 - np.log(shape * ratio) + digamma(shape))

    def weights(self, at: Point) -> Array:
        return np.exp(-at.dispersion) * at.y / self.mean(at.eta)

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        scale = self.mean(at.eta) * np.exp(at.dispersion)
        return "gamma", {"a": np.exp(-at.dispersion), "scale": scale}

    def _shape_and_ratio(self, at: Point) -> tuple[Array, Array]:
        """The inverse of the dispersion, and the target over its mean."""
        return np.exp(-at.dispersion), at.y / self.mean(at.eta)
