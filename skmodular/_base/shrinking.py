"""Calibration for a regressor: drawing its predictions towards the mean.

A model that has fitted some noise varies more than new targets follow. The slope of the
validation targets on their predictions shows by how much (Copas, 1983).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._data import discounted_for_groups, first_rows
from .._engine import Graph
from .._utils import Array
from .job import Job
from .learner import ASSESSED_ROWS, predictions

_TINY = 1e-300


def shrinkage(job: Job, validated: Sequence[Graph], node: str) -> Array:
    """A factor of at most 1 for each output. `node` must predict the standardised y."""
    if not (job.splits and job.y_scaling):
        return np.ones(job.rows.y.shape[1])
    parts = [first_rows(split.validation, ASSESSED_ROWS) for split in job.splits]
    rows = predictions(validated, parts, node)
    y = rows.y if job.applied_y_scaling else job.y_scaling.apply(rows.y)
    rows = discounted_for_groups(replace(rows, y=y), rows.X)
    predicted = rows.X - np.average(rows.X, axis=0, weights=rows.weight)
    errors = y - np.average(y, axis=0, weights=rows.weight) - predicted
    variation = rows.weight @ predicted**2 + _TINY
    excess = -(rows.weight @ (predicted * errors)) / variation
    variance = np.average(errors**2, axis=0, weights=rows.weight) / variation
    # Believe an excess as far as it stands out from its own noise.
    belief = excess**2 / (excess**2 + variance + _TINY)
    return 1 - np.clip(belief * excess, 0, 1)


def shrunk(graph: Graph, node: str, factors: Array) -> Graph:
    """Scale the weights of a linear node, whose columns take the outputs in turn."""
    weights = {
        name: array * np.resize(factors, array.shape[-1])
        for name, array in graph.weights[node].items()
    }
    return graph.extended(**{node: weights})
