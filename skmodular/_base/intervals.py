"""Prediction intervals, from the errors of out-of-fold predictions."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._data import (
    DATE,
    Encoder,
    Record,
    Rows,
    Scaling,
    column_bounds,
    independent_weights,
    joined_rows,
)
from .._engine import INPUT, Graph, Weights, plain_step
from .._utils import Array
from ..modules import Concatenate, Encode, NoiseScale, Standardize, Widening
from .floors import Floor
from .nonnegative import without_floor
from .widening import (
    costs_of_ignorance,
    deflated,
    gap_logs,
    level_factors,
    n_blanked_rows,
)

# The normal scores of the levels at which the errors' quantiles are kept.
_SCORES = np.linspace(-6, 6, 241)
# The same errors chose when to stop, the members' weights and the noise scale. That
# flatters them as this many parameters would (Akaike's final prediction error).
_N_CHOICES = 5
_TRUST_POWER = 4
_TINY = 1e-12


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

    def scales(self, cells: Array, predicted: Array) -> tuple[Array, Array]:
        """The scales of the errors of unshifted predictions, plain and widened."""
        standardised = (predicted - self.mean) / self.scale
        plain = NoiseScale().forward(
            self.noise, self.encoder.encode(cells), standardised
        )
        return plain, self.widening.forward(self.widths, cells, plain)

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


class Sample(NamedTuple):
    """Some `rows`, with a model's predictions as `X`, and their `cells`."""

    cells: Array
    rows: Rows


def fit_intervals(
    graph: Graph, encoder: Encoder, unseen: Sample, seen: Sample | None
) -> Intervals:
    """Intervals with no shift or floor, from validation rows that are `unseen`.

    Where they are few, rows that were `seen` in training help to show how errors vary.
    """
    schema = encoder.schema
    scaling = Scaling.of(unseen.rows.y, unseen.rows.weight).open_ended()
    encoder = _for_noise(encoder, unseen.cells)

    def predict(cells: Array) -> Array:
        return scaling.apply(graph.evaluate(graph.output, cells))

    errors = _errors(unseen, scaling)
    weight = errors.weight
    predicted = scaling.apply(unseen.rows.X)
    if seen:
        errors = _with_residuals(errors, _errors(seen, scaling))
        predicted = np.vstack([predicted, scaling.apply(seen.rows.X)])
    cells = errors.X

    widening = Widening(tuple(schema.levels))
    blanked = cells[:: 1 + len(cells) // n_blanked_rows(schema.n_columns)]
    widths = Widening.neutral_weights(schema.n_columns, predicted.shape[1])
    widths |= costs_of_ignorance(predict, blanked, schema)
    inputs = encoder.encode(cells)
    plain_errors = deflated(errors, widening.variances(widths, cells))
    noise = NoiseScale.weights_for(inputs, predicted, plain_errors, errors.weight)
    noise_scales = NoiseScale().forward(noise, inputs, predicted)

    factors = level_factors(replace(errors, y=plain_errors / noise_scales), schema)
    widths |= {f"factors {j}": factors[j] for j in factors}
    widening = Widening(widening.categories, tuple(factors))
    scales = widening.forward(widths, cells, noise_scales)
    widths["gap logs"] = gap_logs(replace(errors, y=errors.y / scales))
    scales = widening.forward(widths, cells, noise_scales)

    standardised = (errors.y / scales)[: len(weight)]
    table = _error_quantiles(standardised, weight) * scaling.scale[:, None]
    no_shift = np.zeros_like(scaling.mean)
    return Intervals(encoder, *scaling, no_shift, noise, widening, widths, table, [])


def _for_noise(encoder: Encoder, cells: Array) -> Encoder:
    """The noise scale cannot leave a gap out, and must not follow a trend for ever."""
    numeric = encoder.numeric_columns
    if encoder.fill is None:
        encoder = replace(encoder, fill=encoder.mean[: len(numeric)])
    is_date = np.equal(encoder.schema.kinds, DATE)[numeric]
    if not is_date.any():
        return encoder
    seen = column_bounds(cells[:, numeric])
    bounds = np.where(is_date & ~np.isnan(seen), seen, encoder.bounds)
    return replace(encoder, bounds=bounds, clips=True)


def _errors(sample: Sample, scaling: Scaling) -> Rows:
    """Use the effective sample size of the weights (Kish), and of the groups."""
    rows = sample.rows
    share = min(rows.weight.sum() / np.sum(rows.weight**2), 1)
    weight = share * independent_weights(rows, rows.X)
    return Rows(sample.cells, (rows.y - rows.X) / scaling.scale, weight)


def _with_residuals(errors: Rows, residuals: Rows) -> Rows:
    """Residuals are scaled up to the errors, and count less the more that takes."""

    def sizes(rows: Rows) -> Array:
        return np.average(np.abs(rows.y), axis=0, weights=rows.weight) + _TINY

    ratios = sizes(residuals) / sizes(errors)
    trust = min(ratios.min(), 1) ** _TRUST_POWER
    scaled = replace(residuals, y=residuals.y / ratios, weight=trust * residuals.weight)
    return joined_rows([errors, scaled], np.vstack([errors.X, residuals.X]))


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
