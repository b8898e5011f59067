"""The layout of a tree of gates, whose scores come level after level."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import mul

import numpy as np

from .._utils import Array


def n_branches(branching: Sequence[int]) -> int:
    return sum(accumulate(branching, mul))


def levels(branching: Sequence[int]) -> Iterator[tuple[int, slice]]:
    """For each level, the children per node and the columns of their scores."""
    start = 0
    for n_children, width in zip(branching, accumulate(branching, mul), strict=True):
        yield n_children, slice(start, start + width)
        start += width


def sibling_sums(values: Array, n_children: int) -> Array:
    """Add up each run of `n_children` columns."""
    sums = values.reshape(-1, n_children) @ np.ones(n_children, values.dtype)
    return sums.reshape(len(values), -1)
