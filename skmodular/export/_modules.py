"""A converter to ONNX for each type of module."""

from collections.abc import Callable
from functools import reduce
from math import prod
from typing import Self

import numpy as np

from .. import modules
from .._data import Scaling
from .._engine import INPUT, Graph, Step, Weights
from .._families import MAX_LOG_MEAN, MIN_MEAN, MIN_PROBABILITY, family_of
from .._numerics import levels, polynomial_factors
from .._utils import Array
from ._effects import value_effects
from ._table import encode, interpolate
from ._writer import Writer

Converter = Callable[..., str]
_CONVERTERS: dict[type, Converter] = {}

# The limits that the modules and the families apply in double precision.
TINY = 1e-300
_MAX_EXPONENT = 300.0
# Distances that differ by less than this share count as tied.
_TIE_TOLERANCE = 64 * np.finfo(float).eps


def register_converter(module_type: type) -> Callable[[Converter], Converter]:
    """Return a decorator that makes a function the ONNX converter of a module type.

    The function gets a `Writer`, the module, its weights and the name of each input. It
    returns the name of the output.

    Parameters
    ----------
    module_type : type
        A subclass of ``Module``. Its own subclasses need converters of their own.

    Returns
    -------
    callable

    Examples
    --------
    >>> from skmodular.export import register_converter
    >>> from skmodular.modules import Module
    >>> class Square(Module):
    ...     def forward(self, weights, x):
    ...         return x * x
    >>> @register_converter(Square)
    ... def square(writer, module, weights, x):
    ...     return writer.Mul(x, x)
    """

    def register(converter: Converter) -> Converter:
        _CONVERTERS[module_type] = converter
        return converter

    return register


class Nodes:
    """Converts the nodes of a model's graph, each once, as they are asked for.

    One `example` row of cells shows each node's width.
    """

    def __init__(self, writer: Writer, cells: str, example: Array) -> None:
        self._writer = writer
        self._names = {INPUT: cells}
        self._values = {INPUT: example}

    def output_of(self, graph: Graph) -> str:
        for step in graph.upstream([graph.output]):
            if step.name not in self._names:
                self._convert(graph, step)
        return self._names[graph.output]

    def _convert(self, graph: Graph, step: Step) -> None:
        converter = _converter_for(step)
        inputs = [
            _Value(self._names[name], self._values[name].shape[1])
            for name in step.inputs
        ]
        weights = graph.weights.get(step.owner, {})
        self._names[step.name] = converter(self._writer, step.module, weights, *inputs)
        self._values[step.name] = graph.run(step, self._values)


def _converter_for(step: Step) -> Converter:
    if type(step.module) not in _CONVERTERS:
        part = getattr(step.module, "estimator", step.module)
        raise ValueError(
            f"Node {step} cannot be exported: {part!r} has no ONNX converter. Leave it "
            "out of the model or, for a module of your own, add one with "
            "skmodular.export.register_converter."
        )
    return _CONVERTERS[type(step.module)]


def squared_distances(writer: Writer, x: str, centers: Array) -> str:
    cross_terms = writer.MatMul(x, -2 * centers.T)
    center_terms = writer.Add(cross_terms, np.vecdot(centers, centers))
    row_squares = writer.row_sums(writer.Mul(x, x))
    return writer.Max(writer.Add(center_terms, row_squares), 0.0)


def without_gaps(writer: Writer, x: str) -> tuple[str, str]:
    """`x` with 0 for NaN, and 1 wherever it has a value."""
    is_gap = writer.IsNaN(x)
    return writer.Where(is_gap, 0.0, x), writer.number(writer.Not(is_gap))


