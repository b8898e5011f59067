"""Networks as users write them, and their translation to and from flat graphs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import zip_longest
from textwrap import shorten, wrap
from typing import Any, NamedTuple, Self

import numpy as np

from .._data import Schema, as_floats
from .._engine import INPUT, TARGET, Cost, Graph, Module, Step, Weights, plain_step
from .._utils import Array, Constraints, Table
from ._wiring import Columns, Identity

# A printed network fits a terminal. Its last column gets the width that is left.
_LINE_WIDTH = 80
_NAME_WIDTH = 20
_MODULE_WIDTH = 24
_INPUTS_WIDTH = 14
_MAX_MODULE_LINES = 2
_MAX_INPUTS_LINES = 4
_COLUMN_GAP = "  "


class _Node(NamedTuple):
    name: str
    module: Module
    inputs: tuple[str, ...]


class Shared(Module):
    """Apply another node's module, with that node's weights, to other inputs.

    Parameters
    ----------
    source : str
        The name of the node that owns the module and its weights.

    Examples
    --------
    >>> from skmodular.modules import Columns, Linear, Network, Shared
    >>> windows = Network([
    ...     ("early", Columns([0, 1]), "X"),
    ...     ("late", Columns([1, 2]), "X"),
    ...     ("filter", Linear(4), "early"),
    ...     ("same filter", Shared("filter"), "late"),
    ... ])
    """

    def __init__(self, source: str) -> None:
        self.source = source


class Network(Module):
    """Modules joined in an acyclic graph. A network is itself a module.

    Parameters
    ----------
    nodes : list of tuple
        Each is ``(name, module)``, which reads the node before it, or
        ``(name, module, inputs)``, which reads the node or list of nodes named.
        ``"X"`` names the network's input and ``"y"`` the target. A module's settings
        are the nested parameters ``<name>__<setting>``.
    output : str, default=None
        The node that gives the output. None means the last that is not a cost.
    weights : dict, default=None
        For each node name, a dictionary of its weights. Training starts from
        them. Nodes that are left out start afresh. Under an estimator's
        ``standardize=True`` they act on standardised values.
    frozen : bool or list of str, default=False
        The nodes whose weights training leaves alone. True means all.
    roles : dict, default=None
        The names of the nodes that play a known part. In a fitted ``network_``,
        ``"features"`` is the node that `transform` gives, and ``"readout"``, if there
        is one, the linear layer that turns the features into the output.

    Examples
    --------
    >>> from skmodular.modules import Concatenate, Linear, Network, Tanh
    >>> network = Network([
    ...     ("hidden", Linear(8)),
    ...     ("tanh", Tanh()),
    ...     ("skip", Concatenate(), ["tanh", "X"]),
    ...     ("out", Linear()),
    ... ])
    >>> print(network)
    node    module             inputs   weights
    hidden  Linear(n_units=8)  X
    tanh    Tanh()             hidden
    skip    Concatenate()      tanh, X
    out *   Linear()           skip
    """

    _parameter_constraints: Constraints = {
        "nodes": [list, tuple],
        "output": [str, None],
        "weights": [dict, None],
        "frozen": ["boolean", list, tuple],
        "roles": [dict, None],
    }

    def __init__(
        self,
        nodes: Sequence[tuple[Any, ...]],
        *,
        output: str | None = None,
        weights: dict[str, Weights] | None = None,
        frozen: bool | Sequence[str] = False,
        roles: dict[str, str] | None = None,
    ) -> None:
        self.nodes = nodes
        self.output = output
        self.weights = weights
        self.frozen = frozen
        self.roles = roles

    def evaluate(self, X: Table, node: str | None = None) -> Array:
        """Run a network that carries its weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The network's input.
        node : str, default=None
            The node to read. None means the output.

        Returns
        -------
        ndarray of shape (n_samples, n_columns)
        """
        graph = self.to_graph()
        fitted = graph.schemas
        takes_gaps = bool(fitted) and all(schema.takes_gaps for schema in fitted)
        schema = Schema.of(X, takes_gaps, fitted, finds_ids=False, warns=False)
        graph = replace(graph, output=graph[node or graph.output].name)
        cells = as_floats(schema.read(X))
        return _bound_graph(graph, schema, cells[:1]).evaluate(graph.output, cells)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, and with `deep` each node's module and settings."""
        params = super().get_params(deep=False)
        if deep:
            for name, module, _ in _parse(self):
                params[name] = module
                nested = module.get_params().items()
                params |= {f"{name}__{key}": value for key, value in nested}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a node's settings, or by its name a node's module."""
        self.nodes = params.pop("nodes", self.nodes)
        if any(name in params for name, *_ in self.nodes):
            self.nodes = [
                (name, params.pop(name, module), *inputs)
                for name, module, *inputs in self.nodes
            ]
        return super().set_params(**params)

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """Return the network that has the given flat form."""
        nodes = [
            (name, module if owner == name else Shared(owner), inputs)
            for name, module, inputs, owner, _ in graph.steps
        ]
        return cls(
            nodes,
            output=graph.output,
            weights={owner: owned for owner, owned in graph.weights.items() if owned},
            frozen=[step.name for step in graph.steps if step.frozen],
            roles=graph.roles or None,
        )

    def to_graph(self) -> Graph:
        """Return the flat form, with nested networks and shared weights resolved."""
        nodes = _in_order(_parse(self))
        modules = {node.name: node.module for node in nodes}
        frozen = _frozen_names(self, modules)
        steps: list[Step] = []
        weights: dict[str, Weights] = {}
        for name, _, inputs in nodes:
            owner = _owner(name, modules)
            is_frozen = name in frozen or owner in frozen
            step = Step(name, modules[owner], inputs, owner, is_frozen)
            if isinstance(step.module, Network):
                inner = step.module.to_graph()
                steps += _spliced(inner, step)
                for inner_owner, inner_weights in inner.weights.items():
                    weights[f"{owner}/{inner_owner}"] = inner_weights
            else:
                steps += _with_target(step)
        weights |= self.weights or {}
        output = self.output or _last_output(self, modules)
        graph = Graph(steps, output, weights, self.roles or {})
        if isinstance(graph[output].module, Cost):
            raise ValueError(f"output={output!r} is a cost. Name the node it reads.")
        return graph

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        shown = [repr(self.nodes)]
        if self.output:
            shown.append(f"output={self.output!r}")
        if self.weights:
            shown.append("weights={...}")
        if self.frozen is not False:
            shown.append(f"frozen={self.frozen!r}")
        return f"Network({', '.join(shown)})"

    def __str__(self) -> str:
        graph = self.to_graph()
        table = [("node", "module", "inputs", "weights")]
        table += [_describe(graph, step) for step in graph.steps]
        return _formatted(table)


def _formatted(table: Sequence[tuple[str, ...]]) -> str:
    """The table in aligned columns, with long cells wrapped."""
    widths = []
    for j, limit in enumerate([_NAME_WIDTH, _MODULE_WIDTH, _INPUTS_WIDTH]):
        longest = max(len(row[j]) for row in table)
        widths.append(min(longest, limit))
    widths.append(_LINE_WIDTH - sum(widths) - len(_COLUMN_GAP) * len(widths))
    lines = []
    for row in table:
        wrapped = map(wrap, row, widths)
        for cells in zip_longest(*wrapped, fillvalue=""):
            padded = map(str.ljust, cells, widths)
            lines.append(_COLUMN_GAP.join(padded).rstrip())
    return "\n".join(lines)


def _describe(graph: Graph, step: Step) -> tuple[str, str, str, str]:
    """A step's row in the printed table."""
    name = f"{step.name} *" if step.name == graph.output else step.name
    module = repr(step.module)
    module = shorten(module, _MAX_MODULE_LINES * _MODULE_WIDTH, placeholder=" ...)")
    if "(" not in module:
        module = f"{type(step.module).__name__}(...)"
    inputs = ", ".join(step.inputs)
    inputs = shorten(inputs, _MAX_INPUTS_LINES * _INPUTS_WIDTH, placeholder=" ...")
    return name, module, inputs, _describe_weights(graph, step)


