"""The scale in which a regressor's network and costs see the target."""

from collections.abc import Container
from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._base import Job
from .._data import Rows, Scaling, first_rows, median_scales
from .._engine import INPUT, TARGET, Cost, Graph, Step, plain_step
from ..modules import Linear, ReLU, Rescale


def takes_scaled_target(source: Graph, costs: list[Any]) -> bool:
    """Whether all that reads the target or shapes the output is known to allow it."""
    readers = [step.module for step in source.steps if TARGET in step.inputs]
    output = source.origin(source.output).module
    return all(
        type(m).__module__.startswith("skmodular.") for m in [*costs, *readers, output]
    )


def target_scaling(job: Job, output: Step, costs: list[Any]) -> Scaling:
    """A scaling that changes neither the network's range nor the costs' minimum."""
    scaling, rows = cast(Scaling, job.y_scaling), job.rows
    if any(cost._needs_positive for cost in costs) and rows.y.min() < 0:
        raise ValueError(
            f"The cost needs y >= 0, but y goes down to {rows.y.min():g}. "
            "Choose another cost."
        )
    if output.module._bounds is not None:
        (lower, upper), means, scale = (
            output.module._bounds,
            rows.y.mean(axis=0),
            np.hypot(*scaling),
        )
        if not lower <= means.min() <= means.max() <= upper:
            raise ValueError(
                f"The output, node {output}, stays between {lower} and {upper}, "
                "but y runs "
                f"from {rows.y.min():g} to {rows.y.max():g}. "
                "End the network with Linear()."
            )
        return Scaling(0 * scale, np.where((scale > 0) & np.isinf(upper), scale, 1))
    if all(cost._is_robust for cost in costs) and scaling.mean.any():
        medians = np.median(rows.y, axis=0)
        return Scaling(medians, median_scales(rows.y, medians))
    return scaling


def with_output_rescaled(source: Graph) -> list[Graph]:
    """The graph with a `Rescale` after its output, if that gives nothing new.

    A cost of the user's then sees the target as given, while the weights stay near 1.
    """
    last, name = source.origin(source.output), f"{source.output} rescaled"
    if (
        type(last.module) is not Linear
        or not last.module.intercept
        or last.owner in source.weights
    ):
        return []
    steps = []
    for step in source.steps:
        if isinstance(step.module, Cost) and step.inputs[0] == source.output:
            step = step._replace(inputs=(name, *step.inputs[1:]))
        steps.append(step)
        if step.name == source.output:
            steps.append(plain_step(name, Rescale(), source.output))
    return [replace(source, steps=steps, output=name)]


def with_live_output(graph: Graph, rows: Rows, carried: Container[str]) -> Graph:
    """Start a rectified output above zero, since below it cannot learn."""
    output = graph.origin(graph.output, past=(Rescale,))
    if type(output.module) is not ReLU or output.inputs[0] == INPUT:
        return graph
    last = graph[output.inputs[0]]
    weights = graph.weights.get(last.owner, {})
    if (
        type(last.module) is not Linear
        or "intercept" not in weights
        or last.owner in carried
        or not last.is_trainable
    ):
        return graph
    # The target's root mean square is 1 here.
    lowest = (
        graph.evaluate(last.name, first_rows(rows, 1000).X).min(axis=0)
        - weights["intercept"]
    )
    shrink = 0.1 / max(np.abs(lowest).max(), 0.1)
    level = np.full(len(lowest), 0.5)
    return graph.extended(
        **{last.owner: {"coef": shrink * weights["coef"], "intercept": level}}
    )
