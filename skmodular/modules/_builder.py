"""Initialise a network from a sample of the data, with the scaling that it needs."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data import (
    AllRows,
    Encoder,
    Rows,
    Scaling,
    derived,
    fit_scaling,
    stratified_head,
)
from .._engine import INPUT, TARGET, Cost, Graph, Module, Start, Step, Weights
from .._numerics import are_probabilities
from .._utils import Rng
from ._activations import Softmax
from ._scaling import Encode, Standardize
from ._wiring import Concatenate, GatedSum, Sum

# Modules start their weights from this many rows.
_SAMPLE_SIZE = 2000


class Builder:
    """Adds steps to a graph one by one, running each on a sample of the rows.

    Given its `encoder`, the input is in the user's scale, as is what fitted models
    give. A module that
    needs those gets them; for any other, an `Encode` or a `Standardize` is put in
    between. A model's prediction that is summed or compared gets the target's scale
    rather than its own, so that it keeps its meaning.

    Attributes
    ----------
    graph : Graph
        The steps so far. Its output is the last of them.
    values : dict
        Each node's output on the sample.
    scales : dict
        "target" or "other" for each node that is in the user's scale.
    """

    def __init__(
        self,
        rows: Rows,
        rng: Rng,
        source: Graph,
        *,
        n_outputs: int,
        encoder: Encoder | None = None,
        y_scaling: Scaling | None = None,
        standardize: bool = False,
        is_batch: bool = False,
        full: AllRows | None = None,
    ) -> None:
        sample = stratified_head(rows, _SAMPLE_SIZE)
        self.graph = Graph([], INPUT, {})
        self.values = {INPUT: sample.X, TARGET: sample.y}
        self.scales: dict[str, str | None] = {INPUT: "other" if encoder else None}
        self._table, self.y_scaling = full or rows, y_scaling
        self._standardize, self._is_batch = standardize, is_batch
        self._start = Start(rng, sample.y, sample.weight, n_outputs, sample.has_classes)
        # For each node that holds columns of the user's table, their encoder.
        self._encoders = {INPUT: encoder} if encoder else {}
        self._carried = source.weights
        self._taken = {step.name for step in source.steps}
        self._predictions = _on_target_scale(source)
        self._scalers: dict[tuple[str, int], tuple[Module, Weights]] = {}
        self._adapters: dict[tuple[str, str, Any], str] = {}
        nested = (w for owned in self._carried.values() for w in owned.values())
        if any(isinstance(weights, dict) for weights in nested):
            raise ValueError("weights must name a nested node as '<outer>/<inner>'.")
        if unknown := set(self._carried) - self._taken:
            raise ValueError(f"weights names {sorted(unknown)}, which are not nodes.")

    def add(self, step: Step) -> None:
        """Add a step of the user's, and whatever must come before it."""
        inputs = self._inputs_of(step)
        if isinstance(step.module, Cost) and step.module.reads == "probabilities":
            inputs[0] = self.as_probabilities(inputs[0])
        if isinstance(step.module, Cost) and self.y_scaling:
            step = step._replace(module=step.module._for_scale(self.y_scaling.divisor))
        self._run(step._replace(inputs=tuple(inputs)))

    def append(
        self,
        name: str,
        module: Module,
        source: str,
        weights: Weights | None = None,
        frozen: bool = False,
    ) -> str:
        """Add a module just as it is; return its name, which is made unique."""
        name = self.free_name(name)
        self._carried = self._carried | {name: weights or {}}
        self._run(Step(name, module, (source,), name, frozen))
        return name

    def free_name(self, name: str) -> str:
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        return name

    def as_probabilities(self, node: str) -> str:
        """The node itself if it gives probabilities, and otherwise its softmax."""
        if are_probabilities(self.values[node]):
            return node
        return self._adapter("softmax of", node, Softmax(), {})

    def reading(self, node: str) -> str:
        """What the costs take a node for: values, probabilities or distances."""
        aliases = node, self._adapters.get(("softmax of", node, b""))
        costs: Any = (s.module for s in self.graph.costs if s.inputs[0] in aliases)
        return next((cost.reads for cost in costs), "values")

    def _inputs_of(self, step: Step) -> list[str]:
        """The step's inputs, each in the scale that the step needs."""
        module, inputs = step.module, []
        if isinstance(module, Standardize) and step.inputs[0] in self._encoders:
            return [self._expanded(step.inputs[0])]
        if module._reads_user_scale() or self._passes_scale_on(step):
            return list(step.inputs)
        is_on_target_scale = isinstance(module, Cost) or step.name in self._predictions
        column, is_centered = 0, False
        for position, source in enumerate(step.inputs):
            scale_kind, width = self.scales.get(source), self.values[source].shape[1]
            is_prediction = scale_kind == "target" and is_on_target_scale
            if self.y_scaling and (source == TARGET or is_prediction):
                mean, scale = np.take(
                    self.y_scaling, range(column, column + width), 1, mode="wrap"
                )
                # The terms of a sum have one mean between them.
                weights = {"mean": mean * (not is_centered), "scale": scale}
                source = self._adapter("scaled", source, Standardize(), weights)
                is_centered = isinstance(module, Sum)
            elif scale_kind:
                # Uses of one set of weights share one scaling, to stay one map.
                key = step.owner, position
                if key not in self._scalers:
                    self._scalers[key] = self._scaler(source)
                source = self._adapter("scaled", source, *self._scalers[key])
            column += width if isinstance(module, Concatenate) else 0
            inputs.append(source)
        return inputs

    def _passes_scale_on(self, step: Step) -> bool:
        kinds = {self.scales.get(source) for source in step.inputs}
        if isinstance(step.module, Sum | Concatenate):
            return kinds == {"target"}
        return step.module._keeps_scale and TARGET not in step.inputs

    def _scaler(self, node: str) -> tuple[Module, Weights]:
        """The module, and its weights, that takes a node out of the user's scale."""
        if node in self._encoders:
            return Encode(self._encoders[node]), {}
        # Even a scaling that changes nothing marks where the user's scale goes in,
        # which a larger network will need to know.
        identity = Scaling.identity(self.values[node].shape[1])
        scaling = self._measure(node) if self._standardize else identity
        return Standardize(), scaling._asdict()

    def _expanded(self, node: str) -> str:
        """Columns of the table with their gaps filled and levels expanded, unscaled."""
        encoder = self._encoders[node]
        mean, scale = Scaling.identity(encoder.width)
        return self._adapter(
            "expanded", node, Encode(replace(encoder, mean=mean, scale=scale)), {}
        )

    def _adapter(self, kind: str, source: str, module: Module, weights: Weights) -> str:
        values = b"".join(array.tobytes() for array in weights.values())
        key = kind, source, module.encoder if isinstance(module, Encode) else values
        if key not in self._adapters:
            if isinstance(module, Encode):
                names = self._encoders[source].schema.names
                schema = replace(module.encoder.schema, names=names)
                module = Encode(replace(module.encoder, schema=schema))
            self._adapters[key] = self.append(
                f"{kind} {source}", module, source, weights
            )
        return self._adapters[key]

    def _measure(self, node: str) -> Scaling:
        """On all rows: in a sample, a rare column may look constant."""
        evaluate, width = partial(self.graph.evaluate, node), self.values[node].shape[1]
        scaling = fit_scaling(
            self._table, lambda rows: derived(evaluate, rows.X, rows.y, width=width)
        )
        return scaling.open_ended() if self._is_batch else scaling

    def _run(self, step: Step) -> None:
        source, encoder = step.inputs[0], self._encoders.get(step.inputs[0])
        step = step.bound_to(encoder.schema if encoder else None)
        inputs = [self.values[name] for name in step.inputs]
        output, weights = step.checked_output(partial(self._weights_for, step), inputs)
        graph = self.graph.extended(step, **{step.owner: weights})
        self.graph, self.values[step.name] = replace(graph, output=step.name), output
        self.scales[step.name] = step.module._output_scale()
        if self._passes_scale_on(step):
            self.scales[step.name] = self.scales.get(source)
        if (
            encoder
            and (columns := step.module._columns_out(inputs[0].shape[1])) is not None
        ):
            self._encoders[step.name] = encoder.select(columns)

    def _weights_for(self, step: Step) -> Weights:
        weights = self.graph.weights.get(step.owner) or self._carried.get(step.owner)
        if not weights and isinstance(step.module, Standardize):
            weights = self._measure(step.inputs[0])._asdict()
        if not weights:
            inputs = (self.values[name] for name in step.inputs)
            weights = step.module.initialize(self._start, *inputs)
        return {
            name: np.array(array, dtype=np.float64) for name, array in weights.items()
        }


def _on_target_scale(graph: Graph) -> set[str]:
    """The nodes that join or mix predictions, rather than use them as features."""
    wanted = {graph.output} | {name for cost in graph.costs for name in cost.inputs}
    nodes = set()
    for step in reversed(graph.steps):
        is_joining = isinstance(step.module, Concatenate) or step.module._keeps_scale
        if isinstance(step.module, Sum | GatedSum) or (
            is_joining and step.name in wanted
        ):
            nodes.add(step.name)
            wanted.update(step.inputs)
    return nodes
