"""What a fitted model says of its columns: their importance, and its slopes."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.base import is_classifier

from .._data import GAP, Readable, cells_by_place, evenly_spaced, map_blocks
from .._engine import Graph, Module
from .._utils import Array

if TYPE_CHECKING:
    from .network import NetworkEstimator

# Importances take a prediction for each column, so wide tables get fewer rows.
_MOST_ROWS = 512
_FEWEST_ROWS = 16
_TOTAL_CELLS = 2**25
# Keeps a constant output from dividing by zero.
_TINY = 1e-300


def feature_importances(model: "NetworkEstimator") -> Array:
    """Each column's share of the change in the output when it alone is drawn anew.

    The rows are drawn from each column's training distribution, so the model keeps no
    row for this. A fit spends no time on it: it is computed when first asked for.
    """
    model._require_fitted()
    if model._importances is None:
        model._importances = _importances(model)
    return model._importances.copy()


def _importances(model: "NetworkEstimator") -> Array:
    sample = _marginal_sample(model.encoder_.marginals)
    n_rows, width = sample.shape
    rng = np.random.default_rng(seed=0)
    rows = rng.permuted(sample, axis=0)
    others = rng.permuted(sample, axis=0)
    outputs = model._outputs(rows)
    scale = np.hypot.reduce(outputs - outputs.mean(axis=0)) + _TINY
    if is_classifier(model):
        scale = scale.max()
    level_mass = model.domain_.level_mass if model.domain_ else {}

    def outputs_with(column: int, cells: Array) -> Array:
        changed = rows.copy()
        changed[:, column] = cells
        return model._outputs(changed)

    def change(column: int) -> float:
        if column not in level_mass:
            changes = outputs_with(column, others[:, column]) - outputs
            return float(np.sum((changes / scale) ** 2))
        levels, weight = _level_sample(level_mass[column], n_rows)
        order = rng.permutation(n_rows)
        changes = outputs_with(column, levels) - outputs_with(column, levels[order])
        return float((weight * weight[order]) @ np.sum((changes / scale) ** 2, axis=1))

    changes = np.array([change(column) for column in range(width)])
    return changes / changes.sum() if changes.any() else np.full(width, 1 / width)


def _level_sample(mass: Array, n_rows: int) -> tuple[Array, Array]:
    """Cells in which rare levels are commoner, and weights that make up for that."""
    chances = np.cumsum(np.sqrt(mass))
    places = chances.searchsorted((np.arange(n_rows) + 0.5) / n_rows * chances[-1])
    weight = mass[places] / np.bincount(places)[places]
    cells = cells_by_place(np.arange(len(mass[:GAP])))
    return cells[places], weight / weight.mean()


def _marginal_sample(marginals: Array) -> Array:
    """Evenly spaced quantiles of each column."""
    width = marginals.shape[1]
    n_rows = int(np.clip(_TOTAL_CELLS // width**2, _FEWEST_ROWS, _MOST_ROWS))
    sample = evenly_spaced(marginals, n_rows)
    # Where the rows are few, a rare value at either end still gets one.
    sample[[0, -1]] = marginals[[0, -1]]
    return sample


def is_differentiable(model: "NetworkEstimator") -> bool:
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
