"""The cheapest way to fill clusters of given capacities, solved exactly.

Each cluster has a price, and a row joins the cluster where its cost plus the price is
lowest. Successive shortest paths raise the prices of overfull clusters until every
capacity is met. The paths run between clusters, so their cost hardly depends on the
number of rows, and prices from a similar problem leave little to do.

A capacity may be a range. Each cluster then has a filler, which takes up the room that
its rows leave, and an extra cluster of price zero holds whatever filler is not needed.
"""

from typing import NamedTuple

import numpy as np

from .._data import Readable, picked, row_blocks
from .._utils import Array, exact_kernel

# With more rows than this out of place, a sample finds better prices first.
_MANY_MOVES = 400
# A call into the kernel does about this much work, so that Ctrl-C gets through.
_WORK_PER_CALL = 2**27
# Of equally cheap paths the shortest must win. Otherwise a sliver of a split row can
# be passed back and forth, and carry next to nothing each time.
_HOP = 1e-11
# A price this near zero leaves a cluster free to have any size within its limits.
_FREE = 1e-8

_BALANCED, _OUT_OF_REACH, _BUSY = range(3)


class Plan(NamedTuple):
    """How much of which row goes to which cluster. Few rows are split."""

    rows: Array
    clusters: Array
    amounts: Array
    prices: Array


