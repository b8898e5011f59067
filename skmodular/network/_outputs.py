"""Turning a network's own output into predictions, probabilities or clusters."""

from dataclasses import replace
from typing import Any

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


def add_prediction(builder: Builder, node: str) -> str:
    _require_width(builder, node, "target")
    if builder.scales[node] == "target":
        _retarget(builder, node)
        return node
    y_scaling: Any = builder.y_scaling
    return builder.append(PREDICTION, Rescale(), node, y_scaling._asdict())


def add_probabilities(builder: Builder, node: str) -> str:
    """Scores of unknown scale get a layer that `calibrate_scores` fits afterwards."""
    n_classes, reads = builder.values[TARGET].shape[1], builder.reading(node)
    is_soft = any(isinstance(s.module, SoftLVQError) for s in builder.graph.costs)
    if reads == "distances" and is_soft:
        node, reads = _log_class_shares(builder, node, n_classes), "values"
    elif reads == "distances":
        node = builder.append("class distances", Minimum(n_classes), node)
    _require_width(builder, node, "class")
    is_bounded = builder.graph.origin(node).module._bounds is not None
    if are_probabilities(builder.values[node]):
        has_scale = reads != "distances"
    else:
        has_scale = reads == "probabilities" and not is_bounded
    if has_scale:
        return builder.as_probabilities(node)
    sign = -1.0 if reads == "distances" else 1.0
    weights = {"coef": sign * np.eye(n_classes), "intercept": np.zeros(n_classes)}
    node = builder.append("calibration", Linear(n_classes), node, weights, frozen=True)
    builder.graph = builder.graph.with_roles(calibration=node)
    return builder.append("probabilities", Softmax(), node)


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
    if before and all(isinstance(s.module, QuantizationError) for s in graph.costs):
        raise ValueError(
            f"Node {before[0]!r} could bring the quantisation error to zero by sending "
            "every row to one place. Freeze it, or add a cost that needs the rows kept "
            "apart, such as a reconstruction of 'X'."
        )
    if are_probabilities(builder.values[node]):
        builder.graph = graph.with_roles(memberships=node)
    return node


def _require_width(builder: Builder, node: str, each: str) -> None:
    found, width = builder.values[node].shape[1], builder.values[TARGET].shape[1]
    if found != width:
        raise ValueError(
            f"The output, node {builder.graph[node]}, has {found} columns, but needs "
            f"{width}: one for each {each}. Linear() takes that width by itself."
        )


def _retarget(builder: Builder, output: str) -> None:
    """Give the target's scale to a trainable network that fails in its own."""
    graph, y, step = builder.graph, builder.values[TARGET], builder.graph.origin(output)
    if isinstance(step.module, Rescale) and graph.trainable_owners(
        graph.upstream([output])
    ):
        scaling = Scaling.of(y, np.ones(len(y)))
        if (
            len(y) > 10
            and np.mean(((builder.values[output] - y) / scaling.divisor) ** 2) > 2
        ):
            builder.graph = graph.extended(**{step.owner: scaling._asdict()})


def with_sharpness(graph: Graph) -> Graph:
    """The graph, with the prototypes' shares as sharp as soft LVQ's cost has them."""
    if "shares" not in graph.roles:
        return graph
    cost: Any = next(s for s in graph.costs if isinstance(s.module, SoftLVQError))
    module = Softmax(-cost.module._sharpness(graph.weights.get(cost.owner, {})))
    steps = [
        s._replace(module=module) if s.name == graph.roles["shares"] else s
        for s in graph.steps
    ]
    return replace(graph, steps=steps)
