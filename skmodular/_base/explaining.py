"""What a fitted model says of its columns: their importance, and its slopes."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data import Readable, map_blocks
from .._engine import Graph, Module
from .._utils import Array

_MOST_ROWS, _FEWEST_ROWS, _CELLS = 512, 16, 2**25


def feature_importances(model: Any) -> Array:
    """Each column's share of the change in the output when it alone is drawn anew.

    The rows are drawn from each column's training distribution, so the model keeps no
    row for this, and a fit spends no time on it.
    """
    model._require_fitted()
    marginals, rng = model.encoder_.marginals, np.random.default_rng(0)
    width = marginals.shape[1]
    n_rows = int(np.clip(_CELLS // width**2, _FEWEST_ROWS, _MOST_ROWS))
    rows = marginals[np.arange(n_rows) * len(marginals) // n_rows]
    # Where the rows are few, a rare value at either end still gets one.
    rows[-1] = marginals[-1]
    rows, others = (rng.permuted(rows, axis=0) for _ in range(2))
    outputs = model._outputs(rows)
    scale = np.hypot.reduce(outputs - outputs.mean(axis=0)) + 1e-300
    scale = scale.max() if is_classifier(model) else scale

    def change(column: int) -> float:
        changed = rows.copy()
        changed[:, column] = others[:, column]
        return float(np.sum(((model._outputs(changed) - outputs) / scale) ** 2))

    changes = np.array(list(map(change, range(width))))
    return changes / changes.sum() if changes.any() else np.full(width, 1 / width)


def is_differentiable(model: Any) -> bool:
    """Whether the kind of model has slopes at all."""
    if not model._has_slopes:
        raise AttributeError(
            f"The predictions of {type(model).__name__} are steps, with no slope."
        )
    return True


def gradients(graph: Graph, cells: Readable) -> Array:
    """The output's slopes along the cells, of shape (n_rows, n_outputs, n_columns)."""
    for step in graph.upstream([graph.output]):
        if type(step.module).backward is Module.backward:
            raise ValueError(
                f"No gradient passes through node {step}. Use feature_importances_, or "
                "scikit-learn's partial_dependence."
            )

    def of_block(X: Array) -> Array:
        return graph.jacobian(graph.output, X) * ~np.isnan(X)[:, None]

    return map_blocks(of_block, cells, width=graph.width)
