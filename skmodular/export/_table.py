"""The user's table in ONNX: its inputs, its cells, and its encoding."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from .._data import CATEGORY, GAP, UNSEEN, Encoder, Schema
from .._utils import Array
from ._writer import Writer

# How text spells a missing value, once it has been through ``astype(str)``.
_GAPS = ("", "nan", "NaN", "None", "<NA>")


def read_table(writer: Writer, schema: Schema) -> tuple[list[Any], str]:
    """The graph's inputs, and the cells that they give."""
    is_text = [
        any(isinstance(v, str) for v in schema.levels.get(j, []))
        or schema.levels.get(j) == []
        for j in range(schema.n_columns)
    ]
    if schema.names:
        inputs = [
            _input(name, text, 1)
            for name, text in zip(schema.names, is_text, strict=True)
        ]
        columns = schema.names
    else:
        inputs, is_text = (
            [_input("X", any(is_text), schema.n_columns)],
            [any(is_text)] * schema.n_columns,
        )
        if not schema.levels:
            return inputs, "X"
        columns = [writer.columns("X", [j]) for j in range(schema.n_columns)]
    return inputs, writer.join(
        [
            _cells(writer, schema, j, *own)
            for j, own in enumerate(zip(columns, is_text, strict=True))
        ]
    )


def encode(writer: Writer, encoder: Encoder, cells: str) -> str:
    """As ``Encoder.encode``."""
    parts = [_numbers(writer, encoder, cells)] if len(encoder.numeric_columns) else []
    others = []
    if encoder.gap_columns:
        others.append(
            writer.number(writer.IsNaN(writer.columns(cells, encoder.gap_columns)))
        )
    for j, category in encoder.categories.items():
        own = writer.Gather(cells, j, axis=1)
        codes = writer.Cast(
            writer.Where(writer.IsNaN(own), float(GAP), own), to=TensorProto.INT64
        )
        if category["table"].size:
            others.append(
                writer.Gather(
                    category["table"], writer.Gather(category["slots"], codes)
                )
            )
        if category["means"].size:
            others.append(writer.Gather(category["means"], codes))
    if others:
        rest = slice(len(encoder.numeric_columns), None)
        parts.append(
            writer.Div(
                writer.Sub(writer.join(others), encoder.mean[rest]),
                encoder.scaling.divisor[rest],
            )
        )
    if encoder.fill is not None:
        return writer.join(parts)
    has_value = writer.ReduceMax(writer.number(writer.Not(writer.IsNaN(cells))), [1])
    return writer.Where(writer.Greater(has_value, 0.0), writer.join(parts), 0.0)


def interpolate(writer: Writer, x: str, knots: Array, values: Array) -> str:
    """Take each column along its piecewise linear curve, flat at both ends."""
    widths, rises = np.diff(knots), np.diff(values)
    shares = writer.Div(
        writer.Sub(writer.Unsqueeze(x, [2]), knots[:, :-1]),
        np.where(widths > 0, widths, np.inf),
    )
    total = writer.ReduceSum(
        writer.Mul(writer.Clip(shares, 0.0, 1.0), rises), [2], keepdims=0
    )
    return writer.Add(total, values[:, 0])


def _numbers(writer: Writer, encoder: Encoder, cells: str) -> str:
    own, x = (
        slice(len(encoder.numeric_columns)),
        writer.columns(cells, encoder.numeric_columns),
    )
    is_gap = writer.IsNaN(x)
    x = writer.Where(
        is_gap, encoder.mean[own] if encoder.fill is None else encoder.fill, x
    )
    if encoder.clips:
        x = writer.Min(writer.Max(x, encoder.bounds[0]), encoder.bounds[1])
    x = writer.Div(writer.Sub(x, encoder.mean[own]), encoder.scaling.divisor[own])
    if len(curved := np.flatnonzero(encoder.curve_of >= 0)):
        curves, order = encoder.curve_of[curved], np.arange(own.stop)
        order[curved] = own.stop + np.arange(len(curved))
        bent = interpolate(
            writer,
            writer.columns(x, curved),
            encoder.knots[curves],
            encoder.values[curves],
        )
        x = writer.columns(writer.join([x, bent]), order)
    return writer.Where(is_gap, np.nan, x) if encoder.fill is None else x


def _input(name: str, is_text: bool, width: int) -> Any:
    kind = TensorProto.STRING if is_text else TensorProto.DOUBLE
    return helper.make_tensor_value_info(name, kind, [None, width])


def _cells(writer: Writer, schema: Schema, j: int, column: str, is_text: bool) -> str:
    if j not in schema.levels:
        if not is_text:
            return column
        is_gap = writer.IsNaN(
            _look_up(writer, column, dict.fromkeys(_GAPS, np.nan), 0.0)
        )
        return writer.number(writer.Where(is_gap, np.array("nan", object), column))
    levels, unseen = schema.levels[j], UNSEEN if schema.kinds[j] == CATEGORY else np.nan
    if not is_text:
        is_level = writer.number(writer.Equal(column, np.array(levels, float)))
        codes = writer.Sub(
            writer.MatMul(is_level, np.arange(1.0, len(levels) + 1)[:, None]), 1.0
        )
        is_gap = writer.IsNaN(column) if unseen == UNSEEN else writer.Less(codes, 0.0)
        return writer.Where(is_gap, np.nan, codes)
    spellings = {
        case(str(level))
        for level in levels
        for case in (str, str.lower, str.upper, str.title, str.capitalize)
    }
    known = {text: schema.code_of(j, text) for text in sorted(spellings)}
    return _look_up(writer, column, dict.fromkeys(_GAPS, np.nan) | known, unseen)


def _look_up(
    writer: Writer, text: str, numbers: dict[str, float], default: float
) -> str:
    places = writer.LabelEncoder(
        text,
        domain="ai.onnx.ml",
        keys_strings=list(numbers),
        values_int64s=list(range(len(numbers))),
        default_int64=len(numbers),
    )
    return writer.Gather(np.array([*numbers.values(), default], float), places)
