"""Prediction intervals, from the errors of out-of-fold predictions."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from .._data import Encoder, Record, Rows, Scaling, independent_weights
from .._engine import INPUT, Graph, Weights, plain_step
from .._utils import Array
from ..modules import Concatenate, Encode, NoiseScale, Standardize, Widening
from .floors import Floor
from .future import Forecasts
from .nonnegative import without_floor
from .widening import (
    NORMAL_SQUARED_SCALE,
    costs_of_ignorance,
    deflated,
    level_factors,
    n_blanked_rows,
)

# The normal scores of the levels at which the errors' quantiles are kept.
_SCORES = np.linspace(-6, 6, 241)
# The same errors chose when to stop, the members' weights and the noise scale. That
# flatters them as this many parameters would (Akaike's final prediction error).
_N_CHOICES = 5
# The scale of a forecast's errors is that which gives this coverage.
_COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Intervals(Record):
    """The scale of each row's error, and the quantiles of errors on that scale.

    `noise` and `widths` are the weights of a `NoiseScale` and of the `widening`. They
    are for a target that is standardised by `mean` and `scale`. The errors were
    measured before outliers added their `shift` to the predictions.
    """

    encoder: Encoder
    mean: Array
    scale: Array
    shift: Array
    noise: Weights
    widening: Widening
    widths: Weights
    table: Array
    floors: list[Floor]

    def graph_after(self, graph: Graph) -> Graph:
        """A model's graph, with the scales of its errors after its predictions."""
        graph = without_floor(graph)
        names = ["inputs", "standardised", "noise", "widened", "both"]
        inputs, scaled, noise, widened, both = (
            graph.free_name(f"interval {name}") for name in names
        )
        graph = graph.extended(
            plain_step(inputs, Encode(self.encoder), INPUT),
            plain_step(scaled, Standardize(), graph.output),
            plain_step(noise, NoiseScale(), inputs, scaled),
            plain_step(widened, self.widening, INPUT, noise),
            plain_step(both, Concatenate(), graph.output, widened),
            **{
                scaled: {"mean": self.mean + self.shift, "scale": self.scale},
                noise: self.noise,
                widened: self.widths,
            },
        )
        return replace(graph, output=both)

    def errors_at(self, levels: Array) -> Array:
        """The quantiles of an error of scale one, of shape (n_outputs, n_levels)."""
        return np.array([np.interp(ndtri(levels), _SCORES, row) for row in self.table])

    def quantiles(self, outputs: Array, levels: Array) -> Array:
        """Shape (n_rows, n_outputs, n_levels), given the outputs of `graph_after`."""
        shifted, scale = np.split(outputs[..., None], 2, axis=1)
        center = shifted - self.shift[:, None]
        quantiles = center + scale * self.errors_at(levels)
        for k, floor in enumerate(self.floors):
            quantiles[:, k] = floor.applied(quantiles[:, k], center[:, k], levels)
        return quantiles


def fit_intervals(
    graph: Graph, encoder: Encoder, cells: Array, unseen: Rows, future: Forecasts | None
) -> tuple[Intervals, Array, Array]:
    """Intervals with no shift or floor, and the rows' scales before and after widening.

    `unseen` has the out-of-fold predictions for the `cells` as `X`.
    """
    schema = encoder.schema
    scaling = Scaling.of(unseen.y, unseen.weight).open_ended()
    predicted = scaling.apply(unseen.X)
    # Use the effective sample size of the weights (Kish), and of the groups.
    share = min(unseen.weight.sum() / np.sum(unseen.weight**2), 1)
    weight = share * independent_weights(unseen, unseen.X)
    errors = Rows(cells, (unseen.y - unseen.X) / scaling.scale, weight)

    def predict(cells: Array) -> Array:
        return scaling.apply(graph.evaluate(graph.output, cells))

    widening = Widening(tuple(schema.levels))
    sample = cells[:: 1 + len(cells) // n_blanked_rows(schema.n_columns)]
    widths = costs_of_ignorance(predict, sample, schema) | {"factor": np.ones(1)}
    inputs = encoder.encode(cells)
    plain_errors = deflated(errors, widening.variances(widths, cells))
    noise = NoiseScale.weights_for(inputs, predicted, plain_errors, weight)
    noise_scales = NoiseScale().forward(noise, inputs, predicted)

    scales = widening.forward(widths, cells, noise_scales)
    factors = level_factors(widening, replace(errors, y=errors.y / scales), schema)
    widths |= {f"factors {j}": factors[j] for j in factors}
    widening = Widening(widening.categories, tuple(factors))
    scales = widening.forward(widths, cells, noise_scales)

    table = _error_quantiles(errors.y / scales, weight) * scaling.scale[:, None]
    no_shift = np.zeros_like(scaling.mean)
    intervals = Intervals(
        encoder, *scaling, no_shift, noise, widening, widths, table, floors=[]
    )
    if future:
        intervals = _with_future(intervals, graph, future)
    return intervals, noise_scales, scales


def _with_future(intervals: Intervals, graph: Graph, future: Forecasts) -> Intervals:
    """Add as much variance for later dates as the forecasts needed."""
    rows = future.rows
    scorer = intervals.graph_after(graph)
    _, scales = np.hsplit(scorer.evaluate(scorer.output, rows.X), 2)
    tails = np.array([1 - _COVERAGE, 1 + _COVERAGE]) / 2
    normal_reach = ndtri(tails[1]) / np.sqrt(NORMAL_SQUARED_SCALE) * intervals.scale
    half_widths = np.diff(intervals.errors_at(tails))[:, 0] / 2
    reach = np.fmin(normal_reach, np.where(half_widths > 0, half_widths, np.nan))
    needed = ((rows.y - future.predicted) / reach) ** 2 - scales**2
    variance = np.quantile(
        needed, _COVERAGE, axis=0, weights=rows.weight, method="inverted_cdf"
    )
    widths = intervals.widths | {
        "last": np.array([future.last]),
        "lead": np.array([future.lead]),
        "future": variance.clip(0),
    }
    old = intervals.widening
    widening = Widening(old.categories, old.factor_columns, future.column)
    return replace(intervals, widening=widening, widths=widths)


def optimism(n_rows: float) -> float:
    """How much larger the errors on new rows are than those on validation rows."""
    return 1 + _N_CHOICES / n_rows


def _error_quantiles(errors: Array, weight: Array) -> Array:
    """A table of shape (n_outputs, n_levels).

    The k-th of n errors stands at the level k / (n + 1), which is conformal
    prediction's allowance for few rows. Beyond them, the tails go on as a normal
    distribution's.
    """
    table = []
    for column in errors.T:
        order = np.argsort(column)
        ranks = np.cumsum(weight[order]) - weight[order] / 2 + 0.5
        scores = ndtri(ranks / (weight.sum() + 1))
        beyond = _SCORES - np.clip(_SCORES, scores[0], scores[-1])
        spread = np.sqrt(np.average(column**2, weights=weight))
        table.append(np.interp(_SCORES, scores, column[order]) + spread * beyond)
    return np.array(table) * optimism(weight.sum())
