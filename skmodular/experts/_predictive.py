"""The distribution that a mixture of experts predicts for each row."""

from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from .._families import Family, Point
from .._utils import Array, Rng


class Predictive(NamedTuple):
    """Each result has a row per sample, then a column per output."""

    family: Family
    gates: Array  # (n_rows, n_experts)
    at: Point  # each (n_rows, n_experts, n_outputs)

    def mean(self) -> Array:
        return self._mixed(self._means)

    def std(self) -> Array:
        """By the law of total variance."""
        offsets = self._means - self.mean()[:, None]
        return np.sqrt(self._mixed(offsets**2 + self.family.call("var", self.at)))

    def cdf(self, y: Array) -> Array:
        return self._mixed(self.family.call("cdf", self.at, y[:, None]))

    def quantiles(self, levels: Array) -> Array:
        """The quantiles of each output, along a last axis."""
        rows, outputs, _ = np.indices((*self.at.eta.shape[::2], 1))

        def excess(value: Array, level: Array, row: Array, output: Array) -> Array:
            at = Point(*(own[row, :, output] for own in self.at))
            return (
                np.vecdot(
                    self.gates[row], self.family.call("cdf", at, value[..., None])
                )
                - level
            )

        # A mixture's quantile lies between its components'.
        own = self.family.call("ppf", Point(*(a[..., None] for a in self.at)), levels)
        lower, upper = own.min(axis=1), own.max(axis=1)
        if not self.family.is_count:
            margin = 1e-6 * np.abs(own).max(axis=1) + 1e-12
            return find_root(
                excess,
                (lower - margin, upper + margin),
                args=(levels, rows, outputs),
                tolerances={"xrtol": 1e-12, "xatol": 1e-300},
            ).x
        for _ in range(int(np.log2(1 + np.nanmax(upper - lower))) + 1):
            middle = np.floor((lower + upper) / 2)
            is_enough = excess(middle, levels, rows, outputs) >= -1e-12
            lower, upper = (
                np.where(is_enough, lower, middle + 1),
                np.where(is_enough, middle, upper),
            )
        return upper

    def sample(self, chances: Array, rng: Rng) -> Array:
        """Draws along a last axis, whose experts the uniform `chances` choose."""
        thresholds = np.cumsum(self.gates[:, None, :-1], axis=2)
        experts = (chances[..., None] > thresholds).sum(axis=2)
        at = Point(
            *(np.take_along_axis(own, experts[..., None], axis=1) for own in self.at)
        )
        return self.family.call(
            "rvs", at, size=at.eta.shape, random_state=rng
        ).swapaxes(1, 2)

    @property
    def _means(self) -> Array:
        return self.family.mean(self.at.eta) * self.at.exposure

    def _mixed(self, values: Array) -> Array:
        return np.einsum("nk,nkm->nm", self.gates, values)