def transport(cost: Readable, weight: Array, limits: Array, prices: Array) -> Plan:
    """Share out the shuffled rows' `weight`, starting from `prices`.

    `limits` has a row for the clusters' least sizes, and one for their greatest.
    """
    (n_rows, n_clusters), total = cost.shape, weight.sum()
    labels, margins = np.empty(n_rows, np.intp), np.empty(n_rows)
    n_movable, has_sampled = 0, False
    while True:
        for block in row_blocks(n_rows, n_clusters):
            _cheapest(cost[block], prices, labels[block], margins[block])
        sizes = np.bincount(labels, weight, n_clusters)
        wanted = np.clip(
            np.where(np.abs(prices) > _FREE, np.sign(prices) * total, sizes), *limits
        )
        excess = np.append(sizes - wanted, wanted.sum() - total)
        n_moves = np.abs(excess).sum() / 2 * n_rows / total
        if n_moves > _MANY_MOVES and not has_sampled:
            sample = slice(n_rows // 4)
            share = weight[sample].sum() / total
            prices = transport(
                picked(cost, sample), weight[sample], share * limits, prices
            ).prices
            has_sampled = True
            continue
        # Rows far from a border stay put while prices change by less than `reach`.
        n_movable = max(3 * n_movable, int(6 * n_moves) + 10 * n_clusters)
        reach = (
            np.partition(margins, n_movable)[n_movable]
            if n_movable < n_rows
            else np.inf
        )
        movable = np.flatnonzero(margins <= reach)
        costs, flow = _with_fillers(cost[movable], limits, wanted)
        flow[labels[movable], np.arange(len(movable))] = weight[movable]
        raised = np.append(prices, 0)
        is_balanced = _balanced(costs, flow, excess, raised, reach, 1e-11 * total)
        prices = raised[:-1] - raised[-1]
        if is_balanced:
            break
    fixed = np.flatnonzero(margins > reach)
    clusters, columns = np.nonzero(flow[:-1, : len(movable)])
    return Plan(
        np.concatenate([fixed, movable[columns]]),
        np.concatenate([labels[fixed], clusters]),
        np.concatenate([weight[fixed], flow[clusters, columns]]),
        prices,
    )


def _with_fillers(cost: Array, limits: Array, sizes: Array) -> tuple[Array, Array]:
    """The costs, a column for each row and filler, and the fillers' own flow."""
    n_rows, n_clusters = cost.shape
    costs = np.full((n_clusters + 1, n_rows + n_clusters), np.inf)
    flow, own = np.zeros_like(costs), np.arange(n_clusters)
    costs[:-1, :n_rows], costs[own, n_rows + own], costs[-1, n_rows:] = cost.T, 0, 0
    flow[own, n_rows + own], flow[-1, n_rows:] = limits[1] - sizes, sizes - limits[0]
    return costs, flow


@exact_kernel
def _cheapest(cost: Array, prices: Array, labels: Array, margins: Array) -> None:
    """Each row's cheapest cluster, and how much more the next one would cost."""
    for i in range(cost.shape[0]):
        best, lowest, second = 0, np.inf, np.inf
        for j in range(cost.shape[1]):
            total = cost[i, j] + prices[j]
            best = j if total < lowest else best
            second = min(second, max(total, lowest))
            lowest = min(lowest, total)
        labels[i], margins[i] = best, second - lowest


def _balanced(
    cost: Array,
    flow: Array,
    excess: Array,
    prices: Array,
    reach: float,
    tolerance: float,
) -> bool:
    """Move flow until no cluster has an excess. False if a price would pass `reach`."""
    n_clusters = len(prices)
    # The least that moving a row from one cluster to another costs, and that row.
    gaps = np.empty((n_clusters, n_clusters))
    movers = np.empty((n_clusters, n_clusters), np.intp)
    for source in range(n_clusters):
        _find_movers(cost, flow, source, gaps, movers)
    n_paths = 1 + _WORK_PER_CALL // (n_clusters**2 + 10 * flow.shape[1])
    room, outcome = np.full(n_clusters, reach), _BUSY
    while outcome == _BUSY:
        outcome = _move(
            cost, flow, excess, prices, room, gaps, movers, tolerance, n_paths
        )
    return outcome == _BALANCED


@exact_kernel
def _move(
    cost: Array,
    flow: Array,
    excess: Array,
    prices: Array,
    room: Array,
    gaps: Array,
    movers: Array,
    tolerance: float,
    n_paths: int,
) -> int:
    """Send flow along up to `n_paths` paths. `room` is how far each price may rise."""
    n_clusters = len(prices)
    distances = np.empty(n_clusters)
    previous, path_rows = np.empty(n_clusters, np.intp), np.empty(n_clusters, np.intp)
    for _ in range(n_paths):
        sink = _shortest_path(gaps, prices, excess, tolerance, distances, previous)
        if sink < 0:
            return _BALANCED if sink == -1 else _OUT_OF_REACH
        for j in range(n_clusters):
            room[j] -= max(distances[sink] - distances[j], 0.0)
            if room[j] < 0:
                return _OUT_OF_REACH
        for j in range(n_clusters):
            prices[j] += max(distances[sink] - distances[j], 0.0)

        amount, node = -excess[sink], sink
        while previous[node] >= 0:
            path_rows[node] = movers[previous[node], node]
            amount = min(amount, flow[previous[node], path_rows[node]])
            node = previous[node]
        amount = min(amount, excess[node])
        excess[node] -= amount
        excess[sink] += amount
        node = sink
        while previous[node] >= 0:
            held = flow[previous[node], path_rows[node]]
            # What only rounding would leave behind goes along.
            moved = amount if held - amount > 1e-3 * tolerance else held
            flow[node, path_rows[node]] += moved
            flow[previous[node], path_rows[node]] -= moved
            _offer(cost, path_rows[node], node, gaps, movers)
            node = previous[node]
            _find_movers(cost, flow, node, gaps, movers)
    return _BUSY


@exact_kernel
def _find_movers(
    cost: Array, flow: Array, source: int, gaps: Array, movers: Array
) -> None:
    for j in range(len(gaps)):
        gaps[source, j] = np.inf
    for row in range(flow.shape[1]):
        if flow[source, row] > 0:
            _offer(cost, row, source, gaps, movers)


@exact_kernel
def _offer(cost: Array, row: int, source: int, gaps: Array, movers: Array) -> None:
    for j in range(len(gaps)):
        gap = cost[j, row] - cost[source, row]
        if gap < gaps[source, j]:
            gaps[source, j], movers[source, j] = gap, row


@exact_kernel
def _shortest_path(
    gaps: Array,
    prices: Array,
    excess: Array,
    tolerance: float,
    distances: Array,
    previous: Array,
) -> int:
    """Dijkstra from the overfull clusters to the nearest that has room.

    Returns that cluster, -1 if none is overfull, or -2 if none can be reached.
    """
    is_settled = np.zeros(len(prices), np.bool_)
    outcome = -1
    for j in range(len(prices)):
        distances[j], previous[j] = np.inf, -1
        if excess[j] > tolerance:
            distances[j], outcome = 0.0, -2
    while True:
        node, lowest = -1, np.inf
        for j in range(len(prices)):
            if not is_settled[j] and distances[j] < lowest:
                node, lowest = j, distances[j]
        if node < 0:
            return outcome
        if excess[node] < -tolerance / (2 * len(prices)):
            return node
        is_settled[node] = True
        for j in range(len(prices)):
            through = lowest + max(gaps[node, j] + prices[j] - prices[node], 0.0) + _HOP
            if through < distances[j]:
                distances[j], previous[j] = through, node
