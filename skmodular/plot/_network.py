"""A graph of modules."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.path import Path

from .._base import NetworkEstimator
from .._engine import INPUT, TARGET, Cost
from ..modules import Network
from ._base import BLUE, GRAY, GREEN, ORANGE, Display, legend, picture, require
from ._layers import layout

_FILLS = {"data": GREEN, "trained": BLUE, "fixed": GRAY, "cost": ORANGE}
_MAX_NODES = 60
_INCHES = 1.7, 0.62  # for a column and for a row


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
        cls, estimator: Any, *, expand: bool = False, ax: Axes | None = None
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
    def _inputs(self) -> dict[str, tuple[str, ...]]:
        return {node.name: node.inputs for node in self.nodes}

    def _size(self) -> tuple[float, float]:
        width, height = np.ptp(list(layout(self._inputs)[0].values()), axis=0) + 1
        return max(4, width * _INCHES[0] + 1.3), max(2, height * _INCHES[1])

    def _draw(self, ax: Axes) -> None:
        places, routes = layout(self._inputs)
        for name, module, kind, _ in self.nodes:
            box = {"boxstyle": "round,pad=0.35", "facecolor": _pale(_FILLS[kind])}
            border = {"linewidth": 2.2 if name == self.output else 0.7}
            text = f"{name}\n{module}".strip()
            ax.text(
                *places[name], text, ha="center", va="center", size=8, bbox=box | border
            )
        for route in routes:
            ax.add_patch(
                FancyArrowPatch(
                    path=_curve([places[stop] for stop in route]),
                    arrowstyle="-|>",
                    mutation_scale=9,
                    color="0.35",
                )
            )
        lower, upper = (f(list(places.values()), axis=0) for f in (np.min, np.max))
        ax.set(
            xlim=(lower[0] - 0.55, upper[0] + 0.55),
            ylim=(upper[1] + 0.5, lower[1] - 0.5),
        )
        ax.set_axis_off()
        kinds = [kind for kind in _FILLS if any(n.kind == kind for n in self.nodes)]
        legend(ax, handles=[Patch(color=_pale(_FILLS[k]), label=k) for k in kinds])


def _pale(color: str) -> tuple[float, ...]:
    return tuple(0.7 + 0.3 * np.array(to_rgb(color)))


def _curve(stops: list[tuple[float, int]]) -> Path:
    """A line through the stops that is upright at each, and ends at the last box."""
    points = [(stops[0][0], float(stops[0][1]))]
    for (x0, y0), (x1, y1) in pairwise(stops):
        points += [(x0, y0 + 0.25), (x0, y0 + 0.6), (x1, y1 - 0.7), (x1, y1 - 0.3)]
    piece = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
    return Path(points, [Path.MOVETO, *piece * (len(stops) - 1)])


def _nodes_of(network: Network, expand: bool) -> tuple[list[Node], str]:
    graph = network.to_graph()
    names = {step.name for step in graph.steps}

    def box(name: str) -> str:
        """The node that a step is drawn as: itself, or the network that it is in."""
        outer = name.split("/")[0]
        return outer if outer in names and not expand else name

    nodes: dict[str, Node] = {}
    for step in (step for step in graph.steps if box(step.name) == step.name):
        name = step.name
        steps = [s for s in graph.steps if box(s.name) == name]
        is_trained = any(s.is_trainable for s in steps)
        module = "Network" if len(steps) > 1 else type(step.module).__name__
        if step.owner != name:
            module += f", as {step.owner}"
        kind = "trained" if is_trained else "fixed"
        inputs = tuple(box(n) for s in steps for n in s.inputs if box(n) != name)
        nodes[name] = Node(
            name, module, "cost" if isinstance(step.module, Cost) else kind, inputs
        )
    read = {name for node in nodes.values() for name in node.inputs}
    data = [Node(name, "", "data", ()) for name in (INPUT, TARGET) if name in read]
    return [*data, *nodes.values()], box(graph.output)
