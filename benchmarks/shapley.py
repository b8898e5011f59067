"""Exact Shapley values, from every subset of the columns."""

from itertools import product
from math import comb
from typing import Any

import numpy as np


def exact_shapley_values(predict: Any, row: np.ndarray, background: np.ndarray) -> Any:
    n_columns = len(row)
    values = np.zeros(n_columns)
    for is_known in map(np.array, product([False, True], repeat=n_columns)):
        worth = predict(np.where(is_known, row, background)).mean()
        size = is_known.sum()
        if size:
            values[is_known] += worth / (size * comb(n_columns, size))
        if size < n_columns:
            values[~is_known] -= worth / ((n_columns - size) * comb(n_columns, size))
    return values
