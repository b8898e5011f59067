"""Wider intervals for the rows that a model knows less about."""

import numpy as np

from .._data import UNSEEN, positions
from .._engine import Module, Weights
from .._utils import Array


class Widening(Module):
    """The scale of each row's error, corrected for its levels, its gaps and its date.

    The inputs are a table's cells and a scale. Some columns multiply the scale by a
    factor for each level. A gap, an unseen level and a date after the last one each add
    to its square. Last come factors for the gaps that training had, and one for all
    rows. Estimators fit this module to their errors.

    Parameters
    ----------
    categories : list of int, default=()
        The columns whose cells are the codes of levels.
    factor_columns : list of int, default=()
        Those of them whose levels have factors.
    date_columns : list of int, default=()
        The columns that say how far ahead a prediction is.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Widening
    >>> weights = Widening.neutral_weights(1, 1) | {"gaps": np.array([[16.0]])}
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
        date_columns: tuple[int, ...] = (),
    ) -> None:
        self.categories = categories
        self.factor_columns = factor_columns
        self.date_columns = date_columns

    @staticmethod
    def neutral_weights(n_columns: int, n_outputs: int) -> Weights:
        """Return the weights under which ``Widening()`` changes nothing."""
        return {
            "gaps": np.zeros((n_columns, n_outputs)),
            "unseen": np.zeros((0, n_outputs)),
            "gap logs": np.zeros((n_columns, n_outputs)),
            "factor": np.ones(n_outputs),
        }

    def forward(self, weights: Weights, cells: Array, scale: Array) -> Array:
        for j in self.factor_columns:
            scale = scale * weights[f"factors {j}"][positions(cells[:, j])]
        widened = np.sqrt(scale**2 + self.variances(weights, cells))
        gap_factors = np.exp(np.isnan(cells) @ weights["gap logs"])
        return widened * gap_factors * weights["factor"]

    def variances(self, weights: Weights, cells: Array) -> Array:
        """Return what is added to the square of each row's scale."""
        is_unseen = cells[:, list(self.categories)] == UNSEEN
        variances = np.isnan(cells) @ weights["gaps"] + is_unseen @ weights["unseen"]
        if self.date_columns:
            ahead = cells[:, list(self.date_columns)] - weights["last"]
            leads = np.where(ahead > 0, np.maximum(ahead / weights["lead"], 1), 0)
            variances += leads @ weights["future"]
        return variances
