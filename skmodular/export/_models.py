"""From a fitted estimator to an ONNX model."""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._base import NetworkEstimator
from ..entropy import MaxEntropyClusterer
from ..kohonen import KohonenMap
from ._modules import convert_graph, nearest_center, without_gaps
from ._table import encode, read_table
from ._writer import Writer

_OPSETS, _IR_VERSION = {"": 18, "ai.onnx.ml": 2}, 8

# For each output by name: its value, its type and its shape.
Outputs = dict[str, tuple[str, int, list[int | None]]]


def to_onnx(model: Any) -> ModelProto:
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
    writer, schema = Writer(), model.encoder_.schema
    inputs, cells = read_table(writer, schema)
    if isinstance(model, NetworkEstimator):
        outputs = _of_network(writer, model, cells)
    else:
        outputs = {
            "label": (
                _nearest_prototype(writer, model, cells),
                TensorProto.INT64,
                [None],
            )
        }
    described = []
    for name, (value, kind, shape) in outputs.items():
        name += "_" * (name in schema.labels)  # a column may have that name
        writer.nodes.append(helper.make_node("Identity", [value], [name]))
        described.append(helper.make_tensor_value_info(name, kind, shape))
    return helper.make_model(
        helper.make_graph(
            writer.nodes, type(model).__name__, inputs, described, writer.constants
        ),
        producer_name="skmodular",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
    )


def _of_network(writer: Writer, model: Any, cells: str) -> Outputs:
    graph, schema = model.network_.to_graph(), model.encoder_.schema
    output = convert_graph(writer, graph, cells, schema.read(schema.example()))
    if is_regressor(model):
        shape = np.shape(model.predict(schema.example()))[1:]
        return {
            "prediction": (
                writer.Reshape(output, [-1, *shape]),
                TensorProto.DOUBLE,
                [None, *shape],
            )
        }
    if not is_classifier(model):
        best = writer.ArgMax if "memberships" in graph.roles else writer.ArgMin
        label = best(writer.columns(output, model.output_columns_), axis=1, keepdims=0)
        return {"label": (label, TensorProto.INT64, [None])}
    classes = np.array(model.classes_.tolist())
    classes = (
        classes if classes.dtype.kind in "bif" else classes.astype(str).astype(object)
    )
    label = writer.Gather(classes, writer.ArgMax(output, axis=1, keepdims=0))
    return {
        "label": (label, helper.np_dtype_to_tensor_dtype(classes.dtype), [None]),
        "probabilities": (output, TensorProto.DOUBLE, [None, len(classes)]),
    }


def _nearest_prototype(writer: Writer, model: Any, cells: str) -> str:
    x, centers = encode(writer, model.encoder_, cells), model.encoded_centers_
    if isinstance(model, MaxEntropyClusterer):
        return nearest_center(writer, x, centers, model.prices_)
    x = writer.Mul(x, model.column_factors_)
    if model.metric == "euclidean":
        return nearest_center(writer, x, centers)
    x, is_present = without_gaps(writer, x)
    if model.metric == "manhattan":
        offsets = writer.Abs(writer.Sub(writer.Unsqueeze(x, [1]), centers))
        distances = writer.Flatten(
            writer.MatMul(offsets, writer.Unsqueeze(is_present, [2]))
        )
        return writer.ArgMin(distances, axis=1, keepdims=0)
    products, lengths = (
        writer.MatMul(x, centers.T),
        writer.MatMul(is_present, centers.T**2),
    )
    size = writer.Sqrt(lengths)
    if model.metric == "tanimoto":
        size = writer.Sub(
            writer.Add(lengths, writer.row_sums(writer.Mul(x, x))), products
        )
    return writer.ArgMax(
        writer.Div(products, writer.Max(size, 1e-300)), axis=1, keepdims=0
    )
