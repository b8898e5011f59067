"""More weight for a very rare class, which a member's odds then give back.

A class of a few rows in a large table is in so few batches that a network never learns
it. This is the prior correction of case-control studies (King and Zeng, 2001).
"""

from dataclasses import replace

import numpy as np

from .._base import RawJob, with_calibration
from .._data import weigh_classes
from .._engine import Graph
from .._utils import Array

# A class is raised to this share of the weight or, among many classes, to this part of
# an equal share.
_LEAST_SHARE = 0.005
_PART_OF_EQUAL_SHARE = 0.1


def rare_class_factors(class_mass: Array) -> Array:
    least_share = min(_LEAST_SHARE, _PART_OF_EQUAL_SHARE / len(class_mass))
    least = least_share * class_mass.sum()
    return np.maximum(least / np.where(class_mass > 0, class_mass, least), 1)


def with_class_factors(job: RawJob, factors: Array) -> RawJob:
    splits = [
        split._replace(
            training=weigh_classes(split.training, factors),
            validation=weigh_classes(split.validation, factors),
        )
        for split in job.splits
    ]
    return replace(job, rows=weigh_classes(job.rows, factors), splits=splits)


def without_class_factors(graph: Graph, factors: Array) -> Graph:
    if (factors == 1).all():
        return graph
    return with_calibration(graph, power=1, offsets=-np.log(factors))
