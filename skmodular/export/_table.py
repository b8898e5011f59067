"""The user's table in ONNX: its inputs, its cells, and its encoding."""

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from .._data import GAP, ORDERED, UNSEEN, Encoder, Schema, type_of_levels
from .._utils import Array
from ._calendar import calendar_inputs
from ._imputing import imputed
from ._text import codes_of_text, parsed_numbers
from ._writer import Writer


def read_table(writer: Writer, schema: Schema) -> tuple[list[ValueInfoProto], str]:
    """The graph's inputs, and the cells that they give under ``without_orders``."""
    positions = range(schema.n_columns)
    is_text = [_holds_text(schema, j) for j in positions]
    if schema.names:
        # Only an empty name has to change, so it comes last.
        renamed = {
            name: writer.public_name(name) for name in sorted(schema.names)[::-1]
        }
        columns = [renamed[name] for name in schema.names]
        inputs = [_input(columns[j], is_text[j], width=1) for j in positions]
    else:
        # One input has one type, so any text makes all columns text.
        inputs = [_input("X", any(is_text), width=schema.n_columns)]
        if not schema.levels:
            return inputs, "X"
        is_text = [any(is_text)] * schema.n_columns
        columns = [writer.columns("X", [j]) for j in positions]
    cells = [_as_floats(writer, schema, j, columns[j], is_text[j]) for j in positions]
    return inputs, writer.join(cells)


def with_orders(writer: Writer, schema: Schema, cells: str) -> str:
    """The cells, in which an unseen level of an ordered category is missing."""
    is_ordered = np.equal(schema.kinds, ORDERED)
    if not is_ordered.any():
        return cells
    is_unseen = writer.And(writer.Equal(cells, float(UNSEEN)), is_ordered)
    return writer.Where(is_unseen, np.nan, cells)


def level_places(writer: Writer, cells: str, j: int) -> str:
    """As ``positions``, of one column."""
    column = writer.Gather(cells, j, axis=1)
    return writer.integer(writer.Where(writer.IsNaN(column), float(GAP), column))


def encode(writer: Writer, encoder: Encoder, cells: str) -> str:
    """As ``Encoder.encode``."""
    if encoder.plausible:
        cells = _without_typos(writer, encoder, cells)
    parts = []
    if len(encoder.numeric_columns):
        parts.append(_encoded_numbers(writer, encoder, cells))
    others = _indicators_and_categories(writer, encoder, cells)
    others += [_calendar_of(writer, encoder, cells, j) for j in encoder.calendars]
    if others:
        after_numbers = slice(len(encoder.numeric_columns), None)
        parts.append(_standardized(writer, encoder, writer.join(others), after_numbers))
    if encoder.fill is not None:
        return writer.join(parts)
    # A row in which every value is missing is encoded as zeros.
    is_present = writer.number(writer.Not(writer.IsNaN(cells)))
    has_value = writer.Greater(writer.ReduceMax(is_present, [1]), 0.0)
    return writer.Where(has_value, writer.join(parts), 0.0)


def interpolate(writer: Writer, x: str, knots: Array, values: Array) -> str:
    """Take each column along its piecewise linear curve, flat at both ends."""
    widths = np.diff(knots)
    rises = np.diff(values)
    # Each piece adds its rise, times the share of its width that lies below x.
    offsets = writer.Sub(writer.Unsqueeze(x, [2]), knots[:, :-1])
    shares = writer.Div(offsets, np.where(widths > 0, widths, np.inf))
    climbs = writer.Mul(writer.Clip(shares, 0.0, 1.0), rises)
    total = writer.ReduceSum(climbs, [2], keepdims=0)
    return writer.Add(total, values[:, 0])


def _without_typos(writer: Writer, encoder: Encoder, cells: str) -> str:
    ranges = np.outer([-np.inf, np.inf], np.ones(encoder.schema.n_columns))
    ranges[:, list(encoder.plausible)] = np.transpose(list(encoder.plausible.values()))
    lower, upper = ranges
    is_typo = writer.Or(writer.Less(cells, lower), writer.Greater(cells, upper))
    return writer.Where(is_typo, np.nan, cells)


