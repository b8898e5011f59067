"""A converter to ONNX for each type of module."""

from collections.abc import Callable
from functools import reduce
from math import prod
from typing import Any, Self

import numpy as np

from .. import modules
from .._data import Scaling
from .._engine import INPUT, Graph, Weights
from .._families import FAMILIES
from .._numerics import levels, polynomial_factors
from .._utils import Array
from ._table import encode, interpolate
from ._writer import Writer

Converter = Callable[..., str]
_CONVERTERS: dict[type, Converter] = {}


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


def convert_graph(writer: Writer, graph: Graph, cells: str, example: Array) -> str:
    """The graph's output. One `example` row of cells shows each node's width."""
    names, values = {INPUT: cells}, {INPUT: example}
    for step in graph.upstream([graph.output]):
        if type(step.module) not in _CONVERTERS:
            part = getattr(step.module, "estimator", step.module)
            raise ValueError(
                f"Node {step} cannot be exported: {part!r} "
                "has no ONNX converter. Leave it out of the model or, for a module of "
                "your own, add one with skmodular.export.register_converter."
            )
        inputs = (_Value(names[name], values[name].shape[1]) for name in step.inputs)
        weights = graph.weights.get(step.owner, {})
        names[step.name] = _CONVERTERS[type(step.module)](
            writer, step.module, weights, *inputs
        )
        values[step.name] = graph.run(step, values)
    return names[graph.output]


def squared_distances(writer: Writer, x: str, centers: Array) -> str:
    products = writer.Add(writer.MatMul(x, -2 * centers.T), np.vecdot(centers, centers))
    return writer.Max(writer.Add(products, writer.row_sums(writer.Mul(x, x))), 0.0)


def without_gaps(writer: Writer, x: str) -> tuple[str, str]:
    """`x` with 0 for NaN, and 1 wherever it has a value."""
    is_gap = writer.IsNaN(x)
    return writer.Where(is_gap, 0.0, x), writer.number(writer.Not(is_gap))


def nearest_center(
    writer: Writer, x: str, centers: Array, prices: Array | float = 0.0
) -> str:
    """Missing cells are left out, and a tie goes to the first centre."""
    x, is_present = without_gaps(writer, x)
    scores = writer.Add(
        writer.MatMul(x, -2 * centers.T), writer.MatMul(is_present, centers.T**2)
    )
    handicap = (
        64
        * np.finfo(float).eps
        * np.vecdot(centers, centers).max()
        * np.arange(len(centers))
    )
    return writer.ArgMin(writer.Add(scores, handicap + prices), axis=1, keepdims=0)


class _Value(str):
    """The name of a value, which knows its number of columns."""

    width: int

    def __new__(cls, name: str, width: int) -> Self:
        value = super().__new__(cls, name)
        value.width = width
        return value


def _activated(writer: Writer, kind: str, x: str) -> str:
    if kind == "gaussian":
        return writer.Exp(writer.Mul(writer.Mul(x, x), -0.5))
    # From the exponential, which is exact in double precision in every runtime.
    gain = 2.0 if kind == "tanh" else 1.0
    sigmoid = writer.Reciprocal(
        writer.Add(writer.Exp(writer.Min(writer.Mul(x, -gain), 300.0)), 1.0)
    )
    return writer.Sub(writer.Mul(sigmoid, 2.0), 1.0) if kind == "tanh" else sigmoid


