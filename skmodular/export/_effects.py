"""The effects of exact values, in ONNX."""

from functools import reduce

import numpy as np
from onnx import TensorProto

from .._engine import Weights
from ..modules import ValueEffects
from ._writer import Writer


def value_effects(
    writer: Writer, module: ValueEffects, weights: Weights, x: str
) -> str:
    """As ``ValueEffects.forward``."""
    codes = {j: _codes(writer, module, weights, x, j) for j in module.columns}
    effects = []
    for t, (*others, last) in enumerate(module.tables):
        found = codes[last]
        for first in others:
            size = len(weights[f"values {last}"]) + 1
            has_codes = writer.GreaterOrEqual(writer.Min(codes[first], found), 0)
            key = writer.Add(writer.Mul(codes[first], size), found)
            found = writer.Where(has_codes, key, -1)
        keys = weights[f"keys {t}"].astype(np.int64).tolist()
        places = writer.LabelEncoder(
            found,
            domain="ai.onnx.ml",
            keys_int64s=keys,
            values_int64s=list(range(len(keys))),
            default_int64=len(keys),
        )
        table = np.pad(weights[f"effects {t}"], [(0, 1), (0, 0)])
        effects.append(writer.Gather(table, places))
    return reduce(writer.Add, effects)


def _codes(
    writer: Writer, module: ValueEffects, weights: Weights, x: str, column: int
) -> str:
    values = weights[f"values {column}"]
    cells = writer.Gather(x, column, axis=1)
    is_gap = writer.IsNaN(cells)
    cells = writer.Where(is_gap, 0.0, cells)
    if column in module.fitted_cells:
        levels = writer.Cast(cells, to=TensorProto.INT64)
        cells = writer.Gather(module.fitted_cells[column].astype(float), levels)
    distances = writer.Abs(writer.Sub(writer.Unsqueeze(cells, [1]), values))
    places = writer.ArgMin(distances, axis=1, keepdims=0)
    found = writer.Gather(values, places)
    tolerance = writer.Gather(module.tolerances(values), places)
    is_listed = writer.LessOrEqual(writer.Abs(writer.Sub(cells, found)), tolerance)
    return writer.Where(is_gap, len(values), writer.Where(is_listed, places, -1))