def nearest_center(
    writer: Writer, x: str, centers: Array, prices: Array | float = 0.0
) -> str:
    """Missing cells are left out, and a tie goes to the first centre."""
    x, is_present = without_gaps(writer, x)
    cross_terms = writer.MatMul(x, -2 * centers.T)
    center_squares = writer.MatMul(is_present, centers.T**2)
    scores = writer.Add(cross_terms, center_squares)
    tolerance = _TIE_TOLERANCE * np.vecdot(centers, centers).max()
    tie_breakers = tolerance * np.arange(len(centers))
    return writer.ArgMin(writer.Add(scores, tie_breakers + prices), axis=1, keepdims=0)


class _Value(str):
    """The name of a value, which knows its number of columns."""

    width: int

    def __new__(cls, name: str, width: int) -> Self:
        value = super().__new__(cls, name)
        value.width = width
        return value


def _logistic(writer: Writer, x: str, gain: float = 1.0) -> str:
    # From the exponential, which is exact in double precision in every runtime.
    exponent = writer.Min(writer.Mul(x, -gain), _MAX_EXPONENT)
    return writer.Reciprocal(writer.Add(writer.Exp(exponent), 1.0))


def _hyperbolic_tangent(writer: Writer, x: str) -> str:
    return writer.Sub(writer.Mul(_logistic(writer, x, gain=2.0), 2.0), 1.0)


def _bell(writer: Writer, x: str) -> str:
    return writer.Exp(writer.Mul(writer.Mul(x, x), -0.5))


_ACTIVATIONS: dict[str, Callable[[Writer, str], str]] = {
    "sigmoid": _logistic,
    "tanh": _hyperbolic_tangent,
    "gaussian": _bell,
}


