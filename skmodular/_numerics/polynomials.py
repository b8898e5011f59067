"""The terms of a polynomial."""

from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from .._utils import Array


@lru_cache(maxsize=8)
def polynomial_factors(width: int, degree: int) -> Array:
    """The inputs that each term multiplies, down a column. `width` stands for 1."""
    terms = [
        term + (width,) * (degree - order)
        for order in range(degree + 1)
        for term in combinations_with_replacement(range(width), order)
    ]
    return np.array(terms).T