def _describe_weights(graph: Graph, step: Step) -> str:
    if step.owner != step.name:
        notes = [f"shared with {step.owner}"]
    else:
        notes = [
            f"{name} {'x'.join(map(str, array.shape))}"
            for name, array in graph.weights.get(step.owner, {}).items()
        ]
    if step.frozen and step.module._starts_weights():
        notes.append("frozen")
    return ", ".join(notes)


def _parse(network: Network) -> list[_Node]:
    """Each node with its inputs spelled out."""
    nodes = []
    taken = {INPUT, TARGET, *Network._parameter_constraints}
    previous = INPUT
    for written in network.nodes:
        node = _parse_node(written, previous)
        if node.name in taken or "__" in node.name:
            raise ValueError(
                f"The node name {node.name!r} is used twice, is reserved or holds "
                "'__'. Choose another."
            )
        taken.add(node.name)
        nodes.append(node)
        if not isinstance(node.module, Cost):
            previous = node.name
    return nodes


def _parse_node(node: tuple[Any, ...], previous: str) -> _Node:
    match node:
        case (str(name), Module() as module):
            return _Node(name, module, (previous,))
        case (str(name), Module() as module, str(source)):
            return _Node(name, module, (source,))
        case (str(name), Module() as module, [*sources]):
            return _Node(name, module, tuple(sources))
    raise ValueError(
        "A node is (name, module) or (name, module, inputs), where module is an "
        f"instance of a Module; Fitted makes one of a fitted estimator. Got {node!r}."
    )


