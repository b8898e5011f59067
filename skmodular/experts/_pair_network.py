"""Joining two-class modules under one output layer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from .._base import ENCODED_INPUT, Job, RawJob, Result, finish_readout, sampled
from .._data import Rows, Schema, encode_rows, map_blocks
from .._engine import FEATURES, INPUT, READOUT, Graph, plain_step
from .._numerics import fit_softmax, slopes_only, with_ones
from .._utils import Array
from ..modules import Concatenate, CrossEntropy, Encode, Linear, Log, Sigmoid, Softmax
from ._pairs import fit_logistic, logistic_modules, supplied_modules

# The output layer solves a system with a row and a column for every pair.
_MAX_CLASSES = 100


@dataclass(frozen=True)
class PairSettings:
    estimator: Any
    alpha: float
    output_layer: str


class Pairs(NamedTuple):
    """A fitted network, and the labels of each of its modules' two classes."""

    graph: Graph
    labels: Array


def fit_pairs(job: RawJob, settings: PairSettings, old: Pairs | None = None) -> Result:
    """Train the modules that the `old` network lacks, and a new output layer."""
    classes = job.given.classes
    assert classes is not None
    _check_classes(job.rows, classes, is_growing=old is not None)
    graph, outputs = _old_modules(old, job.encoder.schema)
    known = classes.searchsorted(old.labels).tolist() if old else []
    done = set(map(tuple, known))
    pairs = [
        [i, j] for j in range(len(classes)) for i in range(j) if (i, j) not in done
    ]
    # A column that the old classes never used may tell the new ones apart, so each
    # generation of modules has an encoder of its own.
    encoded = f"{ENCODED_INPUT} {len(outputs) + 1}"
    graph = graph.extended(plain_step(encoded, Encode(job.encoder), INPUT))
    if pairs:
        modules = _modules(job, pairs, encoded, settings.estimator, settings.alpha)
        graph = graph.extended(*modules.steps, **modules.weights)
        outputs.append(modules.output)
    graph = graph.extended(
        plain_step("pairs", Concatenate(), *outputs),
        plain_step("features", Concatenate(), "pairs", encoded),
    )
    roles = {FEATURES: "pairs", READOUT: "readout"}
    graph = replace(graph, output="features", roles=roles)
    is_softmax = settings.output_layer == "softmax"
    add_layer = _with_softmax_layer if is_softmax else _with_sigmoid_layer
    graph = add_layer(job, graph, known + pairs, settings.alpha)
    return Result(graph, {"pairs_": classes[np.array(known + pairs)]})


def _old_modules(old: Pairs | None, schema: Schema) -> tuple[Graph, list[str]]:
    """A graph of the fitted modules, and the output of each generation of them."""
    if old is None:
        return Graph([], INPUT, {}), []
    outputs = list(old.graph[old.graph.roles[FEATURES]].inputs)
    steps = old.graph.upstream(outputs)
    weights = {step.owner: old.graph.weights.get(step.owner, {}) for step in steps}
    graph = Graph(steps, INPUT, weights)
    bound = [step.bound_to(table) for step, table in graph.with_schemas(schema)]
    return replace(graph, steps=bound), outputs


def _check_classes(rows: Rows, classes: Array, is_growing: bool) -> None:
    if len(classes) > _MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes)} classes, and a pairwise network takes at most "
            f"{_MAX_CLASSES}. Use a classifier without a module for each pair."
        )
    if is_growing and (missing := classes[rows.class_mass == 0].tolist()):
        raise ValueError(
            f"y has no row of the old classes {missing}, which the new modules must be "
            "trained against. Give every class some weight."
        )


def _modules(
    job: Job, pairs: list[list[int]], source: str, estimator: Any, alpha: float
) -> Graph:
    rows = encode_rows(job.encoder, job.rows)
    if estimator is None:
        return logistic_modules(replace(job, rows=rows), pairs, source, alpha)
    if not is_classifier(estimator):
        raise ValueError(f"estimator must be a classifier. Got {estimator!r}.")
    weight = rows.weight * max(job.source.total / rows.weight.sum(), 1)
    job = replace(job, rows=replace(rows, weight=weight))
    return supplied_modules(job, pairs, source, estimator)


def _design(job: Job, graph: Graph, n_pairs: int) -> tuple[Job, Array]:
    """The job on a sample of the rows, and the output layer's inputs on them."""
    job = sampled(job, (n_pairs + job.encoder.width) // 2)
    return job, map_blocks(
        lambda X: with_ones(graph.evaluate(graph.output, X).astype(np.float32)),
        job.rows.X,
        # Enough blocks to share out, since the user's modules may be slow to predict.
        width=max(graph.width, 2**20 // len(job.rows)),
    )


def _with_sigmoid_layer(
    job: Job, graph: Graph, pairs: list[list[int]], alpha: float
) -> Graph:
    """Add the book's output units, each trained alone against the other classes."""
    job, design = _design(job, graph, len(pairs))
    inputs, rows = design[:, :-1].astype(np.float64), job.rows
    coef = np.column_stack(
        [
            fit_logistic(
                Rows(inputs, np.c_[1 - own, own], rows.weight, True), 0.1 * alpha
            )
            for own in rows.y[:].T
        ]
    )
    layer = graph.with_output(
        "readout", Linear(coef.shape[1]), Linear.weights_from(coef)
    )
    layer = layer.with_output("output units", Sigmoid(), {})
    return layer.with_output("logs", Log(), {}).with_output(
        "probabilities", Softmax(), {}
    )


def _with_softmax_layer(
    job: Job, graph: Graph, pairs: list[list[int]], alpha: float
) -> Graph:
    """Add a softmax regression on the graph's output, whose prior is voting."""
    job, design = _design(job, graph, len(pairs))
    rows = job.rows
    n_pairs, n_classes = len(pairs), rows.y.shape[1]
    design[:, :n_pairs] -= 0.5
    voting = np.zeros((design.shape[1], n_classes))
    voting[np.arange(n_pairs)[:, None], pairs] = -1, 1
    penalty = slopes_only(0.1 * alpha, len(voting)) + 1e-6
    penalty[n_pairs:-1] = 0.3 * alpha * job.encoder.width
    counts = rows.y * rows.weight[:, None]
    coef, _ = fit_softmax(
        design, counts, penalty, voting, n_steps=4, n_inner=5, tol=1e-3, center=voting
    )
    coef[-1] -= 0.5 * coef[:n_pairs].sum(axis=0)
    layer = graph.with_output("readout", Linear(n_classes), Linear.weights_from(coef))
    layer = layer.with_output("probabilities", Softmax(), {})
    penalty[:n_pairs] = 0  # their prior is not at zero, and large tables outweigh it
    return finish_readout(job, layer, CrossEntropy(), penalty[:-1])
