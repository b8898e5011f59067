"""Several networks of one shape, trained in one pass.

Each weight gains a first axis of networks, and a batch holds an equal run of rows for
each. A module without weights then needs no change, and Python's share of a step is
paid once for all.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._data import Readable, row_blocks
from .._utils import Array
from .module import Module, Weights

# The values that the trained steps read, by node name, and the rows' weights.
Batch = dict[str, Any]
ROW_WEIGHT = "__weight"  # no node can have this name
_CELLS_PER_READ = 2**17


class Stacked:
    """The equations of a module with weights, for `n_networks` at once."""

    def __init__(self, module: Module, n_networks: int) -> None:
        self._module, self._n_networks = module, n_networks
        # A subclass may have equations of its own.
        self._is_native = vars(type(module)).get("_stacks", False)

    def forward(self, weights: Weights, *values: Array) -> Array:
        return _as_rows(self._apply(self._module.forward, weights, values))

    def backward(self, weights: Weights, *values: Array) -> Any:
        back = self._apply(self._module.backward, weights, values)
        return tuple(map(_as_rows, back)) if isinstance(back, tuple) else _as_rows(back)

    def gradient(self, weights: Weights, *values: Array) -> Weights:
        return self._apply(self._module.gradient, weights, values)

    def _apply(self, equation: Any, weights: Weights, values: Sequence[Array]) -> Any:
        n = self._n_networks
        values = [x.reshape(n, len(x) // n, x.shape[1]) for x in values]
        if self._is_native:
            return equation(weights, *values)
        return stacked(
            [
                equation(
                    {name: w[i] for name, w in weights.items()}, *(x[i] for x in values)
                )
                for i in range(n)
            ]
        )


def stacked(parts: list[Any]) -> Any:
    """Arrays, or dictionaries or tuples of them, joined along a new first axis."""
    if isinstance(parts[0], dict):
        return {key: stacked([part[key] for part in parts]) for key in parts[0]}
    if isinstance(parts[0], tuple):
        return tuple(stacked(list(own)) for own in zip(*parts, strict=True))
    return None if parts[0] is None else np.array(parts)


def batches_of(
    data: list[Batch], orders: list[Array], edges: list[int]
) -> Iterator[Batch]:
    """The batches between `edges` of each network's order of its own rows."""
    width = len(data) * sum(values.shape[1] for values in data[0].values())
    n_together = max(1, _CELLS_PER_READ // (edges[1] * width))
    for first in range(0, len(edges) - 1, n_together):
        own = edges[first : first + n_together + 1]
        read = {
            name: [
                _take(d[name], o[own[0] : own[-1]])
                for d, o in zip(data, orders, strict=True)
            ]
            for name in data[0]
        }
        for start, stop in pairwise(edge - own[0] for edge in own):
            yield {
                name: np.concatenate([x[start:stop] for x in parts])
                for name, parts in read.items()
            }


def blocks_of(data: list[Batch], width: int) -> Iterator[Batch]:
    """Every row once. A network with fewer rows gets others of no weight."""
    lengths = [len(own[ROW_WEIGHT]) for own in data]
    for block in row_blocks(max(lengths), width * len(data)):
        if len(data) == 1:
            yield {name: values[block] for name, values in data[0].items()}
            continue
        index = np.arange(block.start, min(block.stop, max(lengths)))
        (batch,) = batches_of(data, [index % n for n in lengths], [0, len(index)])
        batch[ROW_WEIGHT] *= (index < np.c_[lengths]).reshape(-1, 1)
        yield batch


def _take(table: Readable, index: Array) -> Array:
    return table.take(index, axis=0) if isinstance(table, np.ndarray) else table[index]


def _as_rows(values: Any) -> Any:
    return None if values is None else values.reshape(-1, values.shape[-1])
