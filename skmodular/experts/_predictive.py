"""The distribution that a mixture of experts predicts for each row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from .._base import NOISE_SCALE
from .._data import Readable, derived, map_blocks
from .._engine import Graph
from .._families import MAX_LOG_MEAN, Family, Point
from .._utils import Array, Rng
from ._evidence import Grouping
from ._layout import gates_of, has_zero_expert, linear_predictors

# A root's bracket is widened by these, so that rounding cannot leave the root outside.
_RELATIVE_MARGIN = 1e-6
_ABSOLUTE_MARGIN = 1e-12
_ROOT_TOLERANCES = {"xrtol": 1e-12, "xatol": 1e-300}
# A count is a quantile if its cumulative probability is this close to the level.
_LEVEL_TOLERANCE = 1e-12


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

    def randomized_cdf(self, y: Array, chances: Array) -> Array:
        """The CDF. For counts, uniform `chances` pick a place within its step."""
        upper = self.cdf(y)
        if not self.family.is_count:
            return upper
        return upper - chances * (upper - self.cdf(y - 1))

    def quantiles(self, levels: Array) -> Array:
        """The quantiles of each output, along a last axis."""
        at = Point(*(field[..., None] for field in self.at))
        of_experts = self.family.call("ppf", at, levels)
        # A mixture's quantile lies between its components'.
        lower = of_experts.min(axis=1)
        upper = of_experts.max(axis=1)
        n_rows, _, n_outputs = self.at.eta.shape
        rows, outputs, _ = np.indices((n_rows, n_outputs, 1))
        if self.family.is_count:
            return self._bisect_counts(lower, upper, levels, rows, outputs)
        margin = _RELATIVE_MARGIN * np.abs(of_experts).max(axis=1) + _ABSOLUTE_MARGIN
        root = find_root(
            self._excess,
            (lower - margin, upper + margin),
            args=(levels, rows, outputs),
            tolerances=_ROOT_TOLERANCES,
        )
        return root.x

    def sample(self, chances: Array, rng: Rng) -> Array:
        """Draws along a last axis, whose experts the uniform `chances` choose."""
        thresholds = np.cumsum(self.gates[:, None, :-1], axis=2)
        experts = (chances[..., None] > thresholds).sum(axis=2)[..., None]
        at = Point(*(np.take_along_axis(field, experts, axis=1) for field in self.at))
        draws = self.family.call("rvs", at, size=at.eta.shape, random_state=rng)
        return draws.swapaxes(1, 2)

    def _excess(self, value: Array, level: Array, row: Array, output: Array) -> Array:
        """How far the CDF at `value` lies above `level`."""
        at = Point(*(field[row, :, output] for field in self.at))
        of_experts = self.family.call("cdf", at, value[..., None])
        return np.vecdot(self.gates[row], of_experts) - level

    def _bisect_counts(
        self, lower: Array, upper: Array, levels: Array, rows: Array, outputs: Array
    ) -> Array:
        """The least count between the bounds at which the CDF reaches each level."""
        n_halvings = int(np.log2(1 + np.nanmax(upper - lower))) + 1
        for _ in range(n_halvings):
            middle = np.floor((lower + upper) / 2)
            is_enough = self._excess(middle, levels, rows, outputs) >= -_LEVEL_TOLERANCE
            lower = np.where(is_enough, lower, middle + 1)
            upper = np.where(is_enough, middle, upper)
        return upper

    @property
    def _means(self) -> Array:
        return self.family.mean(self.at.eta) * self.at.exposure

    def _mixed(self, values: Array) -> Array:
        return np.einsum("nk,nkm->nm", self.gates, values)


class Density(NamedTuple):
    """A fitted mixture's distribution of the scaled target."""

    graph: Graph
    family: Family
    n_experts: int

    def log_noise(self) -> Array:
        """The log dispersion of each expert on each output."""
        log_noise = self.graph.weights["densities"]["log_noise"]
        floored = np.maximum(log_noise, np.log(self.family.least_dispersion))
        return floored.reshape(self.n_experts, -1)

    def map(
        self,
        function: Callable[..., Array],
        X: Readable,
        grouping: Grouping,
        exposure: Array | None,
        *others: Array,
        n_values: int,
    ) -> Array:
        """Apply `function` to each block's `Predictive` and its rows of the `others`.

        `n_values`, the number of results for each row and output, sizes the blocks.
        """
        graph = self.graph
        log_noise = self.log_noise()
        gates: Readable
        if grouping.of_row is None:
            n_leaves = self.n_experts + has_zero_expert(graph)
            gates = derived(partial(graph.evaluate, "gate"), X, width=n_leaves)
        else:
            gates = grouping.by_row(gates_of(graph, X, grouping))
        if exposure is None:
            exposure = np.ones(len(X))

        def of_block(X: Array, gates: Array, exposure: Array, *others: Array) -> Array:
            eta = linear_predictors(graph, X).reshape(-1, *log_noise.shape)
            dispersion = log_noise
            if NOISE_SCALE in graph.weights:
                *_, scale = graph["densities"].inputs
                dispersion = log_noise + np.log(graph.evaluate(scale, X))[:, None]
            if has_zero_expert(graph):  # as an expert whose mean is zero
                of_zero = np.full_like(eta[:, :1], -MAX_LOG_MEAN)
                eta = np.concatenate([eta, of_zero], axis=1)
                dispersion = np.pad(dispersion, [(0, 1), (0, 0)])
            # No target is known here, so `eta` fills its place.
            fields = np.broadcast_arrays(eta, eta, exposure[:, None, None], dispersion)
            return function(Predictive(self.family, gates, Point(*fields)), *others)

        width = log_noise.size * n_values // 4
        return map_blocks(of_block, X, gates, exposure, *others, width=width)