def _in_order(nodes: list[_Node]) -> list[_Node]:
    """The nodes, each after its inputs; as they were written, if that will do."""
    position = {INPUT: -1, TARGET: -1} | {node.name: i for i, node in enumerate(nodes)}
    is_sorted = True
    for name, _, inputs in nodes:
        for source in inputs:
            if source not in position:
                raise ValueError(
                    f"Node {name!r} reads {source!r}, which does not exist. Choose "
                    f"from {list(position)}."
                )
            is_sorted &= position[source] < position[name]
    if is_sorted:
        return nodes
    sorter = TopologicalSorter({node.name: node.inputs for node in nodes})
    try:
        order = list(sorter.static_order())
    except CycleError as error:
        _, names = error.args
        cycle = " -> ".join(map(repr, names))
        raise ValueError(f"The nodes {cycle} form a cycle. Remove a link.") from None
    return [nodes[position[name]] for name in order if position[name] >= 0]


def _frozen_names(network: Network, modules: dict[str, Module]) -> set[str]:
    if isinstance(network.frozen, bool | np.bool):
        return set(modules) if network.frozen else set()
    if isinstance(network.frozen, str) or not isinstance(network.frozen, Iterable):
        raise ValueError(
            f"frozen must be True, False or a list of names: {network.frozen!r}."
        )
    unknown = [name for name in network.frozen if name not in modules]
    if unknown:
        raise ValueError(f"frozen names {unknown}, but the nodes are {list(modules)}.")
    return set(network.frozen)


def _owner(name: str, modules: dict[str, Module]) -> str:
    """The node whose module and weights a node uses: itself, unless it is `Shared`."""
    module = modules[name]
    if not isinstance(module, Shared):
        return name
    source = module.source
    if source not in modules or isinstance(modules[source], Shared):
        raise ValueError(
            f"Node {name!r} shares the weights of {source!r}, which does not own any. "
            "Name the node that holds the module."
        )
    return source


def _last_output(network: Network, modules: dict[str, Module]) -> str:
    for name, *_ in reversed(network.nodes):
        if not isinstance(modules[name], Cost):
            return name
    raise ValueError("The network is empty. Give it a module that is not a cost.")


def _spliced(inner: Graph, outer: Step) -> Iterator[Step]:
    """The steps behind a nested network's output and costs, as ``<outer>/<inner>``."""
    _require_inputs(outer)
    outside = {INPUT: outer.inputs[0], TARGET: TARGET}

    def rename(name: str) -> str:
        return outside.get(name, f"{outer.name}/{name}")

    costs = [cost.name for cost in inner.costs]
    for step in inner.upstream([inner.output, *costs]):
        yield Step(
            name=rename(step.name),
            module=step.module,
            inputs=tuple(map(rename, step.inputs)),
            owner=f"{outer.owner}/{step.owner}",
            frozen=step.frozen or outer.frozen,
        )
    yield plain_step(outer.name, Identity(), rename(inner.output))


def _with_target(step: Step) -> Iterator[Step]:
    """The step, with the target as a cost's last input unless it names its own."""
    cost = step.module
    lacks_one = len(step.inputs) + 1 == cost.n_inputs
    if isinstance(cost, Cost) and cost._reads_target and lacks_one:
        target = TARGET
        if cost.columns is not None:
            target = f"{step.name}/y"
            yield plain_step(target, Columns(cost.columns), TARGET)
        step = step._replace(inputs=(*step.inputs, target))
    _require_inputs(step)
    yield step


def _bound_graph(graph: Graph, schema: Schema, row: Array) -> Graph:
    """The steps behind the output, once one row has shown that they can run."""
    steps = []
    values = {INPUT: row}
    graph = replace(graph, steps=graph.upstream([graph.output]))
    for step, table in graph.with_schemas(schema):
        if TARGET in step.inputs:
            raise ValueError(f"Node {step} needs a target. Read another node.")
        weights = graph.weights.get(step.owner, {})
        if step.module._starts_weights() and not weights:
            raise ValueError(
                f"Node {step} has no weights. Fit an estimator with this network, and "
                "evaluate its network_."
            )
        step = step.bound_to(table)
        steps.append(step)
        floats = {name: np.asarray(array, float) for name, array in weights.items()}
        inputs = [values[name] for name in step.inputs]
        values[step.name], floats = step.checked_output(floats.copy, inputs)
        graph = graph.extended(**{step.owner: floats})
    return replace(graph, steps=steps)


def _require_inputs(step: Step) -> None:
    expected = step.module.n_inputs
    is_right = len(step.inputs) == expected if expected else bool(step.inputs)
    if not is_right:
        raise ValueError(
            f"Node {step} takes {expected or 'at least 1'} input(s), but is given "
            f"{list(step.inputs)}. Concatenate joins several into one."
        )
