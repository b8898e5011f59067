"""Wider intervals for the rows that a model knows less about."""

import numpy as np

from .._data import GAP, UNSEEN, positions
from .._engine import Module, Weights
from .._utils import Array


class Widening(Module):
    """The scale of each row's error, corrected for its levels, its gaps and its date.

    The inputs are a table's cells and a scale. A gap, an unseen level and a date after
    the last one each add to the scale's square. Some columns then multiply it by a
    factor for each level, or for a gap. Estimators fit this module to their errors.

    Parameters
    ----------
    categories : list of int, default=()
        The columns whose cells are the codes of levels.
    factor_columns : list of int, default=()
        The columns that have factors.
    date_column : int, default=None
        The column that says how far ahead a prediction is.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Widening
    >>> weights = {"gaps": np.array([[16.0]]), "unseen": np.empty((0, 1)), "factor": 1}
    >>> Widening().forward(weights, np.array([[7], [np.nan]]), np.full((2, 1), 3))
    array([[3.],
           [5.]])
    """

    n_inputs = 2
    _is_trainable = False

    def __init__(
        self,
        categories: tuple[int, ...] = (),
        factor_columns: tuple[int, ...] = (),
        date_column: int | None = None,
    ) -> None:
        self.categories = categories
        self.factor_columns = factor_columns
        self.date_column = date_column

    def forward(self, weights: Weights, cells: Array, scale: Array) -> Array:
        widened = np.sqrt(scale**2 + self.variances(weights, cells))
        for j in self.factor_columns:
            widened *= weights[f"factors {j}"][self.places(cells, j)]
        return widened * weights["factor"]

    def variances(self, weights: Weights, cells: Array) -> Array:
        """Return what is added to the square of each row's scale."""
        is_unseen = cells[:, list(self.categories)] == UNSEEN
        variances = np.isnan(cells) @ weights["gaps"] + is_unseen @ weights["unseen"]
        if self.date_column is not None:
            lead = (cells[:, [self.date_column]] - weights["last"]) / weights["lead"]
            variances += np.where(lead > 0, np.maximum(lead, 1), 0) * weights["future"]
        return variances

    def places(self, cells: Array, column: int) -> Array:
        """Return each row's place among a column's factors. All numbers share one."""
        if column in self.categories:
            return positions(cells[:, column])
        return np.where(np.isnan(cells[:, column]), GAP, 0)
