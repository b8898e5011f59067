"""A graph's total cost as a function of one flat vector of weights."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data import Readable, Rows, derived
from .._utils import Array
from .graph import INPUT, TARGET, Graph, Step, pass_back
from .module import Cost, Module, Weights
from .stacking import ROW_WEIGHT, Batch, Stacked, blocks_of, stacked, unstacked


class _Operation(NamedTuple):
    """A step with all that a pass needs, looked up beforehand."""

    name: str
    module: Module | Stacked
    inputs: tuple[str, ...]
    weights: Weights
    gradients: Weights
    # The position and the name of each input that needs a gradient.
    passes_back: list[tuple[int, str]]


class Objective:
    """Forward and backward passes over the part of a graph that training changes.

    Nodes that no trainable weight affects are computed once, by `prepare`, in double
    precision. The rest runs in `dtype`. Several `graphs` of one shape are stacked.

    Attributes
    ----------
    point : ndarray
        Every trainable weight. Solvers change it in place.
    weights : dict
        Views of `point`, by owner and name.
    slope : ndarray
        The gradient at `point`, which `backpropagate` adds to.
    """

    def __init__(self, graphs: list[Graph], dtype: type) -> None:
        graph = graphs[0]
        self.width = graph.width
        if len(graphs) > 1:
            graph = replace(graph, weights=stacked([each.weights for each in graphs]))
        self._graphs = graphs
        self._graph = graph
        self._dtype = dtype
        self._trained = graph.trained_owners()
        self.point = self.per_weight(lambda owner, name: graph.weights[owner][name])
        self.slope = np.zeros_like(self.point)
        self.weights = self.views(self.point)
        self._operations = self._plan(graph.upstream(step.name for step in graph.costs))
        self._cost_weights = {
            step.name: float(step.module.weight) for step in graph.costs
        }
        self._scaled_costs = list(self._cost_weights.items())

    def scale_costs(self, names: Container[str], factor: float) -> None:
        """Train with the named costs at `factor` times their own weight."""
        self._scaled_costs = [
            (name, weight * factor if name in names else weight)
            for name, weight in self._cost_weights.items()
        ]

    def per_weight(self, value: Callable[[str, str], float | Array]) -> Array:
        """A vector like `point`, filled with ``value(owner, name)`` for each array."""
        size = sum(
            array.size
            for owner in self._trained
            for array in self._graph.weights[owner].values()
        )
        vector: Array = np.empty(size, self._dtype)
        for owner, views in self.views(vector).items():
            for name, view in views.items():
                view[...] = value(owner, name)
        return vector

    def graphs_at(self, point: Array) -> list[Graph]:
        """The graphs with the given weights, in double precision."""
        views = self.views(point.astype(np.float64))
        if len(self._graphs) == 1:
            return [self._graph.extended(**views)]
        graphs = []
        for i, graph in enumerate(self._graphs):
            weights = {owner: unstacked(stack, i) for owner, stack in views.items()}
            graphs.append(graph.extended(**weights))
        return graphs

    def at(self, point: Array) -> "Objective":
        """A separate objective at other weights, which a thread can have to itself."""
        objective = Objective(self.graphs_at(point), self._dtype)
        objective._scaled_costs = self._scaled_costs
        return objective

    def prepare(
        self, parts: Sequence[Rows], weight_unit: float | None = None
    ) -> list[Batch]:
        """What the passes read from each graph's rows, as arrays or views."""
        computed = {operation.name for operation in self._operations}
        read = {name for operation in self._operations for name in operation.inputs}
        fixed = read - computed
        mean_weight = weight_unit or np.mean([rows.weight.mean() for rows in parts])
        return [
            {ROW_WEIGHT: (rows.weight[:, None] / mean_weight).astype(self._dtype)}
            | {name: self._fixed_values(graph, name, rows) for name in fixed}
            for graph, rows in zip(self._graphs, parts, strict=True)
        ]

    def _fixed_values(self, graph: Graph, name: str, rows: Rows) -> Readable:
        """The values of a node that no trainable weight affects."""
        needed = {source for step in graph.upstream([name]) for source in step.inputs}
        needed.add(name)
        # A view is costly to read, so a table that the node does not need is left out.
        nothing = np.empty((len(rows), 0))
        X = rows.X if INPUT in needed else nothing
        y = rows.y if TARGET in needed else nothing

        def values(X: Array, y: Array) -> Array:
            return np.ascontiguousarray(graph.evaluate(name, X, y), self._dtype)

        return derived(values, X, y, width=values(X[:1], y[:1]).shape[1])

    def mean_costs(self, blocks: Iterable[Batch], point: Array) -> dict[str, float]:
        """The weighted mean of each cost over the rows, at other weights.

        A cost that calibration can lower counts at its best calibration.
        """
        current = self.point.copy()
        self.point[:] = point
        total_weight = 0.0
        totals: dict[str, float | Array] = dict.fromkeys(self._cost_weights, 0.0)
        for block in blocks:
            values = self._forward(block)
            total_weight += float(block[ROW_WEIGHT].sum())
            for step in self._graph.costs:
                inputs = [values[name] for name in step.inputs]
                costs = step.module._calibrated(values[step.name], *inputs)
                totals[step.name] += (block[ROW_WEIGHT].T @ costs).astype(np.float64)
        self.point[:] = current
        return {
            name: weight * float(np.min(totals[name])) / total_weight
            for name, weight in self._cost_weights.items()
        }

    def backpropagate_all(self, data: list[Batch], factor: float) -> float:
        """As `backpropagate`, for all the rows."""
        blocks = blocks_of(data, self.width)
        return sum(self.backpropagate(block, factor) for block in blocks)

    def backpropagate(self, batch: Batch, factor: float) -> float:
        """Add `factor` times the batch's gradient to `slope`; return its total cost."""
        values = self._forward(batch)
        row_weight = batch[ROW_WEIGHT]
        grads = {
            name: row_weight * (factor * weight) for name, weight in self._scaled_costs
        }
        self._backward(values, grads)
        return sum(
            weight * float(np.vdot(values[name], row_weight))
            for name, weight in self._scaled_costs
        )

    def _forward(self, batch: Batch) -> Batch:
        values = batch.copy()
        for name, module, inputs, weights, _, _ in self._operations:
            values[name] = module.forward(weights, *map(values.__getitem__, inputs))
        return values

    def _backward(self, values: Batch, grads: dict[str, Array]) -> None:
        """Pass the `grads` at the costs back through the steps, and add to `slope`."""
        for operation in reversed(self._operations):
            name, module, inputs, weights, gradients, passes_back = operation
            arguments = (grads[name], values[name], *map(values.__getitem__, inputs))
            if gradients:
                for key, gradient in module.gradient(weights, *arguments).items():
                    gradients[key] += gradient
            if passes_back:
                back = module.backward(weights, *arguments)
                pass_back(back, passes_back, values, grads)

    def views(self, vector: Array) -> dict[str, Weights]:
        """The parts of a vector like `point`, by owner and name."""
        views: dict[str, Weights] = {owner: {} for owner in self._trained}
        start = 0
        for owner in self._trained:
            for name, array in self._graph.weights[owner].items():
                stop = start + array.size
                views[owner][name] = vector[start:stop].reshape(array.shape)
                start = stop
        return views

    def _plan(self, steps: list[Step]) -> list[_Operation]:
        """An operation for each cost, and for each step that training affects."""
        gradients = self.views(self.slope)
        operations = []
        varying = set()
        for step in steps:
            passes_back = [
                (position, source)
                for position, source in enumerate(step.inputs)
                if source in varying
            ]
            if passes_back:
                _, first_source = passes_back[0]
                _require_backward(step, first_source)
            if passes_back or step.owner in self._trained:
                varying.add(step.name)
            elif not isinstance(step.module, Cost):
                continue
            weights = self.weights.get(step.owner) or self._fixed_weights(step.owner)
            is_stacked = bool(weights) and len(self._graphs) > 1
            module = step.module
            operation = _Operation(
                name=step.name,
                module=Stacked(module, len(self._graphs)) if is_stacked else module,
                inputs=step.inputs,
                weights=weights,
                gradients=gradients.get(step.owner, {}),
                passes_back=passes_back,
            )
            operations.append(operation)
        return operations

    def _fixed_weights(self, owner: str) -> Weights:
        weights = self._graph.weights.get(owner, {})
        return {name: array.astype(self._dtype) for name, array in weights.items()}


def _require_backward(step: Step, source: str) -> None:
    """Refuse a step that cannot pass a gradient back to its trained input `source`."""
    if type(step.module).backward is Module.backward:
        raise ValueError(
            f"Training needs a gradient through node {step}, which has no backward "
            "equation. Feed it from the input or from frozen nodes, not from "
            f"{source!r}."
        )