def _in_groups(writer: Writer, x: _Value, n_groups: int) -> str:
    """`x` with the shape (n_rows, n_groups, n_columns in a group)."""
    return writer.Reshape(x, [0, n_groups, x.width // n_groups])


def _floored_log(writer: Writer, x: str, floor: float) -> str:
    return writer.Log(writer.Max(x, floor))


def _clipped_exp(writer: Writer, x: str, limit: float) -> str:
    return writer.Exp(writer.Clip(x, -limit, limit))


register_converter(modules.ValueEffects)(value_effects)


@register_converter(modules.Identity)
def _identity(
    writer: Writer, module: modules.Identity, weights: Weights, x: str
) -> str:
    return x


@register_converter(modules.Encode)
def _encode(writer: Writer, module: modules.Encode, weights: Weights, x: str) -> str:
    return encode(writer, module.encoder, x)


@register_converter(modules.Concatenate)
def _concatenate(
    writer: Writer, module: modules.Concatenate, weights: Weights, *inputs: str
) -> str:
    return writer.join(inputs)


@register_converter(modules.Sum)
def _sum(writer: Writer, module: modules.Sum, weights: Weights, *inputs: str) -> str:
    return reduce(writer.Add, inputs)


@register_converter(modules.ReLU)
def _relu(writer: Writer, module: modules.ReLU, weights: Weights, x: str) -> str:
    return writer.Max(x, 0.0)


@register_converter(modules.Tanh)
def _tanh(writer: Writer, module: modules.Tanh, weights: Weights, x: str) -> str:
    return _hyperbolic_tangent(writer, x)


@register_converter(modules.Sigmoid)
def _sigmoid(writer: Writer, module: modules.Sigmoid, weights: Weights, x: str) -> str:
    return _logistic(writer, x)


@register_converter(modules.Gaussian)
def _gaussian(
    writer: Writer, module: modules.Gaussian, weights: Weights, x: str
) -> str:
    return _bell(writer, x)


@register_converter(modules.Exp)
def _exp(writer: Writer, module: modules.Exp, weights: Weights, x: str) -> str:
    return _clipped_exp(writer, x, _MAX_EXPONENT)


@register_converter(modules.Log)
def _log(writer: Writer, module: modules.Log, weights: Weights, x: str) -> str:
    return _floored_log(writer, writer.Add(x, float(module.offset)), TINY)


@register_converter(modules.Linear)
def _linear(writer: Writer, module: modules.Linear, weights: Weights, x: str) -> str:
    product = writer.MatMul(x, weights["coef"])
    return writer.Add(product, weights["intercept"]) if module.intercept else product


@register_converter(modules.MonotoneLinear)
def _monotone_linear(
    writer: Writer, module: modules.MonotoneLinear, weights: Weights, x: str
) -> str:
    return _linear(writer, module, module.signed(weights), x)


@register_converter(modules.NonNegative)
def _non_negative(
    writer: Writer, module: modules.NonNegative, weights: Weights, x: str
) -> str:
    return writer.Max(writer.Sub(x, weights["shift"]), weights["least"])


@register_converter(modules.Standardize)
def _standardize(
    writer: Writer, module: modules.Standardize, weights: Weights, x: str
) -> str:
    return writer.Div(writer.Sub(x, weights["mean"]), Scaling(**weights).divisor)


@register_converter(modules.Rescale)
def _rescale(writer: Writer, module: modules.Rescale, weights: Weights, x: str) -> str:
    return writer.Add(writer.Mul(x, weights["scale"]), weights["mean"])


@register_converter(modules.Columns)
def _columns(
    writer: Writer, module: modules.Columns, weights: Weights, x: _Value
) -> str:
    all_positions = np.arange(x.width)[None]
    (picked,) = module.forward({}, all_positions)
    return writer.columns(x, picked)


@register_converter(modules.Softmax)
def _softmax(
    writer: Writer, module: modules.Softmax, weights: Weights, x: _Value
) -> str:
    scores = writer.Mul(_in_groups(writer, x, module.n_groups), float(module.scale))
    return writer.Flatten(writer.Softmax(scores, axis=2))


@register_converter(modules.TreeSoftmax)
def _tree_softmax(
    writer: Writer, module: modules.TreeSoftmax, weights: Weights, x: str
) -> str:
    n_leaves = prod(module.branching)
    factors = []
    for n_children, columns in levels(module.branching):
        branches = np.arange(columns.start, columns.stop)
        scores = writer.columns(x, branches.reshape(-1, n_children))
        choices = writer.Flatten(writer.Softmax(scores, axis=2))
        branch_of_leaf = np.arange(len(branches)).repeat(n_leaves // len(branches))
        factors.append(writer.columns(choices, branch_of_leaf))
    return reduce(writer.Mul, factors)


@register_converter(modules.Minimum)
def _minimum(
    writer: Writer, module: modules.Minimum, weights: Weights, x: _Value
) -> str:
    return writer.ReduceMin(_in_groups(writer, x, module.n_groups), [2], keepdims=0)


@register_converter(modules.WeightedSum)
def _weighted_sum(
    writer: Writer, module: modules.WeightedSum, weights: Weights, *inputs: str
) -> str:
    total = reduce(writer.Add, map(writer.Mul, inputs, weights["factors"]))
    return writer.Add(total, weights["offsets"])


@register_converter(modules.GatedSum)
def _gated_sum(
    writer: Writer,
    module: modules.GatedSum,
    weights: Weights,
    gates: _Value,
    *experts: _Value,
) -> str:
    joined = _Value(writer.join(experts), sum(expert.width for expert in experts))
    gate_rows = writer.Unsqueeze(gates, [1])
    by_expert = _in_groups(writer, joined, gates.width)
    return writer.Flatten(writer.MatMul(gate_rows, by_expert))


@register_converter(modules.Link)
def _link(writer: Writer, module: modules.Link, weights: Weights, x: str) -> str:
    link = family_of(module.family).link_name
    if link == "identity":
        return x
    if link == "log":
        if module.inverse:
            return _clipped_exp(writer, x, MAX_LOG_MEAN)
        return _floored_log(writer, x, MIN_MEAN)
    if module.inverse:
        return _logistic(writer, x)
    log_success = _floored_log(writer, x, MIN_PROBABILITY)
    log_failure = _floored_log(writer, writer.Sub(1.0, x), MIN_PROBABILITY)
    return writer.Sub(log_success, log_failure)


@register_converter(modules.Polynomial)
def _polynomial(
    writer: Writer, module: modules.Polynomial, weights: Weights, x: _Value
) -> str:
    with_ones = writer.Pad(x, [0, 0, 0, 1], 1.0)
    first_term = 0 if module.constant else 1
    factors = polynomial_factors(x.width, module.degree)[:, first_term:]
    return reduce(writer.Mul, (writer.columns(with_ones, factor) for factor in factors))


@register_converter(modules.Curves)
def _curves(writer: Writer, module: modules.Curves, weights: Weights, x: _Value) -> str:
    columns = range(x.width) if module.columns is None else module.columns
    if not len(columns):
        return x
    tables = module.tables(weights)
    # `places` is linear, so two of its values are enough to invert it.
    at_zero, at_one = module.places(np.array([0.0, 1.0]))
    knots = (np.arange(tables.shape[1]) - at_zero) / (at_one - at_zero)
    knots = np.broadcast_to(knots, tables.shape)
    curves = interpolate(writer, writer.columns(x, columns), knots, tables)
    return writer.join([x, curves])


@register_converter(modules.GaussianBasis)
def _gaussian_basis(
    writer: Writer, module: modules.GaussianBasis, weights: Weights, x: str
) -> str:
    centers = weights["centers"]
    precisions = module.widths(weights) ** -2.0
    quadratic = writer.MatMul(writer.Mul(x, x), -0.5 * precisions.T)
    linear = writer.MatMul(x, (centers * precisions).T)
    constant = 0.5 * np.vecdot(centers**2, precisions)
    exponents = writer.Add(quadratic, writer.Sub(linear, constant))
    if module.normalize:
        return writer.Softmax(exponents, axis=1)
    return writer.Exp(writer.Min(exponents, 0.0))


@register_converter(modules.ExponentialBasis)
def _exponential_basis(
    writer: Writer, module: modules.ExponentialBasis, weights: Weights, x: str
) -> str:
    scales = weights["scales"]
    centers = weights["centers"] * scales
    squares = squared_distances(writer, writer.Mul(x, scales), centers)
    distances = writer.Sqrt(writer.Add(squares, module.softening))
    return writer.Exp(writer.Neg(distances))


@register_converter(modules.Distance)
def _distance(
    writer: Writer, module: modules.Distance, weights: Weights, x: str
) -> str:
    prototypes = weights["prototypes"]
    metric = module.metric_of(weights)
    if metric is None:
        return squared_distances(writer, x, prototypes)
    metric = metric if metric.ndim == 2 else np.diag(metric)
    return squared_distances(writer, writer.MatMul(x, metric), prototypes @ metric)


@register_converter(modules.LocalDistance)
def _local_distance(
    writer: Writer, module: modules.LocalDistance, weights: Weights, x: str
) -> str:
    offsets = writer.Sub(x, weights["prototypes"][:, None])
    mapped = writer.MatMul(offsets, module.metrics_of(weights))
    by_prototype = writer.ReduceSum(writer.Mul(mapped, mapped), [2], keepdims=0)
    return writer.Transpose(by_prototype)


@register_converter(modules.Winner)
def _winner(writer: Writer, module: modules.Winner, weights: Weights, x: str) -> str:
    winners = writer.Unsqueeze(nearest_center(writer, x, weights["centers"]), [1])
    return writer.number(writer.Equal(winners, np.arange(module.n_units)))


@register_converter(modules.Cascade)
def _cascade(
    writer: Writer, module: modules.Cascade, weights: Weights, x: _Value
) -> str:
    sources: str = x
    for i, kind in enumerate(module.activations):
        coef = weights["coef"][i, : x.width + i, None]
        net_input = writer.Add(writer.MatMul(sources, coef), weights["intercept"][i])
        unit = _ACTIVATIONS[kind](writer, net_input)
        sources = writer.join([sources, unit])
    return sources
