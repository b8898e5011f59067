"""A graph's total cost as a function of one flat vector of weights."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data import Readable, Rows, derived
from .._utils import Array
from .graph import INPUT, TARGET, Graph, Step
from .module import Cost, Module, Weights
from .stacking import ROW_WEIGHT, Batch, Stacked, blocks_of, stacked


class _Operation(NamedTuple):
    """A step with all that a pass needs, looked up beforehand."""

    name: str
    module: Any
    inputs: tuple[str, ...]
    weights: Weights
    gradients: Weights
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
        self._graphs, self._dtype, self.width = graphs, dtype, graphs[0].width
        graph = self._graph = graphs[0]
        if len(graphs) > 1:
            graph = self._graph = replace(
                graph, weights=stacked([g.weights for g in graphs])
            )
        self._trained = graph.trained_owners()
        self.point = self.per_weight(lambda owner, name: graph.weights[owner][name])
        self.slope = np.zeros_like(self.point)
        self.weights = self.views(self.point)
        self._operations = self._plan(graph.upstream(step.name for step in graph.costs))
        self._cost_weights = {
            step.name: float(step.module.weight) for step in graph.costs
        }
        self.scale_costs((), 1.0)

    def scale_costs(self, names: Container[str], factor: float) -> None:
        """Train with the named costs at `factor` times their own weight."""
        self._costs = [
            (name, weight * factor if name in names else weight)
            for name, weight in self._cost_weights.items()
        ]

    def per_weight(self, value: Callable[[str, str], Any]) -> Array:
        """A vector like `point`, filled with ``value(owner, name)`` for each array."""
        sizes = (x.size for o in self._trained for x in self._graph.weights[o].values())
        vector: Array = np.empty(sum(sizes), self._dtype)
        for owner, views in self.views(vector).items():
            for name, view in views.items():
                view[...] = value(owner, name)
        return vector

    def graphs_at(self, point: Array) -> list[Graph]:
        """The graphs with the given weights, in double precision."""
        views = self.views(point.astype(np.float64))
        if len(self._graphs) == 1:
            return [self._graph.extended(**views)]
        return [
            graph.extended(
                **{o: {k: w[i] for k, w in own.items()} for o, own in views.items()}
            )
            for i, graph in enumerate(self._graphs)
        ]

    def at(self, point: Array) -> "Objective":
        """A separate objective at other weights, which a thread can have to itself."""
        objective = Objective(self.graphs_at(point), self._dtype)
        objective._costs = self._costs
        return objective

    def prepare(
        self, parts: Sequence[Rows], weight_unit: float | None = None
    ) -> list[Batch]:
        """What the passes read from each graph's rows, as arrays or views."""
        computed = {operation.name for operation in self._operations}
        read = {name for op in self._operations for name in op.inputs} - computed
        unit = weight_unit or np.mean([rows.weight.mean() for rows in parts])
        return [
            {ROW_WEIGHT: (rows.weight[:, None] / unit).astype(self._dtype)}
            | {name: self._fixed_values(graph, name, rows) for name in read}
            for graph, rows in zip(self._graphs, parts, strict=True)
        ]

    def _fixed_values(self, graph: Graph, name: str, rows: Rows) -> Readable:
        is_read = {s for step in graph.upstream([name]) for s in step.inputs}
        is_read.add(name)
        # A view is costly to read, so a table that the node does not need is left out.
        nothing = np.empty((len(rows), 0))
        X, y = (
            t if n in is_read else nothing
            for n, t in ((INPUT, rows.X), (TARGET, rows.y))
        )

        def values(X: Array, y: Array) -> Array:
            return np.ascontiguousarray(graph.evaluate(name, X, y), self._dtype)

        return derived(values, X, y, width=values(X[:1], y[:1]).shape[1])

    def mean_costs(self, blocks: Iterable[Batch], point: Array) -> dict[str, float]:
        """The weighted mean of each cost over the rows, at other weights.

        Of a cost that calibration can lower, it is the least that calibration reaches.
        """
        current, mass = self.point.copy(), 0.0
        totals: dict[str, Any] = dict.fromkeys(self._cost_weights, 0.0)
        self.point[:] = point
        for block in blocks:
            values, mass = self._forward(block), mass + float(block[ROW_WEIGHT].sum())
            for step in self._graph.costs:
                costs = step.module._calibrated(
                    values[step.name], *map(values.get, step.inputs)
                )
                totals[step.name] += (block[ROW_WEIGHT].T @ costs).astype(np.float64)
        self.point[:] = current
        return {
            name: w * float(totals[name].min()) / mass
            for name, w in self._cost_weights.items()
        }

    def backpropagate_all(self, data: list[Batch], factor: float) -> float:
        return sum(
            self.backpropagate(block, factor) for block in blocks_of(data, self.width)
        )

    def backpropagate(self, batch: Batch, factor: float) -> float:
        """Add `factor` times the batch's gradient to `slope`; return its total cost."""
        values = self._forward(batch)
        grads = {name: batch[ROW_WEIGHT] * (factor * w) for name, w in self._costs}
        for operation in reversed(self._operations):
            name, module, inputs, weights, gradients, passes_back = operation
            arguments: Any = (
                weights,
                grads[name],
                values[name],
                *map(values.get, inputs),
            )
            if gradients:
                for key, gradient in module.gradient(*arguments).items():
                    gradients[key] += gradient
            if passes_back:
                back = module.backward(*arguments)
                for position, source in passes_back:
                    grad = back[position] if isinstance(back, tuple) else back
                    if grad is None:
                        grad = np.zeros_like(values[source])
                    # Where a node fans out, its consumers' gradients add up.
                    grads[source] = grads[source] + grad if source in grads else grad
        return sum(
            w * float(np.vdot(values[n], batch[ROW_WEIGHT])) for n, w in self._costs
        )

    def _forward(self, batch: Batch) -> Batch:
        values = batch.copy()
        for name, module, inputs, weights, _, _ in self._operations:
            values[name] = module.forward(weights, *map(values.get, inputs))
        return values

    def views(self, vector: Array) -> dict[str, Weights]:
        """The parts of a vector like `point`, by owner and name."""
        views: dict[str, Weights] = {owner: {} for owner in self._trained}
        start = 0
        for owner in self._trained:
            for name, array in self._graph.weights[owner].items():
                views[owner][name] = vector[start : start + array.size].reshape(
                    array.shape
                )
                start += array.size
        return views

    def _plan(self, steps: list[Step]) -> list[_Operation]:
        gradients = self.views(self.slope)
        operations, varying = [], set()
        for step in steps:
            passes_back = [(i, s) for i, s in enumerate(step.inputs) if s in varying]
            if passes_back and type(step.module).backward is Module.backward:
                raise ValueError(
                    f"Training needs a gradient through node {step}, which has no "
                    f"backward equation. Feed it from the input or from frozen nodes, "
                    f"not from {passes_back[0][1]!r}."
                )
            if passes_back or step.owner in self._trained:
                varying.add(step.name)
            elif not isinstance(step.module, Cost):
                continue
            weights = self.weights.get(step.owner) or {
                name: array.astype(self._dtype)
                for name, array in self._graph.weights.get(step.owner, {}).items()
            }
            owned = gradients.get(step.owner, {})
            module: Any = step.module
            if weights and len(self._graphs) > 1:
                module = Stacked(module, len(self._graphs))
            operations.append(
                _Operation(step.name, module, step.inputs, weights, owned, passes_back)
            )
        return operations
