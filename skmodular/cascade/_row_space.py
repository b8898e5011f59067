"""Training a wide table in the few directions that its rows span."""

from dataclasses import replace

import numpy as np

from .._data import Rows
from .._utils import Array

# A narrower table is cheap as it is, and a rotation would hide its irrelevant columns.
_MIN_WIDTH = 500


class RowSpace:
    """Maps rows, and weights on (bias, inputs, units), to a basis of the rows."""

    def __init__(self, X: Array) -> None:
        is_wide = X.shape[1] > max(_MIN_WIDTH, len(X))
        self._basis = np.linalg.svd(X, full_matrices=False).Vh if is_wide else None

    def rows(self, rows: Rows) -> Rows:
        return rows if self._basis is None else replace(rows, X=rows.X @ self._basis.T)

    def reduce(self, weights: Array) -> Array:
        return weights if self._basis is None else _map_inputs(self._basis, weights)

    def restore(self, weights: Array) -> Array:
        return weights if self._basis is None else _map_inputs(self._basis.T, weights)


def _map_inputs(matrix: Array, weights: Array) -> Array:
    bias, inputs, units = np.split(weights, [1, 1 + matrix.shape[1]])
    return np.concatenate([bias, matrix @ inputs, units])
