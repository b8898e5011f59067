"""Student's t, whose heavy tails make a fit robust. The dispersion is its scale."""

import numpy as np
from scipy.special import gammaln

from .._utils import Array
from .family import Point
from .gaussian import GaussianFamily, z_scores

# The usual degrees of freedom for robust regression: heavy tails, and finite variance.
_DEGREES = 4


class StudentFamily(GaussianFamily):
    dispersion_name = "scale"
    resists_outliers = True
    is_least_squares = False

    def constant(self, y: Array, exposure: Array) -> float:
        return (
            gammaln((_DEGREES + 1) / 2)
            - gammaln(_DEGREES / 2)
            - 0.5 * np.log(_DEGREES * np.pi)
        )

    def log_kernel(self, at: Point) -> Array:
        exponent = -(_DEGREES + 1) / 2
        return exponent * np.log1p(z_scores(at) ** 2 / _DEGREES) - at.dispersion

    def weights(self, at: Point) -> Array:
        return super().weights(at) * (_DEGREES + 1) / (_DEGREES + z_scores(at) ** 2)

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        _, location_and_scale = super().distribution(at)
        return "t", location_and_scale | {"df": np.array(_DEGREES)}
