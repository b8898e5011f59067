"""From a network as the user wrote it to a graph that can be trained."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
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

# Candidate graphs are compared by their starting cost on this many rows.
_COMPARED_ROWS = 1000
_POSITIVE_OUTPUT = "positive output"


class Design(NamedTuple):
    """What to train.

    Attributes
    ----------
    default_cost : callable
        Gives a cost for the output module, if `cost` is None and the network needs one.
    add_output : callable
        Adds the steps from a node to what the estimator predicts, and names the last.
    tune : callable or None
        Adapts the optimiser's settings to the default network.
    """

    network: Network
    cost: Cost | None
    default_cost: Callable[[Module], Cost]
    add_output: Callable[[Builder, str], str]
    n_outputs: int
    transform_node: str | None = None
    tune: Callable[[Descent, Rows], Descent] | None = None

    def cost_for(self, graph: Graph) -> Cost:
        return self.cost or self.default_cost(graph.origin(graph.output).module)


def build(jobs: list[Job], standardize: bool, design: Design) -> list[Graph]:
    """For each job, the network with its scaling, starting weights, cost and output.

    They have the same steps, so that they can be trained together.
    """
    candidates = [_candidates(job, standardize, design) for job in jobs]
    choices = [list(graphs) for graphs in zip(*candidates, strict=False)]
    if len(choices) == 1:
        return choices[0]
    rows = first_rows(jobs[0].rows, _COMPARED_ROWS)

    def starting_cost(graphs: list[Graph]) -> float:
        graph = graphs[0]
        values = (graph.evaluate(cost.name, rows.X, rows.y) for cost in graph.costs)
        return sum(value.sum() for value in values)

    return min(choices, key=starting_cost)


def _candidates(job: Job, standardize: bool, design: Design) -> list[Graph]:
    """One graph or, for a cost of the user's, one for each scale of the output."""
    source = clone(design.network).to_graph()
    built = partial(_built, job, standardize, design)
    if not job.y_scaling:
        return [built(source, y_scaling=None)]

    output_cost = design.cost_for(source)
    costs = [step.module for step in source.steps if isinstance(step.module, Cost)]
    if design.cost or not costs:
        costs.append(output_cost)
    if output_cost._needs_positive:
        source = _with_positive_output(source)
    if takes_scaled_target(source, costs):
        output = source.origin(source.output)
        scaling = target_scaling(job.y_scaling, job.rows, output, costs)
        return [with_live_output(built(source, scaling), job.rows, source.weights)]

    # The user's cost may read the output as a logarithm, which must not be rescaled.
    identity = Scaling.identity(design.n_outputs)
    rescaled = with_output_rescaled(source)
    graphs = [built(source, identity)]
    if rescaled is not None:
        with suppress(ValueError), np.errstate(all="ignore"):
            graphs.append(built(rescaled, identity))
    return graphs


def _with_positive_output(source: Graph) -> Graph:
    """End the graph with an exponential, unless its output is bounded already."""
    if source.origin(source.output).module._bounds is not None:
        return source
    step = plain_step(_POSITIVE_OUTPUT, Exp(), source.output)
    return replace(source.extended(step), output=_POSITIVE_OUTPUT)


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
    network = replace(builder.graph, output=source.output)
    features = _feature_node(network, design.transform_node)
    if design.cost or not _costs_reach(source.output, builder.graph):
        _add_cost(builder, source, clone(design.cost_for(source)))
    output = design.add_output(builder, source.output)
    return replace(builder.graph, output=output).with_roles(features=features)


def _add_cost(builder: Builder, source: Graph, cost: Cost) -> None:
    cost_step = plain_step(builder.free_name("cost"), cost, source.output)
    # A round trip through Network gives the cost its target.
    steps = Network.from_graph(source.extended(cost_step)).to_graph().steps
    for step in steps[len(source.steps) :]:
        builder.add(step)


def _feature_node(graph: Graph, transform_node: str | None) -> str:
    try:
        step = graph[transform_node or graph.output]
    except ValueError as error:
        raise ValueError(f"In the 'transform_node' parameter: {error}") from None
    if any(TARGET in earlier.inputs for earlier in graph.upstream([step.name])):
        raise ValueError(f"Node {step} reads the target, which new rows do not have.")
    return transform_node or graph.origin(step.name, past=(Rescale, Exp)).inputs[0]


def _costs_reach(output: str, graph: Graph) -> bool:
    """Whether the network's own costs train all that its output depends on."""
    trainable = graph.trainable_owners(graph.upstream([output]))
    return bool(graph.costs) and set(trainable) <= set(graph.trained_owners())
