"""The network and the cost that an LVQ classifier's parameters describe."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base import Job, Result, starting_centers
from .._data import Rows
from .._engine import Cost, Graph, Module, Step, Weights
from .._utils import counts_in, require_at_most
from ..modules import (
    Columns,
    CrossEntropy,
    Distance,
    GLVQError,
    Linear,
    LocalDistance,
    LVQ1Error,
    Network,
    ReLU,
    SoftLVQError,
    Softmax,
    Standardize,
    Tanh,
)
from ._building import Design
from ._calibration import calibrate_scores
from ._outputs import add_probabilities

COSTS: dict[str, type[Cost]] = {
    "lvq1": LVQ1Error,
    "glvq": GLVQError,
    "soft": SoftLVQError,
}
DISTANCES = "distances"
_EMBEDDING = "embedding"
# A learned sharpness would let hidden layers shrink, and escape their decay.
_SHARPNESS_BEHIND_LAYERS = 0.3
# By default a class of n rows gets sqrt(n) / 4 prototypes, up to these numbers.
_ROOT_ROWS_PER_PROTOTYPE = 4
_MAX_DEFAULT_PROTOTYPES = 8
_MAX_DEFAULT_LOCAL_PROTOTYPES = 2
# The limit on what the user may ask for.
_MAX_PROTOTYPES = 1000
# Keeps the reciprocal of a relevance finite.
_LEAST_RELEVANCE = 1e-150

# An entry of `Network.nodes`.
_Node = tuple[str, Module] | tuple[str, Module, str]


@dataclass(frozen=True)
class LVQSettings:
    prototypes_per_class: Any
    cost: str
    metric: str
    init: Any
    hidden_layer_sizes: Any


def lvq_design(job: Job, settings: LVQSettings) -> Design:
    n_classes = job.rows.y.shape[1]
    sizes = counts_in(settings.hidden_layer_sizes, "hidden_layer_sizes")
    counts = _prototype_counts(job.rows, settings)
    is_even = len(set(counts)) == 1
    distances = _distance_module(counts[0] if is_even else list(counts), settings)
    cost = _cost(settings.cost, sizes)
    if sizes and isinstance(cost, LVQ1Error):
        nodes = _lvq1_layers(sizes, distances, n_classes)
    else:
        nodes = [*_hidden_layers(sizes, ReLU), (DISTANCES, distances)]
    if not is_even:
        nodes.append(("repeated distances", _evened_out(counts)))
    weights = _starting_weights(job, settings, sum(counts), has_layers=bool(sizes))
    return Design(
        network=Network(nodes, weights=weights),
        cost=cost,
        default_cost=lambda _: cost,
        add_output=add_probabilities,
        n_outputs=n_classes,
    )


def _cost(name: str, hidden_sizes: tuple[int, ...]) -> Cost:
    if hidden_sizes and name == "lvq1":
        return LVQ1Error(weight=1 / hidden_sizes[-1])
    if hidden_sizes and name == "soft":
        return SoftLVQError(sharpness=_SHARPNESS_BEHIND_LAYERS)
    return COSTS[name]()


def _lvq1_layers(
    sizes: tuple[int, ...], distances: Module, n_classes: int
) -> list[_Node]:
    """Hidden layers for LVQ1, with a softmax read-out that keeps the classes apart.

    Their units are bounded, because others could lower the cost without limit.
    """
    return [
        *_hidden_layers(sizes, Tanh),
        ("scores", Linear(n_classes)),
        ("shares of scores", Softmax()),
        ("separation", CrossEntropy()),
        (DISTANCES, distances, f"activation {len(sizes)}"),
    ]


def _evened_out(counts: tuple[int, ...]) -> Columns:
    """Repeat distances, since the costs read the same number for each class."""
    by_class = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])
    repeated = [np.resize(prototypes, max(counts)) for prototypes in by_class]
    return Columns(np.concatenate(repeated).tolist())


def _hidden_layers(sizes: tuple[int, ...], activation: type[Module]) -> list[_Node]:
    nodes: list[_Node] = []
    for i, size in enumerate(sizes, start=1):
        nodes += [(f"hidden {i}", Linear(size)), (f"activation {i}", activation())]
    return nodes


def _distance_module(per_class: int | list[int], settings: LVQSettings) -> Module:
    if settings.metric == "local":
        return LocalDistance(per_class)
    return Distance(per_class, per_class=True, metric=settings.metric)


def _prototype_counts(rows: Rows, settings: LVQSettings) -> tuple[int, ...]:
    n_classes = rows.y.shape[1]
    given = settings.prototypes_per_class
    if given is None:
        given = _default_prototype_count(rows, settings)
    counts = counts_in(given, "prototypes_per_class")
    if np.isscalar(given):
        counts *= n_classes
    if len(counts) != n_classes:
        raise ValueError(
            f"prototypes_per_class has {len(counts)} numbers, but y has {n_classes} "
            "classes."
        )
    require_at_most(max(counts), _MAX_PROTOTYPES, "prototypes_per_class")
    return counts


def _default_prototype_count(rows: Rows, settings: LVQSettings) -> int:
    n_classes = rows.y.shape[1]
    if settings.init is not None:
        return max(len(settings.init) // n_classes, 1)
    is_local = settings.metric == "local"
    most = _MAX_DEFAULT_LOCAL_PROTOTYPES if is_local else _MAX_DEFAULT_PROTOTYPES
    count = np.sqrt(rows.n_observations / n_classes) / _ROOT_ROWS_PER_PROTOTYPE
    return int(np.clip(count, 1, most))


def _starting_weights(
    job: Job, settings: LVQSettings, n_prototypes: int, has_layers: bool
) -> dict[str, Weights] | None:
    prototypes = starting_centers(settings.init, job.encoder, n_prototypes)
    if prototypes is None:
        return None
    if has_layers:
        raise ValueError(
            "Behind hidden layers, prototypes are not in your columns. Leave init at "
            "None."
        )
    if settings.metric == "local":
        return {DISTANCES: LocalDistance.around(prototypes)}
    weights = {"prototypes": prototypes}
    if settings.metric == "relevance":
        weights["metric"] = np.ones(prototypes.shape[1])
    elif settings.metric == "matrix":
        weights["metric"] = np.eye(prototypes.shape[1])
    return {DISTANCES: weights}


def assess_lvq(job: Job, result: Result, has_class_weight: bool) -> Result:
    graph = calibrate_scores(job, result, has_class_weight)
    graph = graph.with_roles(features=graph[DISTANCES].inputs[0])
    return replace(result, graph=_with_embedding(graph))


def _with_embedding(graph: Graph) -> Graph:
    """Give the metric, as it now stands, a node for `transform` to read."""
    metric = Distance.metric_of(graph.weights[DISTANCES])
    if metric is None:
        return graph
    module: Module
    if metric.ndim == 1:
        scale = 1 / np.maximum(np.abs(metric), _LEAST_RELEVANCE)
        module = Standardize()
        weights = {"mean": np.zeros_like(scale), "scale": scale}
    else:
        module = Linear(len(metric), intercept=False)
        weights = {"coef": metric}
    inputs = graph[DISTANCES].inputs
    embedding = Step(_EMBEDDING, module, inputs, owner=_EMBEDDING, frozen=True)
    others = [step for step in graph.steps if step.name != _EMBEDDING]
    graph = replace(graph, steps=others).extended(embedding, **{_EMBEDDING: weights})
    return graph.with_roles(features=_EMBEDDING)
