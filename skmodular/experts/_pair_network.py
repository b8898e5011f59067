"""Joining two-class modules under one output layer."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from .._base import ENCODED_INPUT, Job, RawJob, Result, finish_readout, sampled
from .._data import Rows, Schema, encode_rows, map_blocks
from .._engine import FEATURES, INPUT, READOUT, Graph, plain_step
from .._numerics import fit_softmax, slopes_only, with_ones
from .._utils import Array
from ..modules import Concatenate, CrossEntropy, Encode, Linear, Log, Sigmoid, Softmax
from ._gate import MIN_PENALTY
from ._pairs import NEWTON_TOL, fit_logistic, logistic_modules, supplied_modules

# The output layer solves a system with a row and a column for every pair.
_MAX_CLASSES = 100
# The output layer's penalties, as multiples of alpha.
_MODULE_PENALTY = 0.1
_INPUT_PENALTY = 0.3  # for each input column
# The book's output units are solved closely, since no later layer corrects them.
_UNIT_TOL = 1e-6
# Rows count as wide enough to make this many cells in all, so that there are blocks to
# share out. The user's modules may be slow to predict.
_LEAST_CELLS = 2**20


@dataclass(frozen=True)
class PairSettings:
    estimator: BaseEstimator | None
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
    pairs = _missing_pairs(len(classes), known)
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


def _missing_pairs(n_classes: int, known: list[list[int]]) -> list[list[int]]:
    done = set(map(tuple, known))
    return [[i, j] for j in range(n_classes) for i in range(j) if (i, j) not in done]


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
    if not is_growing:
        return
    missing = classes[rows.class_mass == 0].tolist()
    if missing:
        raise ValueError(
            f"y has no row of the old classes {missing}, which the new modules must be "
            "trained against. Give every class some weight."
        )


def _modules(
    job: Job,
    pairs: list[list[int]],
    source: str,
    estimator: BaseEstimator | None,
    alpha: float,
) -> Graph:
    rows = encode_rows(job.encoder, job.rows)
    if estimator is None:
        return logistic_modules(replace(job, rows=rows), pairs, source, alpha)
    if not is_classifier(estimator):
        raise ValueError(f"estimator must be a classifier. Got {estimator!r}.")
    weight = rows.weight * max(job.source.weight.sum() / rows.weight.sum(), 1)
    job = replace(job, rows=replace(rows, weight=weight))
    return supplied_modules(job, pairs, source, estimator)


def _design(job: Job, graph: Graph, n_pairs: int) -> tuple[Job, Array]:
    """The job on a sample of the rows, and the output layer's inputs on them."""
    job = sampled(job, (n_pairs + job.encoder.width) // 2)

    def of_block(X: Array) -> Array:
        return with_ones(graph.evaluate(graph.output, X).astype(np.float32))

    width = max(graph.width, _LEAST_CELLS // len(job.rows))
    return job, map_blocks(of_block, job.rows.X, width=width)


def _with_sigmoid_layer(
    job: Job, graph: Graph, pairs: list[list[int]], alpha: float
) -> Graph:
    """Add the book's output units, each trained alone against the other classes."""
    job, design = _design(job, graph, len(pairs))
    inputs = design[:, :-1].astype(np.float64)

    def fit_unit(is_class: Array) -> Array:
        y = np.column_stack([1 - is_class, is_class])
        rows = Rows(inputs, y, job.rows.weight, has_classes=True)
        return fit_logistic(rows, _MODULE_PENALTY * alpha, _UNIT_TOL)

    coef = np.column_stack([fit_unit(is_class) for is_class in job.rows.y[:].T])
    weights = Linear.weights_from(coef)
    layer = graph.with_output("readout", Linear(coef.shape[1]), weights)
    layer = layer.with_output("output units", Sigmoid(), {})
    layer = layer.with_output("logs", Log(), {})
    return layer.with_output("probabilities", Softmax(), {})


def _with_softmax_layer(
    job: Job, graph: Graph, pairs: list[list[int]], alpha: float
) -> Graph:
    """Add a softmax regression on the graph's output, whose prior is voting."""
    job, design = _design(job, graph, len(pairs))
    rows = job.rows
    n_pairs = len(pairs)
    n_classes = rows.y.shape[1]
    design[:, :n_pairs] -= 0.5
    voting = np.zeros((design.shape[1], n_classes))
    voting[np.arange(n_pairs)[:, None], pairs] = -1, 1
    penalty = slopes_only(_MODULE_PENALTY * alpha, len(voting)) + MIN_PENALTY
    penalty[n_pairs:-1] = _INPUT_PENALTY * alpha * job.encoder.width
    counts = rows.y * rows.weight[:, None]
    coef, _ = fit_softmax(
        design,
        counts,
        penalty,
        voting,
        n_steps=4,
        n_inner=5,
        tol=NEWTON_TOL,
        center=voting,
    )
    coef[-1] -= 0.5 * coef[:n_pairs].sum(axis=0)
    layer = graph.with_output("readout", Linear(n_classes), Linear.weights_from(coef))
    layer = layer.with_output("probabilities", Softmax(), {})
    penalty[:n_pairs] = 0  # their prior is not at zero, and large tables outweigh it
    return finish_readout(job, layer, CrossEntropy(), penalty[:-1])
