"""A graph of modules."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.path import Path

from .._base import NetworkEstimator
from .._engine import INPUT, TARGET, Cost, Step
from ..modules import Network
from ._base import BLUE, GRAY, GREEN, ORANGE, Display, legend, picture, require
from ._layers import Inputs, Place, layout

_FILLS = {"data": GREEN, "trained": BLUE, "fixed": GRAY, "cost": ORANGE}
_MAX_NODES = 60
_INCHES_PER_COLUMN = 1.7
_INCHES_PER_ROW = 0.62
_LEGEND_INCHES = 1.3


class Node(NamedTuple):
    name: str
    module: str
    kind: str
    inputs: tuple[str, ...]


@picture
class NetworkDisplay(Display):
    """A network's modules from the input down. The output has a heavy border.

    Parameters
    ----------
    nodes : list of tuple
        Each is a name, a description, a kind and the names of its inputs, which come
        before it.
    output : str

    Examples
    --------
    >>> from skmodular.modules import Linear, Network, Tanh
    >>> from skmodular.plot import NetworkDisplay
    >>> network = Network([("hidden", Linear(8)), ("tanh", Tanh()), ("out", Linear())])
    >>> [node.name for node in NetworkDisplay.from_network(network).nodes]
    ['X', 'hidden', 'tanh', 'out']
    """

    nodes: list[Node]
    output: str

    @classmethod
    def from_estimator(
        cls,
        estimator: NetworkEstimator,
        *,
        expand: bool = False,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted estimator's ``network_``, with its scaling and its costs.

        Parameters
        ----------
        estimator : estimator
            Any but ART, ARTMAP, maximum entropy and the Kohonen map. For a committee,
            see `CommitteeDisplay`.
        expand : bool, default=False
            Whether to draw the modules within a nested network, rather than one box.
        ax : matplotlib Axes, default=None

        Returns
        -------
        NetworkDisplay
        """
        require(estimator, NetworkEstimator)
        return cls.from_network(estimator.network_, expand=expand, ax=ax)

    @classmethod
    def from_network(
        cls, network: Network, *, expand: bool = False, ax: Axes | None = None
    ) -> Self:
        """Draw a network, fitted or not.

        Parameters
        ----------
        network : Network
        expand : bool, default=False
            Whether to draw the modules within a nested network, rather than one box.
        ax : matplotlib Axes, default=None

        Returns
        -------
        NetworkDisplay
        """
        nodes, output = _nodes_of(network, expand)
        if len(nodes) > _MAX_NODES:
            raise ValueError(
                f"The network has {len(nodes)} nodes, and a picture holds "
                f"{_MAX_NODES}. print(network) lists them."
            )
        return cls(nodes=nodes, output=output).plot(ax)

    @property
    def _inputs(self) -> Inputs:
        return {node.name: node.inputs for node in self.nodes}

    def _size(self) -> tuple[float, float]:
        places, _ = layout(self._inputs)
        n_columns, n_rows = np.ptp(list(places.values()), axis=0) + 1
        width = n_columns * _INCHES_PER_COLUMN + _LEGEND_INCHES
        height = n_rows * _INCHES_PER_ROW
        return max(4, width), max(2, height)

    def _draw(self, ax: Axes) -> None:
        places, routes = layout(self._inputs)
        for node in self.nodes:
            _draw_node(ax, node, places[node.name], is_output=node.name == self.output)
        for route in routes:
            _draw_link(ax, [places[stop] for stop in route])

        left, top = np.min(list(places.values()), axis=0)
        right, bottom = np.max(list(places.values()), axis=0)
        ax.set(xlim=(left - 0.55, right + 0.55), ylim=(bottom + 0.5, top - 0.5))
        ax.set_axis_off()

        kinds = {node.kind for node in self.nodes}
        handles = [
            Patch(color=_pale(fill), label=kind)
            for kind, fill in _FILLS.items()
            if kind in kinds
        ]
        legend(ax, handles)


def _draw_node(ax: Axes, node: Node, place: Place, *, is_output: bool) -> None:
    box = {
        "boxstyle": "round,pad=0.35",
        "facecolor": _pale(_FILLS[node.kind]),
        "linewidth": 2.2 if is_output else 0.7,
    }
    text = f"{node.name}\n{node.module}".strip()
    ax.text(place.x, place.depth, text, ha="center", va="center", size=8, bbox=box)


def _draw_link(ax: Axes, stops: list[Place]) -> None:
    path = _curve(stops)
    arrow = FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=9, color="0.35")
    ax.add_patch(arrow)


def _pale(color: str) -> tuple[float, ...]:
    return tuple(0.7 + 0.3 * np.array(to_rgb(color)))


def _curve(stops: list[Place]) -> Path:
    """A line through the stops that is upright at each, and ends at the last box."""
    first = stops[0]
    points = [(first.x, float(first.depth))]
    codes = [Path.MOVETO]
    for start, end in pairwise(stops):
        # Straight down to the edge of the box, and then a cubic Bézier curve.
        points += [(start.x, start.depth + 0.25), (start.x, start.depth + 0.6)]
        points += [(end.x, end.depth - 0.7), (end.x, end.depth - 0.3)]
        codes += [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
    return Path(points, codes)


def _nodes_of(network: Network, expand: bool) -> tuple[list[Node], str]:
    """The nodes to draw, and the name of the output among them."""
    graph = network.to_graph()
    names = {step.name for step in graph.steps}

    def drawn_as(name: str) -> str:
        """The node that a step is drawn as: itself, or the network that it is in."""
        outer, _, _ = name.partition("/")
        return outer if outer in names and not expand else name

    nodes = []
    for step in graph.steps:
        if drawn_as(step.name) != step.name:
            continue
        parts = [part for part in graph.steps if drawn_as(part.name) == step.name]
        sources = [drawn_as(source) for part in parts for source in part.inputs]
        inputs = tuple(source for source in sources if source != step.name)
        nodes.append(Node(step.name, _caption(step, parts), _kind(step, parts), inputs))
    read = {name for node in nodes for name in node.inputs}
    data = [Node(name, "", "data", ()) for name in (INPUT, TARGET) if name in read]
    return data + nodes, drawn_as(graph.output)


def _caption(step: Step, parts: list[Step]) -> str:
    module = "Network" if len(parts) > 1 else type(step.module).__name__
    return module if step.owner == step.name else f"{module}, as {step.owner}"


def _kind(step: Step, parts: list[Step]) -> str:
    if isinstance(step.module, Cost):
        return "cost"
    return "trained" if any(part.is_trainable for part in parts) else "fixed"
