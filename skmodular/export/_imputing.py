"""Filling gaps from the other columns, in ONNX."""

import numpy as np

from .._data import Imputer
from .._utils import Array
from ._writer import Writer


def imputed(writer: Writer, imputer: Imputer, numbers: str, bounds: Array) -> str:
    """As ``Imputer.fill``. Only the rows that have such a gap are worked on."""
    fillable = writer.columns(numbers, imputer.columns[imputer.explained])
    n_gaps = writer.ReduceSum(writer.number(writer.IsNaN(fillable)), [1], keepdims=0)
    rows = writer.Transpose(writer.NonZero(writer.Greater(n_gaps, 0.0)))

    chosen = writer.GatherND(numbers, rows)

    given = writer.columns(chosen, imputer.columns)
    is_gap = writer.IsNaN(given)
    lower, upper = bounds[:, imputer.columns]
    known = writer.Where(is_gap, imputer.mean, given)
    known = writer.Min(writer.Max(known, lower), upper)
    scores = writer.Div(writer.Sub(known, imputer.mean), imputer.scale)
    factors = _factors(writer, imputer.loadings, is_gap, scores)
    expected = writer.MatMul(factors, imputer.loadings.T * imputer.scale)
    expected = writer.Add(expected, imputer.mean)
    expected = writer.Min(writer.Max(expected, lower), upper)
    filled = writer.Where(writer.And(is_gap, imputer.explained), expected, given)

    width = bounds.shape[1]
    order = np.arange(width)
    order[imputer.columns] = width + np.arange(len(imputer.columns))
    updates = writer.columns(writer.join([chosen, filled]), order)
    return writer.ScatterND(numbers, rows, updates)


def residuals(writer: Writer, imputer: Imputer, numbers: str) -> str:
    """As ``Imputer.residuals``."""
    given = writer.columns(numbers, imputer.columns)
    is_gap = writer.IsNaN(given)
    scores = writer.Div(writer.Sub(given, imputer.mean), imputer.scale)
    scores = writer.Where(is_gap, 0.0, scores)
    factors = _factors(writer, imputer.loadings, is_gap, scores)
    expected = writer.MatMul(factors, imputer.loadings.T)
    return writer.Where(is_gap, 0.0, writer.Sub(scores, expected))


def _factors(writer: Writer, loadings: Array, is_gap: str, scores: str) -> str:
    """Solve each row's equations by Gauss-Jordan elimination, as ONNX has no solver."""
    n_factors = loadings.shape[1]
    identity = np.eye(n_factors)
    is_known = writer.Unsqueeze(writer.number(writer.Not(is_gap)), [1])
    precisions = writer.MatMul(writer.Mul(is_known, loadings.T), loadings)
    right = writer.Unsqueeze(writer.MatMul(scores, loadings), [2])
    system = writer.Concat(writer.Add(precisions, identity), right, axis=2)
    for k in range(n_factors):
        row = writer.Gather(system, [k], axis=1)
        row = writer.Div(row, writer.Gather(row, [k], axis=2))
        column = writer.Gather(system, [k], axis=2)
        cleared = writer.Sub(system, writer.Mul(column, row))
        system = writer.Where(identity[:, [k]] > 0, row, cleared)
    return writer.Gather(system, n_factors, axis=2)
