"""Counts of variance ``mean + dispersion * mean ** 2``."""

import numpy as np
from scipy.special import digamma, gammaln

from .._utils import Array
from .family import Family, Point


class NegativeBinomialFamily(Family):
    link_name = "log"
    dispersion_name = "dispersion"
    least_dispersion = 1e-7  # below that, the log density loses its digits
    is_count = True

    def constant(self, y: Array, exposure: Array) -> Array:
        return -gammaln(y + 1)

    def log_kernel(self, at: Point) -> Array:
        size, ratio = self._size_and_ratio(at)
        return (
            gammaln(at.y + size)
            - gammaln(size)
            + at.y * np.log(ratio)
            - (at.y + size) * np.log1p(ratio)
        )

    def scores(self, at: Point) -> Array:
        size, ratio = self._size_and_ratio(at)
        return (at.y - size * ratio) / (1 + ratio)

    def dispersion_scores(self, at: Point) -> Array:
        size, ratio = self._size_and_ratio(at)
        log_terms = np.log1p(ratio) + digamma(size) - digamma(at.y + size)
        return self.scores(at) + size * log_terms

    def weights(self, at: Point) -> Array:
        size, ratio = self._size_and_ratio(at)
        return (at.y + size) * ratio / (1 + ratio) ** 2

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        size, ratio = self._size_and_ratio(at)
        return "nbinom", {"n": size, "p": 1 / (1 + ratio)}

    def _size_and_ratio(self, at: Point) -> tuple[Array, Array]:
        """The inverse of the dispersion, and the mean over that."""
        size = np.exp(-at.dispersion)
        return size, at.exposure * self.mean(at.eta) / size
