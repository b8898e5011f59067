"""Turning a network's own output into predictions, probabilities or clusters."""

from dataclasses import replace

import numpy as np

from .._base import PREDICTION
from .._data import Scaling
from .._engine import TARGET, Graph
from .._numerics import are_probabilities
from ..modules import (
    Builder,
    Linear,
    Log,
    Minimum,
    QuantizationError,
    Rescale,
    SoftLVQError,
    Softmax,
)

# A pretrained network is given the target's scale if its mean squared error is more
# than this many variances of the target, on more than this many rows.
_MISFIT_ERROR = 2
_MISFIT_ROWS = 10


def add_prediction(builder: Builder, node: str) -> str:
    _require_width(builder, node, "target")
    if builder.scales[node] == "target":
        _rescale_if_misfit(builder, node)
        return node
    assert builder.y_scaling
    return builder.append(PREDICTION, Rescale(), node, builder.y_scaling._asdict())


def add_probabilities(builder: Builder, node: str) -> str:
    """Scores of unknown scale get a layer that `calibrate_scores` fits afterwards."""
    n_classes = builder.values[TARGET].shape[1]
    reads = builder.reading(node)
    costs = builder.graph.costs
    is_soft = any(isinstance(step.module, SoftLVQError) for step in costs)
    if reads == "distances" and is_soft:
        node = _log_class_shares(builder, node, n_classes)
        reads = "values"
    elif reads == "distances":
        node = builder.append("class distances", Minimum(n_classes), node)
    _require_width(builder, node, "class")
    if _has_known_scale(builder, node, reads):
        return builder.as_probabilities(node)
    sign = -1.0 if reads == "distances" else 1.0
    weights = {"coef": sign * np.eye(n_classes), "intercept": np.zeros(n_classes)}
    node = builder.append("calibration", Linear(n_classes), node, weights, frozen=True)
    builder.graph = builder.graph.with_roles(calibration=node)
    return builder.append("probabilities", Softmax(), node)


def _has_known_scale(builder: Builder, node: str, reads: str) -> bool:
    """Whether the node gives probabilities, or is trained as their logits."""
    if are_probabilities(builder.values[node]):
        return reads != "distances"
    is_bounded = builder.graph.origin(node).module._bounds is not None
    return reads == "probabilities" and not is_bounded


def _log_class_shares(builder: Builder, distances: str, n_classes: int) -> str:
    """Soft LVQ's own probabilities. See `with_sharpness` too."""
    per_class = builder.values[distances].shape[1] // n_classes
    node = builder.append("prototype shares", Softmax(-1.0), distances)
    builder.graph = builder.graph.with_roles(shares=node)
    sums = {"coef": np.eye(n_classes).repeat(per_class, axis=0)}
    node = builder.append(
        "class shares", Linear(n_classes, intercept=False), node, sums, frozen=True
    )
    return builder.append("log class shares", Log(), node)


def check_clusters(builder: Builder, node: str) -> str:
    graph = builder.graph
    before = graph.trainable_owners(graph.upstream(graph.origin(node).inputs))
    costs = [step.module for step in graph.costs]
    if before and all(isinstance(cost, QuantizationError) for cost in costs):
        raise ValueError(
            f"Node {before[0]!r} could bring the quantisation error to zero by sending "
            "every row to one place. Freeze it, or add a cost that needs the rows kept "
            "apart, such as a reconstruction of 'X'."
        )
    if are_probabilities(builder.values[node]):
        builder.graph = graph.with_roles(memberships=node)
    return node


def _require_width(builder: Builder, node: str, each: str) -> None:
    found = builder.values[node].shape[1]
    width = builder.values[TARGET].shape[1]
    if found != width:
        raise ValueError(
            f"The output, node {builder.graph[node]}, has {found} columns, but needs "
            f"{width}: one for each {each}. Linear() takes that width by itself."
        )


def _rescale_if_misfit(builder: Builder, output: str) -> None:
    """Give the target's scale to a trainable network that was fitted in another."""
    graph = builder.graph
    last = graph.origin(output)
    if not isinstance(last.module, Rescale):
        return
    y = builder.values[TARGET]
    if len(y) <= _MISFIT_ROWS or not graph.trainable_owners(graph.upstream([output])):
        return
    scaling = Scaling.of(y, np.ones(len(y)))
    errors = (builder.values[output] - y) / scaling.divisor
    if np.mean(errors**2) > _MISFIT_ERROR:
        builder.graph = graph.extended(**{last.owner: scaling._asdict()})


def with_sharpness(graph: Graph) -> Graph:
    """The graph, with the prototypes' shares as sharp as soft LVQ's cost has them."""
    if "shares" not in graph.roles:
        return graph
    sharpness = next(
        step.module._sharpness(graph.weights.get(step.owner, {}))
        for step in graph.costs
        if isinstance(step.module, SoftLVQError)
    )
    shares = graph.roles["shares"]
    steps = [
        step._replace(module=Softmax(-sharpness)) if step.name == shares else step
        for step in graph.steps
    ]
    return replace(graph, steps=steps)
