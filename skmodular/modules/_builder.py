"""Initialise a network from a sample of the data, with the scaling that it needs."""

from dataclasses import replace
from functools import partial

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
    give. A module that needs that scale gets it; for any other, an `Encode` or a
    `Standardize` is put in between. A model's prediction that is summed or compared
    gets the target's scale rather than its own, so that it keeps its meaning.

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
        _check_carried_weights(source)
        sample = stratified_head(rows, _SAMPLE_SIZE)
        self.graph = Graph([], INPUT, {})
        self.values = {INPUT: sample.X, TARGET: sample.y}
        self.scales: dict[str, str | None] = {INPUT: "other" if encoder else None}
        self.y_scaling = y_scaling
        self._all_rows = full or rows
        self._standardize = standardize
        self._is_batch = is_batch
        self._start = Start(rng, sample.y, sample.weight, n_outputs, sample.has_classes)
        # For each node that holds columns of the user's table, their encoder.
        self._encoders = {INPUT: encoder} if encoder else {}
        self._carried = source.weights
        self._taken = {step.name for step in source.steps}
        self._predictions = _on_target_scale(source)
        # The scaling of each input, by the owner of the step's weights and by position.
        self._scalers: dict[tuple[str, int], tuple[Module, Weights]] = {}
        # The nodes that were put in between, by their kind, source and contents.
        self._adapters: dict[tuple[str, str, Encoder | bytes], str] = {}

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
        aliases = (node, self._adapters.get(("softmax of", node, b"")))
        for step in self.graph.steps:
            if isinstance(step.module, Cost) and step.inputs[0] in aliases:
                return step.module.reads
        return "values"

    def _inputs_of(self, step: Step) -> list[str]:
        """The step's inputs, each in the scale that the step needs."""
        module = step.module
        if isinstance(module, Standardize) and step.inputs[0] in self._encoders:
            return [self._expanded(step.inputs[0])]
        if module._reads_user_scale() or self._passes_scale_on(step):
            return list(step.inputs)
        is_on_target_scale = isinstance(module, Cost) or step.name in self._predictions
        inputs = []
        first_column = 0
        needs_centering = True
        for position, source in enumerate(step.inputs):
            scale_kind = self.scales.get(source)
            width = self.values[source].shape[1]
            is_prediction = scale_kind == "target" and is_on_target_scale
            if self.y_scaling and (source == TARGET or is_prediction):
                columns = range(first_column, first_column + width)
                mean, scale = np.take(self.y_scaling, columns, axis=1, mode="wrap")
                weights = {"mean": mean * needs_centering, "scale": scale}
                source = self._adapter("scaled", source, Standardize(), weights)
                # The mean is taken from only one of the terms of a sum.
                needs_centering = not isinstance(module, Sum)
            elif scale_kind:
                source = self._scaled(source, step.owner, position)
            if isinstance(module, Concatenate):
                first_column += width
            inputs.append(source)
        return inputs

    def _scaled(self, node: str, owner: str, position: int) -> str:
        """Steps that share weights share a scaling too, to remain the same function."""
        if (owner, position) not in self._scalers:
            self._scalers[owner, position] = self._scaler(node)
        module, weights = self._scalers[owner, position]
        return self._adapter("scaled", node, module, weights)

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
        unscaled = replace(encoder, mean=mean, scale=scale)
        return self._adapter("expanded", node, Encode(unscaled), {})

    def _adapter(self, kind: str, source: str, module: Module, weights: Weights) -> str:
        """The node that applies a module to `source`, which is added only once."""
        values = b"".join(array.tobytes() for array in weights.values())
        contents = module.encoder if isinstance(module, Encode) else values
        key = (kind, source, contents)
        if key not in self._adapters:
            if isinstance(module, Encode):
                names = self._encoders[source].schema.names
                schema = replace(module.encoder.schema, names=names)
                module = Encode(replace(module.encoder, schema=schema))
            name = f"{kind} {source}"
            self._adapters[key] = self.append(name, module, source, weights)
        return self._adapters[key]

    def _measure(self, node: str) -> Scaling:
        """A node's scaling on all rows. In a sample, rare columns look constant."""
        evaluate = partial(self.graph.evaluate, node)
        width = self.values[node].shape[1]
        scaling = fit_scaling(
            self._all_rows, lambda rows: derived(evaluate, rows.X, rows.y, width=width)
        )
        return scaling.open_ended() if self._is_batch else scaling

    def _run(self, step: Step) -> None:
        """Add a step to the graph, and record what it gives on the sample."""
        source = step.inputs[0]
        encoder = self._encoders.get(source)
        step = step.bound_to(encoder.schema if encoder else None)
        inputs = [self.values[name] for name in step.inputs]
        output, weights = step.checked_output(partial(self._weights_for, step), inputs)
        graph = self.graph.extended(step, **{step.owner: weights})
        self.graph = replace(graph, output=step.name)
        self.values[step.name] = output
        self.scales[step.name] = step.module._output_scale()
        if self._passes_scale_on(step):
            self.scales[step.name] = self.scales.get(source)
        if encoder:
            columns = step.module._columns_out(self.values[source].shape[1])
            if columns is not None:
                self._encoders[step.name] = encoder.select(columns)

    def _weights_for(self, step: Step) -> Weights:
        weights = self.graph.weights.get(step.owner) or self._carried.get(step.owner)
        if not weights and isinstance(step.module, Standardize):
            weights = self._measure(step.inputs[0])._asdict()
        if not weights:
            inputs = (self.values[name] for name in step.inputs)
            weights = step.module.initialize(self._start, *inputs)
        return {name: np.array(array, np.float64) for name, array in weights.items()}


def _check_carried_weights(graph: Graph) -> None:
    arrays = (array for weights in graph.weights.values() for array in weights.values())
    if any(isinstance(array, dict) for array in arrays):
        raise ValueError("weights must name a nested node as '<outer>/<inner>'.")
    unknown = set(graph.weights) - {step.name for step in graph.steps}
    if unknown:
        raise ValueError(f"weights names {sorted(unknown)}, which are not nodes.")


def _on_target_scale(graph: Graph) -> set[str]:
    """The nodes that join or mix predictions, rather than use them as features."""
    wanted = {graph.output} | {name for cost in graph.costs for name in cost.inputs}
    nodes = set()
    for step in reversed(graph.steps):
        is_joining = isinstance(step.module, Concatenate) or step.module._keeps_scale
        is_mixing = isinstance(step.module, Sum | GatedSum)
        if is_mixing or (is_joining and step.name in wanted):
            nodes.add(step.name)
            wanted.update(step.inputs)
    return nodes
