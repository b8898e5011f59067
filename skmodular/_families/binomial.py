"""Successes among trials. The exposure is the number of trials."""

import numpy as np
from scipy.special import expit, gammaln

from .._utils import Array
from .family import Family, Point


class BinomialFamily(Family):
    link_name = "logit"
    is_count = True

    def smoothed_rate(self, y: Array, exposure: Array) -> Array:
        """Half a success and half a failure are added."""
        return (y + 0.5) / (exposure + 1)

    def refusal(self, y: Array, exposure: Array) -> str | None:
        is_valid = ((y >= 0) & (y <= exposure)).all()
        return None if is_valid else "0 <= y <= exposure, the number of trials"

    def constant(self, y: Array, exposure: Array) -> Array:
        return gammaln(exposure + 1) - gammaln(y + 1) - gammaln(exposure - y + 1)

    def log_kernel(self, at: Point) -> Array:
        return at.y * at.eta - at.exposure * np.logaddexp(0, at.eta)

    def scores(self, at: Point) -> Array:
        # In this form, a probability near one loses no digits.
        return at.y * expit(-at.eta) - (at.exposure - at.y) * expit(at.eta)

    def weights(self, at: Point) -> Array:
        return at.exposure * expit(at.eta) * expit(-at.eta)

    def distribution(self, at: Point) -> tuple[str, dict[str, Array]]:
        n_trials = np.rint(at.exposure).astype(np.int64)
        return "binom", {"n": n_trials, "p": expit(at.eta)}
