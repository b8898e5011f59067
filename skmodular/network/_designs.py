"""What the modular regressor, classifier and clusterer train."""

from dataclasses import dataclass

from .._base import Job
from .._data import Monotone
from .._engine import Cost, Module
from ..modules import (
    CrossEntropy,
    Distance,
    LocalDistance,
    Network,
    QuantizationError,
    SoftLVQError,
    SquaredError,
)
from ._building import Design
from ._default import default_network, tuned_descent
from ._outputs import add_prediction, add_probabilities, check_clusters


@dataclass(frozen=True)
class Parts:
    """The parts that the user gave. None stands for the default."""

    network: Network | None
    cost: Cost | None
    transform_node: str | None


def supervised_design(
    job: Job, parts: Parts, monotone: Monotone | None = None
) -> Design:
    has_classes = job.rows.has_classes
    is_tuned = job.splits and not parts.network
    return Design(
        network=parts.network or default_network(job, monotone),
        cost=parts.cost,
        default_cost=_cost_of_classes if has_classes else lambda _: SquaredError(),
        add_output=add_probabilities if has_classes else add_prediction,
        n_outputs=job.rows.y.shape[1],
        transform_node=parts.transform_node,
        tune=tuned_descent if is_tuned else None,
    )


def _cost_of_classes(output: Module) -> Cost:
    is_distance = isinstance(output, Distance | LocalDistance)
    return SoftLVQError() if is_distance else CrossEntropy()


def clustering_design(job: Job, parts: Parts, n_clusters: int) -> Design:
    return Design(
        network=parts.network or Network([("distances", Distance())]),
        cost=parts.cost,
        default_cost=lambda _: QuantizationError(),
        add_output=check_clusters,
        n_outputs=n_clusters,
        transform_node=parts.transform_node,
    )
