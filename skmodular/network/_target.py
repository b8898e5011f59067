"""The scale in which a regressor's network and costs see the target."""

from collections.abc import Container
from dataclasses import replace
from inspect import isclass

import numpy as np

from .. import modules
from .._data import Rows, Scaling, first_rows, median_scales
from .._engine import INPUT, TARGET, Cost, Graph, Module, Step, plain_step
from ..modules import Linear, MonotoneLinear, ReLU, Rescale

# Where a rectified output starts, for a target whose root mean square is 1: its level,
# and how far below that it may go on a sample of this many rows.
_STARTING_LEVEL = 0.5
_STARTING_SPREAD = 0.1
_SAMPLE_ROWS = 1000


def takes_scaled_target(source: Graph, costs: list[Cost]) -> bool:
    """Whether all that reads the target or shapes the output is known to allow it."""
    readers = [step.module for step in source.steps if TARGET in step.inputs]
    parts = [*costs, *readers, source.origin(source.output).module]
    return all(map(_has_known_equations, parts))


def _has_known_equations(module: Module) -> bool:
    kinds = (getattr(modules, name) for name in modules.__all__)
    built_in = (kind for kind in kinds if isclass(kind) and issubclass(kind, Module))
    return any(map(module._behaves_as, built_in))


def target_scaling(
    standard: Scaling, rows: Rows, output: Step, costs: list[Cost]
) -> Scaling:
    """A scaling that changes neither the network's range nor the costs' minimum.

    `standard` has the targets' means and standard deviations.
    """
    if any(cost._needs_positive for cost in costs) and rows.y.min() < 0:
        raise ValueError(
            f"The cost needs y >= 0, but y goes down to {rows.y.min():g}. "
            "Choose another cost."
        )
    if output.module._bounds is not None:
        lower, upper = output.module._bounds
        _require_within_bounds(rows, output, lower, upper)
        size = np.hypot(standard.mean, standard.scale)
        # An exponential starts near 1, which for rare claims is far above their mean.
        if any(cost._needs_positive for cost in costs):
            size = standard.mean
        can_scale = (size > 0) & np.isinf(upper)
        return Scaling(0 * size, np.where(can_scale, size, 1))
    if all(cost._is_robust for cost in costs) and standard.mean.any():
        medians = np.median(rows.y, axis=0)
        return Scaling(medians, median_scales(rows.y, medians))
    return standard


def _require_within_bounds(
    rows: Rows, output: Step, lower: float, upper: float
) -> None:
    means = rows.y.mean(axis=0)
    if not lower <= means.min() <= means.max() <= upper:
        raise ValueError(
            f"The output, node {output}, stays between {lower} and {upper}, but y runs "
            f"from {rows.y.min():g} to {rows.y.max():g}. End the network with Linear()."
        )


def has_free_intercept(module: Module) -> bool:
    is_product = module._behaves_as(Linear) or module._behaves_as(MonotoneLinear)
    return isinstance(module, Linear) and is_product and module.intercept


def with_output_rescaled(source: Graph) -> Graph | None:
    """The graph with a `Rescale` after its output; None if that changes the model.

    A cost of the user's then sees the target as given, while the weights stay near 1.
    """
    last = source.origin(source.output)
    is_affine = has_free_intercept(last.module)
    if not is_affine or last.owner in source.weights:
        return None
    name = f"{source.output} rescaled"
    steps = []
    for step in source.steps:
        if isinstance(step.module, Cost) and step.inputs[0] == source.output:
            step = step._replace(inputs=(name, *step.inputs[1:]))
        steps.append(step)
        if step.name == source.output:
            steps.append(plain_step(name, Rescale(), source.output))
    return replace(source, steps=steps, output=name)


def with_live_output(graph: Graph, rows: Rows, pretrained: Container[str]) -> Graph:
    """Start a rectified output above zero, since below it cannot learn."""
    output = graph.origin(graph.output, past=(Rescale,))
    if not output.module._behaves_as(ReLU) or output.inputs[0] == INPUT:
        return graph
    last = graph[output.inputs[0]]
    weights = graph.weights.get(last.owner, {})
    is_affine = last.module._behaves_as(Linear) and "intercept" in weights
    if not is_affine or last.owner in pretrained or not last.is_trainable:
        return graph
    values = graph.evaluate(last.name, first_rows(rows, _SAMPLE_ROWS).X)
    lowest = values.min(axis=0) - weights["intercept"]
    shrinkage = _STARTING_SPREAD / max(np.abs(lowest).max(), _STARTING_SPREAD)
    shifted = {
        "coef": shrinkage * weights["coef"],
        "intercept": np.full(len(lowest), _STARTING_LEVEL),
    }
    return graph.extended(**{last.owner: shifted})
