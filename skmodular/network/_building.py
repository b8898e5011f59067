"""From a network as the user wrote it to a graph that can be trained."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from .._base import Job, RawJob
from .._data import Rows, Scaling, first_rows
from .._engine import TARGET, Cost, Descent, Graph, Module, plain_step
from ..modules import Builder, Exp, Network, Rescale
from ._target import (
    takes_scaled_target,
    target_scaling,
    with_live_output,
    with_output_rescaled,
)


class Design(NamedTuple):
    """What to train.

    Without a `cost`, `default_cost` gives one for the output module, unless the network
    has its own. `add_output` turns a node into what the estimator predicts. `tune`
    adapts the descent to a network that is known.
    """

    network: Network
    cost: Cost | None
    default_cost: Callable[[Module], Cost]
    add_output: Callable[[Builder, str], str]
    n_outputs: int
    transform_node: str | None = None
    tune: Callable[[Descent, Rows], Descent] | None = None


def build(jobs: list[Job], standardize: bool, design: Design) -> list[Graph]:
    """For each job, the network with its scaling, starting weights, cost and output.

    They have the same steps, so that they can be trained together.
    """
    candidates = [_candidates(job, standardize, design) for job in jobs]
    choices = [list(graphs) for graphs in zip(*candidates, strict=False)]
    if len(choices) == 1:
        return choices[0]
    rows = first_rows(jobs[0].rows, 1000)

    def first_cost(graphs: list[Graph]) -> float:
        graph = graphs[0]
        return sum(graph.evaluate(c.name, rows.X, rows.y).sum() for c in graph.costs)

    return min(choices, key=first_cost)


def _candidates(job: Job, standardize: bool, design: Design) -> list[Graph]:
    """One graph or, for a cost of the user's, one for each scale of the output."""
    source = clone(design.network).to_graph()
    cost = design.cost or design.default_cost(source.origin(source.output).module)
    if not job.y_scaling:
        return [_built(job, standardize, design, source, None)]
    costs = [step.module for step in source.costs] + [cost] * bool(
        design.cost or not source.costs
    )
    if cost._needs_positive and source.origin(source.output).module._bounds is None:
        source = replace(
            source.extended(plain_step("positive output", Exp(), source.output)),
            output="positive output",
        )
    if takes_scaled_target(source, costs):
        scaling = target_scaling(job, source.origin(source.output), costs)
        graph = _built(job, standardize, design, source, scaling)
        return [with_live_output(graph, job.rows, source.weights)]
    identity = Scaling.identity(design.n_outputs)
    sources = [source, *with_output_rescaled(source)]
    # The user's cost may read the output as a logarithm, which must not be rescaled.
    graphs = [_built(job, standardize, design, sources[0], identity)]
    for other in sources[1:]:
        with suppress(ValueError), np.errstate(all="ignore"):
            graphs.append(_built(job, standardize, design, other, identity))
    return graphs


def _built(
    job: Job,
    standardize: bool,
    design: Design,
    source: Graph,
    y_scaling: Scaling | None,
) -> Graph:
    builder = Builder(
        job.rows,
        job.rng,
        source,
        n_outputs=design.n_outputs,
        encoder=job.encoder if isinstance(job, RawJob) else None,
        y_scaling=y_scaling,
        standardize=standardize,
        is_batch=job.is_batch,
        full=job.full,
    )
    for step in source.steps:
        builder.add(step)
    features = _feature_node(
        replace(builder.graph, output=source.output), design.transform_node
    )
    if design.cost or not _costs_reach(source.output, builder.graph):
        cost = clone(
            design.cost or design.default_cost(source.origin(source.output).module)
        )
        step = plain_step(builder.free_name("cost"), cost, source.output)
        # A round trip through Network gives the cost its target.
        steps = Network.from_graph(source.extended(step)).to_graph().steps
        for step in steps[len(source.steps) :]:
            builder.add(step)
    output = design.add_output(builder, source.output)
    return replace(builder.graph, output=output).with_roles(features=features)


def _feature_node(graph: Graph, transform_node: str | None) -> str:
    try:
        step = graph[transform_node or graph.output]
    except ValueError as error:
        raise ValueError(f"In the 'transform_node' parameter: {error}") from None
    if TARGET in {name for s in graph.upstream([step.name]) for name in s.inputs}:
        raise ValueError(f"Node {step} reads the target, which new rows do not have.")
    return transform_node or graph.origin(step.name, past=(Rescale, Exp)).inputs[0]


def _costs_reach(output: str, graph: Graph) -> bool:
    """Whether the network's own costs train all that its output depends on."""
    trainable = graph.trainable_owners(graph.upstream([output]))
    return bool(graph.costs) and set(trainable) <= set(graph.trained_owners())
