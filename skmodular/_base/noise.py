"""The size of a regressor's errors, as it varies from row to row."""

from .._data import Rows
from .._engine import Graph, plain_step
from .._utils import Array
from ..modules import NoiseScale

NOISE_SCALE = "noise scale"


def with_noise_scale(
    graph: Graph, inputs: str, prediction: str, rows: Rows, predicted: Array
) -> tuple[Graph, Array]:
    """Add a node for the scale of the error, which reads the two nodes that are named.

    `rows` have the values of the first as `X` and the errors as `y`, and `predicted`
    has the values of the second. Also gives the scale on those rows.
    """
    module = NoiseScale()
    weights = module.weights_for(rows.X, predicted, rows.y, rows.weight)
    step = plain_step(NOISE_SCALE, module, inputs, prediction)
    scales = module.forward(weights, rows.X, predicted)
    return graph.extended(step, **{NOISE_SCALE: weights}), scales
