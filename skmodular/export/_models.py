"""From a fitted estimator to an ONNX model."""

from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, TensorProto, ValueInfoProto, helper
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._base import NetworkEstimator
from .._utils import Array
from ..entropy import MaxEntropyClusterer
from ..kohonen import KohonenMap
from ._domain import in_domain
from ._modules import TINY, Nodes, nearest_center, without_gaps
from ._quantiles import quantiles_of
from ._table import encode, read_table, with_orders
from ._writer import Writer

_OPSETS = {"": 20, "ai.onnx.ml": 2}
_IR_VERSION = 9


class _Output(NamedTuple):
    """One of the model's outputs, and the value in the graph that gives it."""

    name: str
    value: str
    tensor_type: int
    row_shape: tuple[int, ...] = ()


def to_onnx(
    model: NetworkEstimator | KohonenMap | MaxEntropyClusterer,
    *,
    quantiles: ArrayLike | None = None,
    domain: bool = False,
) -> ModelProto:
    """Convert a fitted estimator, with its encoder, to an ONNX model.

    The model has an input of shape (n_samples, 1) for each named column, or one input
    ``X`` if the columns had no names. Text goes in as strings, where the empty string
    is a missing value. All else is in double precision, with NaN for a missing value,
    and dates and durations in seconds.

    A regressor gives ``prediction``, a classifier ``label`` and ``probabilities``, and
    a clusterer ``label``.

    Parameters
    ----------
    model : estimator
        Any of this library's but ART and ARTMAP, with no other library's inside it.
    quantiles : float or list of float, default=None
        For a regressor, adds the output ``quantiles``, as from ``predict_quantiles``.
    domain : bool, default=False
        For a regressor or classifier, whether to add the output ``in_domain``.

    Returns
    -------
    onnx.ModelProto

    Examples
    --------
    >>> from onnxruntime import InferenceSession
    >>> from skmodular import SplineNetRegressor
    >>> from skmodular.export import to_onnx
    >>> model = SplineNetRegressor(1, refine=False, alpha=0).fit([[0], [1]], [1, 3])
    >>> session = InferenceSession(to_onnx(model).SerializeToString())
    >>> session.run(None, {"X": [[2.0]]})[0].round(6)
    array([5.])
    """
    if not isinstance(model, NetworkEstimator | KohonenMap | MaxEntropyClusterer):
        raise TypeError(
            f"{type(model).__name__} cannot be exported. to_onnx takes this library's "
            "estimators, other than ART and ARTMAP. Of a search, pass best_estimator_."
        )
    check_is_fitted(model)
    if quantiles is not None and not is_regressor(model):
        raise ValueError("Only a regressor has quantiles. Leave them at None.")
    if domain and not (is_regressor(model) or is_classifier(model)):
        raise ValueError("A clusterer has no domain. Leave domain at False.")
    writer = Writer()
    schema = model.encoder_.schema
    inputs, unordered = read_table(writer, schema)
    cells = with_orders(writer, schema, unordered)
    if isinstance(model, NetworkEstimator):
        nodes = Nodes(writer, cells, schema.read(schema.example()))
        outputs = _network_outputs(writer, model, nodes)
        if quantiles is not None:
            outputs.append(_quantile_output(writer, model, nodes, quantiles))
    else:
        label = _nearest_prototype(writer, model, cells)
        outputs = [_Output("label", label, TensorProto.INT64)]
    if domain:
        is_inside = in_domain(writer, model, unordered)
        outputs.append(_Output("in_domain", is_inside, TensorProto.BOOL))
    declared = [_declare(writer, output) for output in outputs]
    name = type(model).__name__
    graph = helper.make_graph(writer.nodes, name, inputs, declared, writer.constants)
    opsets = list(starmap(helper.make_opsetid, _OPSETS.items()))
    return helper.make_model(
        graph, producer_name="skmodular", ir_version=_IR_VERSION, opset_imports=opsets
    )


