"""Normal noise. The dispersion is the standard deviation."""

import numpy as np

from .._numerics import MIN_NOISE
from .._utils import Array
from .family import Family, Point


class GaussianFamily(Family):
    dispersion_name = "noise_std"
    least_dispersion = MIN_NOISE
    is_least_squares = True

    def constant(self, y: Array, exposure: Array) -> float:
        return -0.5 * np.log(2 * np.pi)

    def log_kernel(self, at: Point) -> Array:
        return -0.5 * z_scores(at) ** 2 - at.dispersion

    def scores(self, at: Point) -> Array:
        return (at.y - at.eta) * self.weights(at)

    def dispersion_scores(self, at: Point) -> Array:
        return z_scores(at) * np.exp(at.dispersion) * self.scores(at) - 1

    def weights(self, at: Point) -> Array:
        return np.broadcast_to(np.exp(-2 * at.dispersion), at.eta.shape)

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        return "norm", {"loc": at.eta, "scale": np.exp(at.dispersion)}


def z_scores(at: Point) -> Array:
    return (at.y - at.eta) * np.exp(-at.dispersion)
