"""Bringing a user's network to life on data: units, widths and starting weights."""

from functools import partial

import numpy as np

from .._core.chunks import AllRows
from .._core.params import check_params
from .._core.rows import Rows
from .._core.scaling import Scaling
from .._core.types import Array, Rng
from .._core.views import Readable, derived
from ._activations import Softmax
from ._base import Cost, Module, Start, Weights
from ._costs import are_probabilities
from ._graph import INPUT, TARGET, Graph, Step
from ._units import Standardize
from ._wiring import Columns, Concatenate, GatedSum, Sum, column_positions

# Modules start their weights from this many rows.
_SAMPLE_SIZE = 2000


class Builder:
    """Adds steps to a graph one by one, running each on a sample of the rows.

    The input, and what fitted models give, are in the user's units. A module that
    needs those gets them; for any other, a `Standardize` is put in between. A model's
    prediction that is summed or compared gets the target's scale rather than its own,
    so that it keeps its meaning.

    Attributes
    ----------
    graph : Graph
        The steps so far. Its output is the last of them.
    values : dict
        Each node's output on the sample.
    units : dict
        "target" or "other" for each node that is in the user's units.
    """

    def __init__(
        self,
        rows: Rows,
        rng: Rng,
        source: Graph,
        *,
        n_outputs: int,
        feature_names: list[str] | None = None,
        y_scaling: Scaling | None = None,
        standardize: bool = False,
        is_batch: bool = False,
        larger: AllRows | None = None,
    ) -> None:
        sample = rows.head(_SAMPLE_SIZE)
        self.graph = Graph([], INPUT, {})
        self.values = {INPUT: sample.X, TARGET: sample.y}
        self.units: dict[str, str | None] = {INPUT: "other"}
        self._table, self._y_scaling = larger or rows, y_scaling
        self._standardize, self._is_batch = standardize, is_batch
        self._start = Start(rng, sample.y, sample.weight, n_outputs, rows.has_classes)
        self._names = {INPUT: feature_names}
        self._carried = source.weights
        self._taken = {step.name for step in source.steps}
        self._predictions = _on_target_scale(source)
        self._scalings: dict[tuple[str, int], Scaling] = {}
        self._adapters: dict[tuple[str, str, bytes], str] = {}
        nested = (w for owned in self._carried.values() for w in owned.values())
        if any(isinstance(weights, dict) for weights in nested):
            raise ValueError("weights must name a nested node as '<outer>/<inner>'.")
        if unknown := set(self._carried) - self._taken:
            raise ValueError(f"weights names {sorted(unknown)}, which are not nodes.")

    def add(self, step: Step) -> None:
        """Add a step of the user's, and whatever must come before it."""
        module = step.module
        try:
            check_params(module)
        except ValueError as error:
            raise type(error)(f"In node {step}: {error}") from None
        inputs = self._inputs_of(step)
        if isinstance(module, Cost) and module.reads == "probabilities":
            inputs[0] = self.as_probabilities(inputs[0])
        if isinstance(module, Columns):
            width, names = self.values[inputs[0]].shape[1], self._names.get(inputs[0])
            if (
                step.inputs == (TARGET,)
                and np.asarray(module.columns).dtype.kind in "OU"
                and not isinstance(module.columns, slice)
            ):
                raise ValueError(
                    f"Node {step} names columns of y. Give their positions."
                )
            module = Columns(
                column_positions(module.columns, width, names, f"Node {step}")
            )
        self._run(step._replace(module=module, inputs=tuple(inputs)))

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

    def _inputs_of(self, step: Step) -> list[str]:
        """The step's inputs, each in the units that the step needs."""
        module, inputs = step.module, []
        if module._reads_user_units() or self._passes_units_on(step):
            return list(step.inputs)
        is_on_target_scale = isinstance(module, Cost) or step.name in self._predictions
        column, is_centered = 0, False
        for position, source in enumerate(step.inputs):
            units, width = self.units.get(source), self.values[source].shape[1]
            is_prediction = units == "target" and is_on_target_scale
            if self._y_scaling and (source == TARGET or is_prediction):
                mean, scale = np.take(
                    self._y_scaling, range(column, column + width), 1, mode="wrap"
                )
                # The terms of a sum have one mean between them.
                source = self._scaled(source, Scaling(mean * (not is_centered), scale))
                is_centered = isinstance(module, Sum)
            elif units:
                # Uses of one set of weights share one scaling, to stay one map.
                key = step.owner, position
                if key not in self._scalings:
                    self._scalings[key] = self._scaling(source, self._standardize)
                source = self._scaled(source, self._scalings[key])
            column += width if isinstance(module, Concatenate) else 0
            inputs.append(source)
        return inputs

    def _passes_units_on(self, step: Step) -> bool:
        units = {self.units.get(source) for source in step.inputs}
        if isinstance(step.module, Sum | Concatenate):
            return units == {"target"}
        return step.module._keeps_units and TARGET not in step.inputs

    def _scaled(self, source: str, scaling: Scaling) -> str:
        module = Standardize(self._names.get(source))
        return self._adapter("scaled", source, module, scaling._asdict())

    def _adapter(self, kind: str, source: str, module: Module, weights: Weights) -> str:
        key = kind, source, b"".join(array.tobytes() for array in weights.values())
        if key not in self._adapters:
            self._adapters[key] = self.append(
                f"{kind} {source}", module, source, weights
            )
        return self._adapters[key]

    def _scaling(self, node: str, is_measured: bool) -> Scaling:
        if not is_measured:
            # Even a scaling that changes nothing marks where the user's units go in,
            # which a larger network will need to know.
            return Scaling.identity(self.values[node].shape[1])
        # On all rows: in a sample, a rare column may look constant.
        graph = self.graph
        width = self.values[node].shape[1]
        scaling = self._table.scaling(
            lambda rows: derived(
                partial(graph.evaluate, node), rows.X, rows.y, width=width
            )
        )
        return scaling.open_ended() if self._is_batch else scaling

    def _run(self, step: Step) -> None:
        module, source = step.module, step.inputs[0]
        inputs = [self.values[name] for name in step.inputs]
        self._check_names(step)
        try:
            weights = self._weights_for(step)
            module.check(weights, *inputs)
            output = module.forward(weights, *inputs)
        except (ValueError, IndexError, KeyError) as error:
            widths = ", ".join(
                f"{n!r} of width {self.values[n].shape[1]}" for n in step.inputs
            )
            reason = (
                f"it has no weight {error}" if isinstance(error, KeyError) else error
            )
            raise ValueError(f"Node {step} cannot read {widths}: {reason}.") from error
        _check_output(step, output, len(inputs[0]))

        self.graph = Graph(
            [*self.graph.steps, step],
            step.name,
            self.graph.weights | {step.owner: weights},
        )
        self.values[step.name] = output
        self.units[step.name] = module._output_units()
        if self._passes_units_on(step):
            self.units[step.name] = self.units.get(source)
            if module._keeps_units and (names := self._names.get(source)):
                picked = (
                    module.columns if isinstance(module, Columns) else range(len(names))
                )
                self._names[step.name] = [names[i] for i in picked]

    def _weights_for(self, step: Step) -> Weights:
        weights = self.graph.weights.get(step.owner) or self._carried.get(step.owner)
        if not weights and isinstance(step.module, Standardize):
            weights = self._scaling(step.inputs[0], is_measured=True)._asdict()
        if not weights:
            inputs = (self.values[name] for name in step.inputs)
            weights = step.module.initialize(self._start, *inputs)
        return {
            name: np.array(array, dtype=np.float64) for name, array in weights.items()
        }

    def _check_names(self, step: Step) -> None:
        expected = getattr(step.module, "feature_names", None)
        given = self._names.get(step.inputs[0])
        if expected and given and list(expected) != given:
            raise ValueError(
                f"Node {step} was fitted on the columns {expected}, but gets {given}. "
                f"Put Columns({expected}) before it."
            )


