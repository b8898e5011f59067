"""Training a layer of Gaussian units together with its read-out."""

from dataclasses import replace

import numpy as np

from .._data import Rows, first_rows
from .._engine import TARGET, Descent, Graph, Weights, plain_step
from .._numerics import distances_to_own, nearest
from .._utils import Array
from ..modules import CrossEntropy, GaussianBasis, SquaredError

# The rows that measure the radius of the data, and that of its tiles.
_BROAD_SAMPLE = 2000
_TILE_SAMPLE = 5000
# The width of a tile's unit, as a share of the tiles' radius.
_TILE_WIDTH = 0.5


def broad_units(centers: Array, rows: Rows) -> Weights:
    """Units as wide as the data, which give every row a gradient to start from."""
    sample = first_rows(rows, _BROAD_SAMPLE).X
    return _round_units(centers, np.sqrt(np.vdot(sample, sample) / len(sample)))


def tile_units(centers: Array, rows: Rows) -> Weights:
    """Units that are hard tiles with soft edges."""
    sample = first_rows(rows, _TILE_SAMPLE).X
    squares = distances_to_own(sample, centers, nearest(sample, centers))
    return _round_units(centers, _TILE_WIDTH * np.sqrt(squares.mean()))


def _round_units(centers: Array, width: float) -> Weights:
    weights = GaussianBasis.round_units(centers, np.ones(len(centers)))
    weights["log_scales"] += np.log(width or 1)
    return weights


def with_cost(graph: Graph, rows: Rows) -> Graph:
    cost = CrossEntropy() if rows.has_classes else SquaredError(1 / rows.y.shape[1])
    return graph.extended(plain_step("cost", cost, graph.output, TARGET))


def with_fixed_weights(descent: Descent, node: str, *names: str) -> Descent:
    """The descent, with some of a node's weights left where they are."""
    fixed = {(node, name): 0 for name in names}
    return replace(descent, rate_factors={**descent.rate_factors, **fixed})
