"""A network laid out flat: its steps in an order in which they can run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from .._data import Readable, Schema, map_blocks
from .._utils import Array, check_params
from .module import Cost, Module, Weights

INPUT = "X"
TARGET = "y"
# The roles that a graph may declare: the node that `transform` gives, and the linear
# layer that turns it into the output.
FEATURES = "features"
READOUT = "readout"


class Step(NamedTuple):
    """One use of a module. `owner` names its weights, which several steps may share."""

    name: str
    module: Module
    inputs: tuple[str, ...]
    owner: str
    frozen: bool = False

    def __str__(self) -> str:
        return f"{self.name!r} ({type(self.module).__name__})"

    @property
    def is_trainable(self) -> bool:
        module = self.module
        return module._starts_weights() and module._is_trainable and not self.frozen

    def bound_to(self, schema: Schema | None) -> Self:
        """The step for a first input with these columns, if it is a table."""
        return self._replace(module=self.module._bound_to(schema, f"Node {self}"))

    def checked_output(
        self, weights: Callable[[], Weights], inputs: list[Array]
    ) -> tuple[Array, Weights]:
        """Run the module on a sample, with errors that name the node."""
        try:
            check_params(self.module)
        except ValueError as error:
            raise type(error)(f"In node {self}: {error}") from None
        try:
            initial_weights = weights()
            self.module.check(initial_weights, *inputs)
            output = self.module.forward(initial_weights, *inputs)
        except (ValueError, IndexError, KeyError) as error:
            raise ValueError(self._cannot_read(inputs, error)) from error
        self._check_output(output, n_rows=len(inputs[0]))
        return output, initial_weights

    def _cannot_read(self, inputs: list[Array], error: Exception) -> str:
        """The message for a module that raised `error` on its inputs."""
        widths = ", ".join(
            f"{name!r} of width {values.shape[1]}"
            for name, values in zip(self.inputs, inputs, strict=True)
        )
        reason = f"it has no weight {error}" if isinstance(error, KeyError) else error
        return f"Node {self} cannot read {widths}: {reason}."

    def _check_output(self, output: Array, n_rows: int) -> None:
        shape = np.shape(output)
        is_cost = isinstance(self.module, Cost)
        if len(shape) != 2 or shape[0] != n_rows or (is_cost and shape[1] != 1):
            wanted = f"({n_rows}, {1 if is_cost else 'n_columns'})"
            raise ValueError(
                f"Node {self} must give an array of shape {wanted}, not {shape}."
            )
        if not (self.module._keeps_scale or np.isfinite(output).all()):
            raise ValueError(
                f"Node {self} gives NaN or infinity with its starting weights."
            )


def plain_step(name: str, module: Module, *inputs: str) -> Step:
    """A step that owns its weights."""
    return Step(name, module, inputs, name)


@dataclass(frozen=True)
class Graph:
    """Steps that each come after their inputs, and the weights of their owners.

    `roles` names the nodes that other code may ask for by what they do.
    """

    steps: list[Step]
    output: str
    weights: dict[str, Weights]
    roles: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Step:
        for step in self.steps:
            if step.name == name:
                return step
        names = [step.name for step in self.steps]
        raise ValueError(f"The network has no node {name!r}. Choose from {names}.")

    @property
    def costs(self) -> list[Step]:
        return [step for step in self.steps if isinstance(step.module, Cost)]

    def origin(self, name: str, past: tuple[type, ...] = ()) -> Step:
        """The step that computes a node's values, past any that only hand them on."""
        step = self[name]
        while step.inputs[0] not in (INPUT, TARGET) and (
            step.module._is_identity or isinstance(step.module, past)
        ):
            step = self[step.inputs[0]]
        return step

    def weights_of(self, role: str) -> Weights:
        return self.weights[self.roles[role]]

    def free_name(self, name: str) -> str:
        """The name, with primes after it if a node has it already."""
        taken = {step.name for step in self.steps}
        while name in taken:
            name += "'"
        return name

    def with_roles(self, **roles: str) -> Self:
        return replace(self, roles=self.roles | roles)

    def trainable_owners(self, steps: list[Step]) -> list[str]:
        """The owners of the weights in `steps` that training is free to change."""
        frozen = {
            step.owner
            for step in self.steps
            if step.frozen or not step.module._is_trainable
        }
        owners = dict.fromkeys(step.owner for step in steps)
        return [
            owner for owner in owners if self.weights.get(owner) and owner not in frozen
        ]

    def trained_owners(self) -> list[str]:
        """The trainable owners that a cost depends on."""
        return self.trainable_owners(self.upstream(step.name for step in self.costs))

    def extended(self, *steps: Step, **weights: Weights) -> Self:
        """The graph with more steps, and with new weights for the owners named."""
        return replace(
            self, steps=[*self.steps, *steps], weights=self.weights | weights
        )

    def with_output(self, name: str, module: Module, weights: Weights) -> Self:
        """The graph with one more module after its output."""
        graph = self.extended(plain_step(name, module, self.output), **{name: weights})
        return replace(graph, output=name)

    def upstream(self, names: Iterable[str]) -> list[Step]:
        """The steps that must run to give the values of `names`."""
        needed = set(names)
        steps = []
        for step in reversed(self.steps):
            if step.name in needed:
                needed.update(step.inputs)
                steps.append(step)
        return steps[::-1]

    def with_schemas(self, schema: Schema) -> Iterator[tuple[Step, Schema | None]]:
        """Each step, and the schema of its first input if that is part of the table."""
        schemas = {INPUT: schema}
        for step in self.steps:
            table = schemas.get(step.inputs[0])
            yield step, table
            if table and step.module._keeps_scale:
                columns = step.bound_to(table).module._columns_out(table.n_columns)
                assert columns is not None  # such a module only passes columns on
                schemas[step.name] = table.select(columns)

    @property
    def schemas(self) -> list[Schema]:
        """The schemas of the tables that its fitted modules were fitted on."""
        schemas = (step.module._fitted_schema() for step in self.steps)
        return [schema for schema in schemas if schema]

    def run(self, step: Step, values: dict[str, Array]) -> Array:
        inputs = [values[name] for name in step.inputs]
        return step.module.forward(self.weights.get(step.owner, {}), *inputs)

    def evaluate(
        self,
        name: str,
        X: Readable,
        y: Readable | None = None,
        known: dict[str, Array] | None = None,
    ) -> Array:
        """The output of one node, computed a block of rows at a time.

        Nodes whose values are `known` are not run.
        """
        y = np.empty((len(X), 0)) if y is None else y
        tables = {INPUT: X, TARGET: y, **(known or {})}
        steps = [step for step in self.upstream([name]) if step.name not in tables]

        def output(*blocks: Array) -> Array:
            values = dict(zip(tables, blocks, strict=True))
            for step in steps:
                values[step.name] = self.run(step, values)
            return values[name]

        return map_blocks(output, *tables.values(), width=self.width)

    def jacobian(self, name: str, X: Array, source: str = INPUT) -> Array:
        """A node's derivatives by `source`, of shape (n_rows, n_outputs, n_inputs)."""
        steps = self.upstream([name])
        values = {INPUT: X}
        for step in steps:
            values[step.name] = self.run(step, values)
        between = _downstream(source, steps)

        def derivatives(direction: Array) -> Array:
            grads = {name: np.tile(direction, (len(X), 1))}
            for step in reversed(between):
                if step.name not in grads:
                    continue
                weights = self.weights.get(step.owner, {})
                arguments = [values[node] for node in (step.name, *step.inputs)]
                back = step.module.backward(weights, grads[step.name], *arguments)
                pass_back(back, enumerate(step.inputs), values, grads)
            return grads.get(source, np.zeros_like(values[source]))

        directions = np.eye(values[name].shape[1])
        return np.stack([derivatives(direction) for direction in directions], axis=1)

    @property
    def width(self) -> int:
        """About how many columns the widest node has."""
        lengths = (
            length
            for weights in self.weights.values()
            for array in weights.values()
            for length in array.shape
        )
        return max(lengths, default=1)


def pass_back(
    back: Array | tuple[Array | None, ...],
    inputs: Iterable[tuple[int, str]],
    values: dict[str, Array],
    grads: dict[str, Array],
) -> None:
    """Add what a backward equation gave to the `grads` of some inputs, by position."""
    for position, name in inputs:
        grad = back[position] if isinstance(back, tuple) else back
        if grad is None:
            grad = np.zeros_like(values[name])
        # Where a node fans out, its consumers' gradients add up.
        grads[name] = grads[name] + grad if name in grads else grad


def _downstream(source: str, steps: list[Step]) -> list[Step]:
    """The steps whose values depend on those of the node `source`."""
    reached = {source}
    dependent = []
    for step in steps:
        if reached.intersection(step.inputs):
            reached.add(step.name)
            dependent.append(step)
    return dependent