def _on_target_scale(graph: Graph) -> set[str]:
    """The nodes that join or mix predictions, rather than use them as features."""
    wanted = {graph.output} | {name for cost in graph.costs for name in cost.inputs}
    nodes = set()
    for step in reversed(graph.steps):
        is_joining = isinstance(step.module, Concatenate) or step.module._keeps_units
        if isinstance(step.module, Sum | GatedSum) or (
            is_joining and step.name in wanted
        ):
            nodes.add(step.name)
            wanted.update(step.inputs)
    return nodes


def ready(graph: Graph, X: Readable, feature_names: list[str]) -> Graph:
    """The steps behind the output, once it is sure that they can run on `X` as is."""
    rows = Rows(X[:1], np.empty((1, 0)), np.ones(1))
    builder = Builder(
        rows, np.random.default_rng(0), graph, n_outputs=1, feature_names=feature_names
    )
    for step in graph.upstream([graph.output]):
        if TARGET in step.inputs:
            raise ValueError(f"Node {step} needs a target. Read another node.")
        if step.module._starts_weights() and not graph.weights.get(step.owner):
            raise ValueError(
                f"Node {step} has no weights. Fit an estimator with this network, and "
                "evaluate its network_."
            )
        builder.add(step)
    return builder.graph


def _check_output(step: Step, output: Array, n_rows: int) -> None:
    shape = np.shape(output)
    is_cost = isinstance(step.module, Cost)
    if len(shape) != 2 or shape[0] != n_rows or (is_cost and shape[1] != 1):
        wanted = f"({n_rows}, {1 if is_cost else 'n_columns'})"
        raise ValueError(
            f"Node {step} must give an array of shape {wanted}, not {shape}."
        )
    if not np.isfinite(output).all():
        raise ValueError(
            f"Node {step} gives NaN or infinity with its starting weights."
        )