def _encoded_numbers(writer: Writer, encoder: Encoder, cells: str) -> str:
    """The numeric columns: filled, clipped, standardised and transformed."""
    numbers = slice(len(encoder.numeric_columns))
    x = writer.columns(cells, encoder.numeric_columns)
    if encoder.imputer:
        x = imputed(writer, encoder.imputer, x, encoder.bounds)
    is_missing = writer.IsNaN(x)
    fill = encoder.mean[numbers] if encoder.fill is None else encoder.fill
    x = writer.Where(is_missing, fill, x)
    if encoder.clips:
        lower, upper = encoder.bounds
        x = writer.Min(writer.Max(x, lower), upper)
    x = _standardized(writer, encoder, x, numbers)
    x = _along_curves(writer, encoder, x)
    return writer.Where(is_missing, np.nan, x) if encoder.fill is None else x


def _standardized(writer: Writer, encoder: Encoder, x: str, columns: slice) -> str:
    centered = writer.Sub(x, encoder.mean[columns])
    return writer.Div(centered, encoder.scaling.divisor[columns])


def _along_curves(writer: Writer, encoder: Encoder, x: str) -> str:
    """Replace each numeric column that has a curve by the curve's values."""
    curved = np.flatnonzero(encoder.curve_of >= 0)
    if not len(curved):
        return x
    curves = encoder.curve_of[curved]
    knots = encoder.knots[curves]
    values = encoder.values[curves]
    transformed = interpolate(writer, writer.columns(x, curved), knots, values)
    width = len(encoder.numeric_columns)
    order = np.arange(width)
    order[curved] = width + np.arange(len(curved))
    return writer.columns(writer.join([x, transformed]), order)


def _indicators_and_categories(
    writer: Writer, encoder: Encoder, cells: str
) -> list[str]:
    """The missing-value indicators, and then each category's columns, unscaled."""
    parts = []
    if encoder.gap_columns:
        is_missing = writer.IsNaN(writer.columns(cells, encoder.gap_columns))
        parts.append(writer.number(is_missing))
    for j, category in encoder.categories.items():
        codes = level_places(writer, cells, j)
        if category["table"].size:
            slots = writer.Gather(category["slots"], codes)
            parts.append(writer.Gather(category["table"], slots))
        if category["means"].size:
            parts.append(writer.Gather(category["means"], codes))
    return parts


def _calendar_of(writer: Writer, encoder: Encoder, cells: str, j: int) -> str:
    date = writer.columns(cells, [j])
    is_missing = writer.IsNaN(date)
    known = writer.Where(is_missing, 0.0, date)
    inputs = calendar_inputs(writer, encoder.calendars[j], known)
    neutral = encoder.mean[encoder.calendar_columns(j)]
    return writer.Where(is_missing, np.nan if encoder.fill is None else neutral, inputs)


def _holds_text(schema: Schema, j: int) -> bool:
    if j not in schema.levels:
        return False
    levels = schema.levels[j]
    held = type_of_levels(levels) if levels else schema.ids.get(j)
    return held != "numbers"


def _input(name: str, is_text: bool, width: int) -> ValueInfoProto:
    kind = TensorProto.STRING if is_text else TensorProto.DOUBLE
    return helper.make_tensor_value_info(name, kind, [None, width])


def _as_floats(
    writer: Writer, schema: Schema, j: int, column: str, is_text: bool
) -> str:
    """Column `j` as its numbers, or as the codes of its levels."""
    if j not in schema.levels:
        return parsed_numbers(writer, column) if is_text else column
    if is_text:
        return codes_of_text(writer, schema, j, column)
    return _codes_of_numbers(writer, schema, j, column)


def _codes_of_numbers(writer: Writer, schema: Schema, j: int, column: str) -> str:
    levels = np.array(schema.levels[j], float)
    rounded = levels.astype(np.float32).astype(float)
    if (levels % 1).any() and len(np.unique(rounded)) == len(levels):
        # A fraction is the same level in single precision.
        column = writer.number(writer.Cast(column, to=TensorProto.FLOAT))
        levels = rounded
    is_level = writer.number(writer.Equal(column, levels))
    # Count from 1 and then subtract it, so that a value that is no level gets -1.
    ranks = np.arange(1.0, len(levels) + 1)[:, None]
    codes = writer.Sub(writer.MatMul(is_level, ranks), 1.0)
    return writer.Where(writer.IsNaN(column), np.nan, codes)
