"""The distribution that a mixture of Gaussian experts predicts for each row."""

from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from .._utils import Array, Rng


class Predictive(NamedTuple):
    """Each result has a row per sample, then a column per output."""

    gates: Array  # (n_rows, n_experts)
    means: Array  # (n_rows, n_experts, n_outputs)
    noise: Array  # (n_experts, n_outputs)

    def std(self) -> Array:
        """By the law of total variance."""
        mean = np.einsum("nk,nkm->nm", self.gates, self.means)
        squares = (self.means - mean[:, None]) ** 2 + self.noise**2
        return np.sqrt(np.einsum("nk,nkm->nm", self.gates, squares))

    def quantiles(self, levels: Array) -> Array:
        """The quantiles of each output, along a last axis."""
        rows, outputs, _ = np.indices((len(self.gates), self.noise.shape[1], 1))

        def excess(value: Array, level: Array, row: Array, output: Array) -> Array:
            z = (value[..., None] - self.means[row, :, output]) / self.noise.T[output]
            return np.vecdot(self.gates[row], ndtr(z)) - level

        # A mixture's quantile lies between its components'.
        own = self.means[..., None] + self.noise[..., None] * ndtri(levels)
        margin = 1e-6 * (self.noise.max() + np.abs(own).max(axis=1))
        bracket = own.min(axis=1) - margin, own.max(axis=1) + margin
        return find_root(
            excess, bracket, args=(levels, rows, outputs), tolerances={"xatol": 1e-12}
        ).x

    def sample(self, n_samples: int, rng: Rng) -> Array:
        """Draws along a last axis. One expert gives all outputs of a draw."""
        thresholds = np.cumsum(self.gates[:, None, :-1], axis=2)
        experts = (rng.random((len(self.gates), n_samples, 1)) > thresholds).sum(axis=2)
        means = np.take_along_axis(self.means, experts[..., None], axis=1)
        return rng.normal(means, self.noise[experts]).swapaxes(1, 2)