def _declare(writer: Writer, output: _Output) -> ValueInfoProto:
    """Give an output its public name, with an underscore if a column has that name."""
    name = writer.public_name(output.name)
    writer.nodes.append(helper.make_node("Identity", [output.value], [name]))
    shape = [None, *output.row_shape]
    return helper.make_tensor_value_info(name, output.tensor_type, shape)


def _quantile_output(
    writer: Writer, model: Any, nodes: Nodes, quantiles: ArrayLike
) -> _Output:
    example = model.predict_quantiles(model.encoder_.schema.example(), quantiles)
    row_shape = example.shape[1:]
    values = quantiles_of(writer, model, nodes, np.ravel(quantiles).astype(float))
    values = writer.Reshape(values, [-1, *row_shape])
    return _Output("quantiles", values, TensorProto.DOUBLE, row_shape)


def _network_outputs(
    writer: Writer, model: NetworkEstimator, nodes: Nodes
) -> list[_Output]:
    graph = model.network_.to_graph()
    schema = model.encoder_.schema
    output = nodes.output_of(graph)
    if is_regressor(model):
        row_shape = np.shape(model.predict(schema.example()))[1:]
        prediction = writer.Reshape(output, [-1, *row_shape])
        return [_Output("prediction", prediction, TensorProto.DOUBLE, row_shape)]
    if is_classifier(model):
        return _class_outputs(writer, model.classes_, output)
    best = writer.ArgMax if "memberships" in graph.roles else writer.ArgMin
    label = best(writer.columns(output, model.output_columns_), axis=1, keepdims=0)
    return [_Output("label", label, TensorProto.INT64)]


def _class_outputs(writer: Writer, classes: Array, probabilities: str) -> list[_Output]:
    # Going through a list finds the type of numbers that are stored as objects.
    classes = np.array(classes.tolist())
    if classes.dtype.kind not in "bif":
        classes = classes.astype(str).astype(object)
    label = writer.Gather(classes, writer.ArgMax(probabilities, axis=1, keepdims=0))
    return [
        _Output("label", label, helper.np_dtype_to_tensor_dtype(classes.dtype)),
        _Output("probabilities", probabilities, TensorProto.DOUBLE, (len(classes),)),
    ]


def _nearest_prototype(
    writer: Writer, model: KohonenMap | MaxEntropyClusterer, cells: str
) -> str:
    x = encode(writer, model.encoder_, cells)
    centers = model.encoded_centers_
    if isinstance(model, MaxEntropyClusterer):
        return nearest_center(writer, x, centers, model.prices_)
    x = writer.Mul(x, model.column_factors_)
    if model.metric == "euclidean":
        return nearest_center(writer, x, centers)
    if model.metric == "manhattan":
        distances = _manhattan_distances(writer, x, centers)
        return writer.ArgMin(distances, axis=1, keepdims=0)
    similarities = _similarities(writer, x, centers, model.metric)
    return writer.ArgMax(similarities, axis=1, keepdims=0)


def _manhattan_distances(writer: Writer, x: str, centers: Array) -> str:
    x, is_present = without_gaps(writer, x)
    offsets = writer.Abs(writer.Sub(writer.Unsqueeze(x, [1]), centers))
    return writer.Flatten(writer.MatMul(offsets, writer.Unsqueeze(is_present, [2])))


def _similarities(writer: Writer, x: str, centers: Array, metric: str) -> str:
    """Tanimoto's similarity, or the cosine times the row's length."""
    x, is_present = without_gaps(writer, x)
    products = writer.MatMul(x, centers.T)
    center_squares = writer.MatMul(is_present, centers.T**2)
    divisor = writer.Sqrt(center_squares)
    if metric == "tanimoto":
        row_squares = writer.row_sums(writer.Mul(x, x))
        divisor = writer.Sub(writer.Add(center_squares, row_squares), products)
    return writer.Div(products, writer.Max(divisor, TINY))
