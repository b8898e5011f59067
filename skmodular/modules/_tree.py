"""The gate of a hierarchical mixture."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import mul

import numpy as np

from .._core.params import Constraints
from .._core.softmax import softmax
from .._core.types import Array
from ._base import Module, Weights


class TreeSoftmax(Module):
    """The probability of each leaf of a tree that has a softmax at every node.

    The input holds a score for each branch, level after level: for ``(2, 3)``, the
    root's two, and then three for each of its children.

    Parameters
    ----------
    branching : tuple of int, default=(2, 2)
        How many children each node has, at each level from the root.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import TreeSoftmax
    >>> TreeSoftmax((2, 2)).forward({}, np.log([[1.0, 1.0, 1.0, 4.0, 1.0, 1.0]]))
    array([[0.1 , 0.4 , 0.25, 0.25]])
    """

    _parameter_constraints: Constraints = {"branching": [tuple, list]}

    def __init__(self, branching: Sequence[int] = (2, 2)) -> None:
        self.branching = branching

    def check(self, weights: Weights, x: Array) -> None:
        if x.shape[1] != n_branches(self.branching):
            raise ValueError(f"its tree needs {n_branches(self.branching)} scores")

    def forward(self, weights: Weights, x: Array) -> Array:
        reach = np.ones((len(x), 1), x.dtype)
        for n_children, columns in levels(self.branching):
            reach = reach.repeat(n_children, axis=1) * _choices(
                x[:, columns], n_children
            )
        # A product of softmaxes may underflow, where each alone cannot.
        return np.maximum(reach, np.finfo(x.dtype).tiny ** 0.5)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        at_scores, below = np.empty_like(x), grad * output
        for n_children, columns in reversed(list(levels(self.branching))):
            above = sibling_sums(below, n_children)
            choices = _choices(x[:, columns], n_children)
            at_scores[:, columns] = below - choices * above.repeat(n_children, axis=1)
            below = above
        return at_scores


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


def _choices(scores: Array, n_children: int) -> Array:
    return softmax(scores.reshape(-1, n_children)).reshape(scores.shape)