def _in_runs(writer: Writer, x: _Value, n_runs: int) -> str:
    return writer.Reshape(x, [0, n_runs, x.width // n_runs])


def _log(writer: Writer, x: str, least: float = 1e-300) -> str:
    return writer.Log(writer.Max(x, least))


_ONE_LINERS: dict[type, Any] = {
    modules.Identity: lambda writer, module, weights, x: x,
    modules.Encode: lambda writer, module, weights, x: encode(
        writer, module.encoder, x
    ),
    modules.Concatenate: lambda writer, module, weights, *inputs: writer.join(inputs),
    modules.Sum: lambda writer, module, weights, *inputs: reduce(writer.Add, inputs),
    modules.ReLU: lambda writer, module, weights, x: writer.Max(x, 0.0),
    modules.Tanh: lambda writer, module, weights, x: _activated(writer, "tanh", x),
    modules.Sigmoid: lambda writer, module, weights, x: _activated(
        writer, "sigmoid", x
    ),
    modules.Gaussian: lambda writer, module, weights, x: _activated(
        writer, "gaussian", x
    ),
    modules.Exp: lambda writer, module, weights, x: writer.Exp(
        writer.Clip(x, -300.0, 300.0)
    ),
    modules.Log: lambda writer, module, weights, x: _log(
        writer, writer.Add(x, float(module.offset))
    ),
}
_CONVERTERS |= _ONE_LINERS


@register_converter(modules.Linear)
def _linear(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    product = writer.MatMul(x, weights["coef"])
    return writer.Add(product, weights["intercept"]) if module.intercept else product


@register_converter(modules.Standardize)
def _standardize(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    return writer.Div(writer.Sub(x, weights["mean"]), Scaling(**weights).divisor)


@register_converter(modules.Rescale)
def _rescale(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    return writer.Add(writer.Mul(x, weights["scale"]), weights["mean"])


@register_converter(modules.Columns)
def _columns(writer: Writer, module: Any, weights: Weights, x: _Value) -> str:
    return writer.columns(x, module.forward({}, np.arange(x.width)[None])[0])


@register_converter(modules.Softmax)
def _softmax(writer: Writer, module: Any, weights: Weights, x: _Value) -> str:
    runs = writer.Mul(_in_runs(writer, x, module.n_groups), float(module.scale))
    return writer.Flatten(writer.Softmax(runs, axis=2))


@register_converter(modules.TreeSoftmax)
def _tree_softmax(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    shares, n_leaves = [], prod(module.branching)
    for n_children, columns in levels(module.branching):
        own = np.arange(columns.start, columns.stop)
        choices = writer.Softmax(writer.columns(x, own.reshape(-1, n_children)), axis=2)
        shares.append(
            writer.columns(
                writer.Flatten(choices), (own - own[0]).repeat(n_leaves // len(own))
            )
        )
    return reduce(writer.Mul, shares)


@register_converter(modules.Minimum)
def _minimum(writer: Writer, module: Any, weights: Weights, x: _Value) -> str:
    return writer.ReduceMin(_in_runs(writer, x, module.n_groups), [2], keepdims=0)


@register_converter(modules.WeightedSum)
def _weighted_sum(writer: Writer, module: Any, weights: Weights, *inputs: str) -> str:
    total = reduce(writer.Add, map(writer.Mul, inputs, weights["factors"]))
    return writer.Add(total, weights["offsets"])


@register_converter(modules.GatedSum)
def _gated_sum(
    writer: Writer, module: Any, weights: Weights, gates: _Value, *experts: _Value
) -> str:
    joined = _Value(writer.join(experts), sum(own.width for own in experts))
    return writer.Flatten(
        writer.MatMul(
            writer.Unsqueeze(gates, [1]), _in_runs(writer, joined, gates.width)
        )
    )


@register_converter(modules.Link)
def _link(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    link = FAMILIES[module.family].link_name
    if link == "identity":
        return x
    if module.inverse:
        return (
            writer.Exp(writer.Clip(x, -100.0, 100.0))
            if link == "log"
            else _activated(writer, "sigmoid", x)
        )
    if link == "log":
        return _log(writer, x, 1e-30)
    return writer.Sub(_log(writer, x, 1e-12), _log(writer, writer.Sub(1.0, x), 1e-12))


@register_converter(modules.Polynomial)
def _polynomial(writer: Writer, module: Any, weights: Weights, x: _Value) -> str:
    padded = writer.Pad(x, [0, 0, 0, 1], 1.0)
    factors = polynomial_factors(x.width, module.degree)[:, not module.constant :]
    return reduce(writer.Mul, (writer.columns(padded, own) for own in factors))


@register_converter(modules.Curves)
def _curves(writer: Writer, module: Any, weights: Weights, x: _Value) -> str:
    columns, tables = (
        range(x.width) if module.columns is None else module.columns,
        module.tables(weights),
    )
    if not len(columns):
        return x
    origin, one = module.places(np.array([0.0, 1.0]))
    knots = np.broadcast_to(
        (np.arange(tables.shape[1]) - origin) / (one - origin), tables.shape
    )
    return writer.join(
        [x, interpolate(writer, writer.columns(x, columns), knots, tables)]
    )


@register_converter(modules.GaussianBasis)
def _gaussian_basis(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    centers, precisions = weights["centers"], module.widths(weights) ** -2.0
    squares = writer.MatMul(writer.Mul(x, x), -0.5 * precisions.T)
    linear = writer.Sub(
        writer.MatMul(x, (centers * precisions).T),
        0.5 * np.vecdot(centers**2, precisions),
    )
    exponents = writer.Add(squares, linear)
    return (
        writer.Softmax(exponents, axis=1)
        if module.normalize
        else writer.Exp(writer.Min(exponents, 0.0))
    )


@register_converter(modules.ExponentialBasis)
def _exponential_basis(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    squares = squared_distances(
        writer, writer.Mul(x, weights["scales"]), weights["centers"] * weights["scales"]
    )
    return writer.Exp(writer.Neg(writer.Sqrt(writer.Add(squares, module.softening))))


@register_converter(modules.Distance)
def _distance(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    prototypes, metric = weights["prototypes"], module.metric_of(weights)
    if metric is None:
        return squared_distances(writer, x, prototypes)
    metric = metric if metric.ndim == 2 else np.diag(metric)
    return squared_distances(writer, writer.MatMul(x, metric), prototypes @ metric)


@register_converter(modules.LocalDistance)
def _local_distance(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    mapped = writer.MatMul(
        writer.Sub(x, weights["prototypes"][:, None]), module.metrics_of(weights)
    )
    return writer.Transpose(
        writer.ReduceSum(writer.Mul(mapped, mapped), [2], keepdims=0)
    )


@register_converter(modules.Winner)
def _winner(writer: Writer, module: Any, weights: Weights, x: str) -> str:
    winners = writer.Unsqueeze(nearest_center(writer, x, weights["centers"]), [1])
    return writer.number(writer.Equal(winners, np.arange(module.n_units)))


@register_converter(modules.Cascade)
def _cascade(writer: Writer, module: Any, weights: Weights, x: _Value) -> str:
    known: str = x
    for i, kind in enumerate(module.activations):
        net = writer.Add(
            writer.MatMul(known, weights["coef"][i, : x.width + i, None]),
            weights["intercept"][i],
        )
        known = writer.join([known, _activated(writer, kind, net)])
    return known
