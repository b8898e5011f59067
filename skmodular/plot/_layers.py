"""Laying an acyclic graph out in layers. Long links bend round the nodes."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from .._engine import INPUT

Inputs = dict[str, tuple[str, ...]]
_BEND_WIDTH = 0.3


def layout(inputs: Inputs) -> tuple[dict[Any, tuple[float, int]], list[list[Any]]]:
    """The place of each node and bend, and the stops of each link."""
    depths: dict[Any, int] = _depths(inputs)
    routes = []
    for name, sources in inputs.items():
        for source in dict.fromkeys(sources):
            bends = {(source, d): d for d in range(depths[source] + 1, depths[name])}
            depths |= bends
            routes.append([source, *bends, name])
    links = dict.fromkeys(pair for route in routes for pair in pairwise(route))
    places: dict[Any, tuple[float, int]] = {}
    for depth in sorted(set(depths.values())):
        right = max((x + 1 for x, d in places.values() if d == depth - 1), default=0)
        wishes = {
            name: np.mean([places[a][0] for a, b in links if b == name] or [right])
            for name in depths
            if depths[name] == depth
        }
        row = sorted(wishes, key=wishes.__getitem__)
        widths = np.array([1 if name in inputs else _BEND_WIDTH for name in row])
        packed = np.cumsum(widths) - widths / 2
        # The nearest places to the wishes that keep the row's order and its gaps.
        shifts = isotonic_regression([wishes[name] for name in row] - packed).x
        places |= {n: (x, depth) for n, x in zip(row, packed + shifts, strict=True)}
    return places, routes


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
