"""Prediction intervals, from the errors of out-of-fold predictions."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from .._data import Rows, Scaling, independent_weights, sample_size
from .._engine import INPUT, Graph, plain_step
from .._utils import Array
from ..modules import Concatenate, Encode, Standardize
from .floors import Floor
from .job import Job, Result
from .noise import NOISE_SCALE, with_noise_scale

_NOISE_INPUTS = "noise inputs"
_SCALED_PREDICTION = "scaled prediction"
_MAX_NOISE_ROWS = 20_000
# The normal scores of the levels at which the errors' quantiles are kept.
_SCORES = np.linspace(-6, 6, 241)
# The same errors chose when to stop, the members' weights and the noise scale. That
# flatters them as this many parameters would (Akaike's final prediction error).
_N_CHOICES = 5


def with_intervals(job: Job, result: Result, least: float = -np.inf) -> Result:
    """Add the scale of each row's error, and the quantiles of errors on that scale.

    The job's rows must be raw. No quantile will be below the `least` possible target.
    """
    assert result.out_of_fold
    y_scaling = Scaling.of(result.out_of_fold.y, result.out_of_fold.weight).open_ended()
    inputs, rows = _sample(job, result.out_of_fold)
    errors = (rows.y - rows.X) / y_scaling.scale
    # Use the effective sample size of the weights (Kish), and of the groups.
    share = min(rows.weight.sum() / np.sum(rows.weight**2), 1)
    weight = share * independent_weights(rows, rows.X)
    graph = result.graph.extended(
        plain_step(_NOISE_INPUTS, Encode(job.encoder), INPUT),
        plain_step(_SCALED_PREDICTION, Standardize(), result.graph.output),
        **{_SCALED_PREDICTION: y_scaling._asdict()},
    )
    graph, scales = with_noise_scale(
        graph,
        _NOISE_INPUTS,
        _SCALED_PREDICTION,
        Rows(inputs, errors, weight),
        y_scaling.apply(rows.X),
    )
    table = _error_quantiles(errors / scales, weight) * y_scaling.scale[:, None]
    outputs = range(len(table))
    floors = [Floor.of(job.rows, result.out_of_fold, k, least) for k in outputs]
    history = result.history | {"_error_quantiles": table, "_floors": floors}
    return replace(result, graph=graph, history=history)


def with_scale_in_output(graph: Graph) -> Graph:
    """The graph, with the scales of its errors after its predictions."""
    both = graph.free_name("prediction and scale")
    # The prediction that the errors were measured from, before any later shift.
    _, scaled = graph[NOISE_SCALE].inputs
    step = plain_step(both, Concatenate(), *graph[scaled].inputs, NOISE_SCALE)
    return replace(graph.extended(step), output=both)


def quantiles_from(
    outputs: Array, table: Array, floors: list[Floor], levels: Array
) -> Array:
    """Shape (n_rows, n_outputs, n_levels), given those of `with_scale_in_output`."""
    mean, scale = np.split(outputs[..., None], 2, axis=1)
    errors = np.array([np.interp(ndtri(levels), _SCORES, row) for row in table])
    quantiles = mean + scale * errors
    for k, floor in enumerate(floors):
        quantiles[:, k] = floor.applied(quantiles[:, k], mean[:, k], levels)
    return quantiles


def optimism(n_rows: float) -> float:
    """How much larger the errors on new rows are than those on validation rows."""
    return 1 + _N_CHOICES / n_rows


def _sample(job: Job, out_of_fold: Rows) -> tuple[Array, Rows]:
    """Some rows of each split: their encoded inputs, and their predictions."""
    parts = [split.validation for split in job.splits] or [job.rows]
    size = max(1, sample_size(4 * job.encoder.width, _MAX_NOISE_ROWS) // len(parts))
    is_sampled = np.concatenate([np.arange(len(part)) < size for part in parts])
    inputs = np.concatenate([job.encoder.encode(part.X[:size]) for part in parts])
    return inputs, out_of_fold[is_sampled]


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
