"""Effects that belong to exact values of a column, or to pairs of values."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from .._data import Schema, require_names
from .._engine import Module, Weights
from .._utils import Array, Constraints

# A value is still itself after a round trip through single precision.
_TOLERANCE = float(np.finfo(np.float32).eps)


class ValueEffects(Module):
    """The sum of effects that are looked up by exact values.

    A price of 9.99 or an age of 65 may act as a code, which no smooth function follows.
    A value that is not listed has no effect, and the output counts as flat. A committee
    fits this module to its errors; gradient training leaves it alone.

    For each column j that is used, the weight ``"values j"`` lists values in increasing
    order. A value's code is its place there, and a gap's comes last. Table t has the
    increasing ``"keys t"``, and a row of ``"effects t"`` for each. A key is one
    column's code, or a pair of codes raveled as by ``numpy.ravel_multi_index``.

    Parameters
    ----------
    tables : list of list of int
        For each table, the one or two columns that it reads.
    schema : skmodular.tables.Schema, default=None
        That of the table whose levels the values stand for.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import ValueEffects
    >>> weights = {
    ...     "values 0": np.array([9.99, 19.99]),
    ...     "keys 0": np.array([0.0, 1.0]),
    ...     "effects 0": np.array([[3.0], [2.0]]),
    ... }
    >>> ValueEffects([[0]]).forward(weights, np.array([[9.99], [10.0]]))
    array([[3.],
           [0.]])
    """

    # For a table whose levels are numbered otherwise, each level's fitted cell.
    fitted_cells: dict[int, Array] = {}
    _is_trainable = False
    _parameter_constraints: Constraints = {"tables": [list], "schema": [Schema, None]}

    def __init__(self, tables: list[list[int]], schema: Schema | None = None) -> None:
        self.tables = tables
        self.schema = schema

    @property
    def columns(self) -> list[int]:
        """The columns that any table reads."""
        return sorted({j for table in self.tables for j in table})

    def forward(self, weights: Weights, x: Array) -> Array:
        values = {j: weights[f"values {j}"] for j in self.columns}
        codes = {j: self.codes_of(self._cells(x, j), values[j]) for j in values}
        total = np.zeros((len(x), weights["effects 0"].shape[1]))
        for t, table in enumerate(self.tables):
            found = self.keys_of([codes[j] for j in table], [values[j] for j in table])
            keys = weights[f"keys {t}"]
            places = keys[:-1].searchsorted(found)
            total += weights[f"effects {t}"][places] * (keys[places] == found)[:, None]
        return total

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return np.zeros_like(x)

    @staticmethod
    def nearest(cells: Array, values: Array) -> Array:
        """Return the place of the listed value that is nearest to each cell."""
        return (values[:-1] / 2 + values[1:] / 2).searchsorted(cells)

    @staticmethod
    def tolerances(values: Array) -> Array:
        """Return how far a cell may be from each value. Whole numbers must be equal."""
        return _TOLERANCE * np.abs(values) * (values != np.floor(values))

    @staticmethod
    def codes_of(cells: Array, values: Array) -> Array:
        """Return each cell's code, or -1 if its value is not listed."""
        places = ValueEffects.nearest(cells, values)
        found = values[places]
        is_listed = np.abs(cells - found) <= ValueEffects.tolerances(found)
        return np.where(np.isnan(cells), len(values), np.where(is_listed, places, -1))

    @staticmethod
    def keys_of(codes: Sequence[Array], values: Sequence[Array]) -> Array:
        """Return each row's key in a table, or -1 if one of its values has no code."""
        if len(codes) == 1:
            return codes[0]
        first, second = codes
        keys = first * (len(values[1]) + 1) + second
        return np.where((first < 0) | (second < 0), -1, keys)

    def _cells(self, x: Array, column: int) -> Array:
        cells = x[:, column]
        if column not in self.fitted_cells:
            return cells
        codes = np.nan_to_num(cells).astype(np.intp)
        return np.where(np.isnan(cells), np.nan, self.fitted_cells[column][codes])

    def _reads_user_scale(self) -> bool:
        return True

    def _bound_to(self, schema: Schema | None, node: str) -> Module:
        fitted = self.schema
        if not (fitted and schema) or schema.n_columns != fitted.n_columns:
            return self
        require_names(fitted.names, schema, node)
        bound = copy(self)
        bound.fitted_cells = {
            # An unseen level is -1, and so reads the last entry.
            j: np.array([*(fitted.code_of(j, level) for level in schema.levels[j]), -1])
            for j in self.columns
            if schema.levels.get(j, fitted.levels.get(j)) != fitted.levels.get(j)
        }
        return bound

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"ValueEffects({self.tables})"
