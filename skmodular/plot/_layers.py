"""Laying an acyclic graph out in layers. Long links bend round the nodes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from .._engine import INPUT

_BEND_WIDTH = 0.3  # a node is 1 wide


class Bend(NamedTuple):
    """Where the links from `source` pass through a layer."""

    source: str
    depth: int


class Place(NamedTuple):
    x: float
    depth: int


Inputs = dict[str, tuple[str, ...]]
# A link stops at its two nodes, which go by their names, and at the bends between.
Stop = str | Bend
Route = list[Stop]


def layout(inputs: Inputs) -> tuple[dict[Stop, Place], list[Route]]:
    """The place of each node and bend, and the stops of each link."""
    node_depths = _depths(inputs)
    routes = _routes(inputs, node_depths)
    depths: dict[Stop, int] = dict(node_depths.items())
    for route in routes:
        depths |= {stop: stop.depth for stop in route if isinstance(stop, Bend)}
    links = dict.fromkeys(pair for route in routes for pair in pairwise(route))

    places: dict[Stop, Place] = {}
    for depth in sorted(set(depths.values())):
        above = [place.x for place in places.values() if place.depth == depth - 1]
        right_edge = max(above) + 1 if above else 0
        # A stop is best placed under its sources or, if it has none, to the right.
        preferred = {}
        for stop in depths:
            if depths[stop] == depth:
                sources = [places[start].x for start, end in links if end == stop]
                preferred[stop] = float(np.mean(sources or [right_edge]))
        places |= {stop: Place(x, depth) for stop, x in _spread(preferred).items()}
    return places, routes


def _routes(inputs: Inputs, depths: dict[str, int]) -> list[Route]:
    routes: list[Route] = []
    for name, sources in inputs.items():
        for source in dict.fromkeys(sources):
            crossed = range(depths[source] + 1, depths[name])
            bends = [Bend(source, depth) for depth in crossed]
            routes.append([source, *bends, name])
    return routes


def _spread(preferred: dict[Stop, float]) -> dict[Stop, float]:
    """The positions nearest to the preferred ones at which no stops overlap."""
    row = sorted(preferred, key=preferred.__getitem__)
    widths = np.array([_BEND_WIDTH if isinstance(stop, Bend) else 1 for stop in row])
    packed = np.cumsum(widths) - widths / 2
    shifts = isotonic_regression([preferred[stop] for stop in row] - packed).x
    return dict(zip(row, packed + shifts, strict=True))


def _depths(inputs: Inputs) -> dict[str, int]:
    depths: dict[str, int] = {}
    reached = {INPUT}
    for name, sources in inputs.items():
        depths[name] = max((depths[source] + 1 for source in sources), default=0)
        if reached.intersection(sources):
            reached.add(name)
    # What the input does not reach, such as the target, sits just above its use.
    for name in reversed(inputs):
        uses = [depths[user] for user, sources in inputs.items() if name in sources]
        if name not in reached and uses:
            depths[name] = min(uses) - 1
    return depths
