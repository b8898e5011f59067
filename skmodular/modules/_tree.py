"""The gate of a hierarchical mixture."""

from collections.abc import Sequence

import numpy as np

from .._engine import Module, Weights
from .._numerics import levels, n_branches, sibling_sums, softmax
from .._utils import Array, Constraints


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
            choices = _choices(x[:, columns], n_children)
            reach = reach.repeat(n_children, axis=1) * choices
        # A product of softmaxes may underflow, where each alone cannot.
        return np.maximum(reach, np.finfo(x.dtype).tiny ** 0.5)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        at_scores = np.empty_like(x)
        # The gradient at the log probability of each node, from the leaves up.
        below = grad * output

        for n_children, columns in reversed(list(levels(self.branching))):
            above = sibling_sums(below, n_children)
            choices = _choices(x[:, columns], n_children)
            at_scores[:, columns] = below - choices * above.repeat(n_children, axis=1)
            below = above
        return at_scores


def _choices(scores: Array, n_children: int) -> Array:
    return softmax(scores.reshape(-1, n_children)).reshape(scores.shape)
