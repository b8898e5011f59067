"""Several networks of one shape, trained in one pass.

Each weight gains a leading axis of networks, and a batch holds the same number of rows
for each network. A module without weights then needs no change, and Python's overhead
is paid once for all the networks.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from .._data import Readable, row_blocks
from .._utils import Array
from .module import Module, Weights

# The values that the trained steps read, by node name, and the rows' weights.
Batch = dict[str, Any]
ROW_WEIGHT = "__weight"  # no node can have this name
_CELLS_PER_READ = 2**17

_Result = TypeVar("_Result")


class Stacked:
    """The equations of a module with weights, for `n_networks` at once."""

    def __init__(self, module: Module, n_networks: int) -> None:
        self._module = module
        self._n_networks = n_networks
        # The flag is not inherited, because a subclass may override the equations.
        self._is_vectorized = vars(type(module)).get("_stacks", False)

    def forward(self, weights: Weights, *values: Array) -> Array:
        return _as_rows(self._apply(self._module.forward, weights, values))

    def backward(
        self, weights: Weights, *values: Array
    ) -> Array | tuple[Array | None, ...]:
        back = self._apply(self._module.backward, weights, values)
        if isinstance(back, tuple):
            return tuple(None if grad is None else _as_rows(grad) for grad in back)
        return None if back is None else _as_rows(back)

    def gradient(self, weights: Weights, *values: Array) -> Weights:
        return self._apply(self._module.gradient, weights, values)

    def _apply(
        self,
        equation: Callable[..., _Result],
        weights: Weights,
        values: Sequence[Array],
    ) -> _Result:
        n_networks = self._n_networks
        values = [
            array.reshape(n_networks, len(array) // n_networks, array.shape[1])
            for array in values
        ]
        if self._is_vectorized:
            return equation(weights, *values)
        results = [
            equation(unstacked(weights, i), *(array[i] for array in values))
            for i in range(n_networks)
        ]
        return stacked(results)


def stacked(parts: Sequence[Any]) -> Any:
    """Arrays, or dictionaries or tuples of them, joined along a new first axis."""
    first = parts[0]
    if isinstance(first, dict):
        return {key: stacked([part[key] for part in parts]) for key in first}
    if isinstance(first, tuple):
        return tuple(stacked(entries) for entries in zip(*parts, strict=True))
    return None if first is None else np.array(parts)


def unstacked(weights: Weights, network: int) -> Weights:
    """One network's part of stacked weights."""
    return {name: array[network] for name, array in weights.items()}


def batches_of(
    data: list[Batch], orders: list[Array], edges: list[int]
) -> Iterator[Batch]:
    """The batches between `edges`, with each network's rows in its own order."""
    width = len(data) * sum(values.shape[1] for values in data[0].values())
    batch_size = edges[1]
    # Each read has an overhead, so it serves several batches.
    batches_per_read = max(1, _CELLS_PER_READ // (batch_size * width))
    for first in range(0, len(edges) - 1, batches_per_read):
        read_edges = edges[first : first + batches_per_read + 1]
        offset = read_edges[0]
        read = _read(data, [order[offset : read_edges[-1]] for order in orders])
        for start, stop in pairwise(edge - offset for edge in read_edges):
            yield {
                name: np.concatenate([part[start:stop] for part in parts])
                for name, parts in read.items()
            }


def blocks_of(data: list[Batch], width: int) -> Iterator[Batch]:
    """Every row once. A network with fewer rows is padded with rows of zero weight."""
    lengths = [len(nodes[ROW_WEIGHT]) for nodes in data]
    for block in row_blocks(max(lengths), width * len(data)):
        if len(data) == 1:
            yield {name: values[block] for name, values in data[0].items()}
            continue
        index = np.arange(block.start, min(block.stop, max(lengths)))
        orders = [index % length for length in lengths]
        (batch,) = batches_of(data, orders, edges=[0, len(index)])
        is_real = index < np.c_[lengths]
        batch[ROW_WEIGHT] *= is_real.reshape(-1, 1)
        yield batch


def _read(data: list[Batch], indices: list[Array]) -> dict[str, list[Array]]:
    """For each node, the rows of each network at that network's index."""
    networks = list(zip(data, indices, strict=True))
    return {
        name: [_take(nodes[name], index) for nodes, index in networks]
        for name in data[0]
    }


def _take(table: Readable, index: Array) -> Array:
    return table.take(index, axis=0) if isinstance(table, np.ndarray) else table[index]


def _as_rows(values: Array) -> Array:
    return values.reshape(-1, values.shape[-1])
