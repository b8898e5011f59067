"""``predict_quantiles`` in ONNX."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto
from scipy.special import ndtri

from .. import modules
from .._base import NOISE_SCALE, SCALED_TARGET, Floor, Intervals, least_values
from .._data import UNSEEN
from .._engine import Graph, Weights
from .._families import family_of
from .._utils import Array
from ..experts import MixtureOfExperts
from ._modules import Nodes, register_converter
from ._table import interpolate, level_places
from ._writer import Writer

_N_HALVINGS = 32


def quantiles_of(writer: Writer, model: Any, nodes: Nodes, levels: Array) -> str:
    """Shape (n_rows, n_outputs, n_levels)."""
    graph = model.network_.to_graph()
    if not isinstance(model, MixtureOfExperts):
        return _from_intervals(writer, model.intervals_, graph, nodes, levels)
    if not family_of(model.family).is_least_squares:
        raise ValueError(
            "A mixture's quantiles can be exported only with family='gaussian'. Leave "
            "quantiles at None, or use CommitteeRegressor."
        )
    return _of_gaussian_mixture(writer, model, graph, nodes, levels)


def _from_intervals(
    writer: Writer, intervals: Intervals, graph: Graph, nodes: Nodes, levels: Array
) -> str:
    """As ``Intervals.quantiles``."""
    outputs = nodes.output_of(intervals.graph_after(graph))
    n_outputs = len(intervals.shift)
    by_output = []
    for k, errors in enumerate(intervals.errors_at(levels)):
        center = writer.Sub(writer.columns(outputs, [k]), intervals.shift[k])
        scale = writer.columns(outputs, [n_outputs + k])
        quantiles = writer.Add(center, writer.Mul(scale, errors))
        if intervals.floors:
            quantiles = _floored(writer, intervals.floors[k], quantiles, center, levels)
        by_output.append(writer.Unsqueeze(quantiles, [1]))
    return writer.join(by_output)


def _floored(
    writer: Writer, floor: Floor, quantiles: str, predicted: str, levels: Array
) -> str:
    """As ``Floor.applied``."""
    floored = writer.Max(quantiles, floor.value)
    if floor.shares.any():
        shares = interpolate(
            writer, predicted, floor.predictions[None], floor.shares[None]
        )
        floored = writer.Where(writer.Less(shares, levels), floored, floor.value)
    return writer.Where(writer.Less(predicted, floor.start), quantiles, floored)


def _of_gaussian_mixture(
    writer: Writer, model: MixtureOfExperts, graph: Graph, nodes: Nodes, levels: Array
) -> str:
    """By bisection. The axes are the rows, the experts, the outputs and the levels."""

    def by_expert(node: str, n_experts: int, n_outputs: int) -> str:
        values = nodes.output_of(replace(graph, output=node))
        return writer.Reshape(values, [0, n_experts, n_outputs, 1])

    components, *_, scale = graph["densities"].inputs
    means = by_expert(components, model.n_experts_, model.n_outputs_)
    gates = by_expert("gate", model.n_experts_, 1)
    scaling = graph.weights[SCALED_TARGET]
    dispersion = model.dispersion_.reshape(model.n_experts_, -1)
    noise: Any = (dispersion / scaling["scale"])[..., None]
    if NOISE_SCALE in graph.weights:
        noise = writer.Mul(by_expert(scale, 1, model.n_outputs_), noise)

    # A mixture's quantile lies between its components'.
    of_experts = writer.Add(means, writer.Mul(noise, ndtri(levels)))
    lower = writer.ReduceMin(of_experts, [1])
    upper = writer.ReduceMax(of_experts, [1])
    for _ in range(_N_HALVINGS):
        middle = writer.Mul(writer.Add(lower, upper), 0.5)
        shares = _normal_cdf(writer, writer.Div(writer.Sub(middle, means), noise))
        is_low = writer.Less(writer.ReduceSum(writer.Mul(gates, shares), [1]), levels)
        lower = writer.Where(is_low, middle, lower)
        upper = writer.Where(is_low, upper, middle)
    quantiles = writer.Mul(writer.Squeeze(upper, [1]), scaling["scale"][:, None])
    quantiles = writer.Add(quantiles, scaling["mean"][:, None])
    return writer.Max(quantiles, np.reshape(least_values(graph), (-1, 1)))


def _normal_cdf(writer: Writer, x: str) -> str:
    """Runtimes have the error function in single precision only."""
    single = writer.Cast(writer.Mul(x, np.sqrt(0.5)), to=TensorProto.FLOAT)
    return writer.Mul(writer.Add(writer.number(writer.Erf(single)), 1.0), 0.5)


@register_converter(modules.NoiseScale)
def _noise_scale(
    writer: Writer, module: modules.NoiseScale, weights: Weights, x: str, predicted: str
) -> str:
    linear = writer.MatMul(writer.join([x, writer.Abs(x)]), weights["coef"])
    curves = interpolate(writer, predicted, weights["knots"], weights["values"])
    lower, upper = weights["bounds"]
    return writer.Exp(writer.Min(writer.Max(writer.Add(linear, curves), lower), upper))


@register_converter(modules.Widening)
def _widening(
    writer: Writer, module: modules.Widening, weights: Weights, cells: str, scale: str
) -> str:
    for j in module.factor_columns:
        factors = writer.Gather(weights[f"factors {j}"], level_places(writer, cells, j))
        scale = writer.Mul(scale, factors)
    is_gap = writer.number(writer.IsNaN(cells))
    gaps = writer.MatMul(is_gap, weights["gaps"])
    variances = writer.Add(writer.Mul(scale, scale), gaps)
    if module.categories:
        is_unseen = writer.Equal(
            writer.columns(cells, module.categories), float(UNSEEN)
        )
        unseen = writer.MatMul(writer.number(is_unseen), weights["unseen"])
        variances = writer.Add(variances, unseen)
    if module.date_columns:
        ahead = writer.Sub(writer.columns(cells, module.date_columns), weights["last"])
        lead = writer.Div(ahead, weights["lead"])
        lead = writer.Where(writer.Greater(lead, 0.0), writer.Max(lead, 1.0), 0.0)
        variances = writer.Add(variances, writer.MatMul(lead, weights["future"]))
    gap_factors = writer.Exp(writer.MatMul(is_gap, weights["gap logs"]))
    widened = writer.Mul(writer.Sqrt(variances), gap_factors)
    return writer.Mul(widened, weights["factor"])
