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
_ROWS_PER_SAMPLED = 4
# Only the rows nearest to a border may move. If they prove too few, their number grows.
_MOVABLE_PER_MOVE = 6
_MOVABLE_PER_CLUSTER = 10
_MOVABLE_GROWTH = 3
# A call into the kernel does about this much work, so that Ctrl-C gets through.
_WORK_PER_CALL = 2**27
_WORK_PER_ROW = 10
# Of equally cheap paths the shortest must win. Otherwise a sliver of a split row can
# be passed back and forth, and carry next to nothing each time.
_HOP = 1e-11
# A price this near zero leaves a cluster free to have any size within its limits.
_FREE = 1e-8
# An excess below this share of the total weight counts as none.
_EXCESS_TOLERANCE = 1e-11
# A remainder of a row below this share of that tolerance comes from rounding.
_NEGLIGIBLE = 1e-3

# The outcomes of `_move`.
_BALANCED = 0
_OUT_OF_REACH = 1
_BUSY = 2
# What `_shortest_path` returns in place of a cluster.
_NONE_OVERFULL = -1
_NO_PATH = -2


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
    n_rows, n_clusters = cost.shape
    total = weight.sum()
    tolerance = _EXCESS_TOLERANCE * total
    labels = np.empty(n_rows, np.intp)
    margins = np.empty(n_rows)
    n_movable = 0
    has_sampled = False
    is_balanced = False
    while not is_balanced:
        for block in row_blocks(n_rows, n_clusters):
            _cheapest(cost[block], prices, labels[block], margins[block])
        sizes = np.bincount(labels, weight, n_clusters)
        wanted = _wanted_sizes(sizes, prices, limits, total)
        excess = np.append(sizes - wanted, wanted.sum() - total)
        n_moves = np.abs(excess).sum() / 2 * n_rows / total
        if n_moves > _MANY_MOVES and not has_sampled:
            prices = _prices_from_sample(cost, weight, limits, prices)
            has_sampled = True
            continue

        # Rows far from a border stay put while prices change by less than `reach`.
        n_needed = int(_MOVABLE_PER_MOVE * n_moves) + _MOVABLE_PER_CLUSTER * n_clusters
        n_movable = max(_MOVABLE_GROWTH * n_movable, n_needed)
        reach = np.inf
        if n_movable < n_rows:
            reach = np.partition(margins, n_movable)[n_movable]
        movable = np.flatnonzero(margins <= reach)
        costs, flow = _with_fillers(cost[movable], limits, wanted)
        flow[labels[movable], np.arange(len(movable))] = weight[movable]
        raised = np.append(prices, 0)
        is_balanced = _balance(costs, flow, excess, raised, reach, tolerance)
        prices = raised[:-1] - raised[-1]

    fixed = np.flatnonzero(margins > reach)
    clusters, columns = np.nonzero(flow[:-1, : len(movable)])
    return Plan(
        rows=np.concatenate([fixed, movable[columns]]),
        clusters=np.concatenate([labels[fixed], clusters]),
        amounts=np.concatenate([weight[fixed], flow[clusters, columns]]),
        prices=prices,
    )


def _wanted_sizes(sizes: Array, prices: Array, limits: Array, total: float) -> Array:
    """A positive price holds a cluster at its upper limit, a negative at its lower."""
    lower, upper = limits
    unlimited = np.where(np.abs(prices) > _FREE, np.sign(prices) * total, sizes)
    return np.clip(unlimited, lower, upper)


def _prices_from_sample(
    cost: Readable, weight: Array, limits: Array, prices: Array
) -> Array:
    sample = slice(len(weight) // _ROWS_PER_SAMPLED)
    share = weight[sample].sum() / weight.sum()
    plan = transport(picked(cost, sample), weight[sample], share * limits, prices)
    return plan.prices


def _with_fillers(cost: Array, limits: Array, sizes: Array) -> tuple[Array, Array]:
    """The costs, with a column for each row and filler, and the fillers' flow."""
    n_rows, n_clusters = cost.shape
    lower, upper = limits
    clusters = np.arange(n_clusters)
    fillers = n_rows + clusters
    costs = np.full((n_clusters + 1, n_rows + n_clusters), np.inf)
    costs[:-1, :n_rows] = cost.T
    costs[clusters, fillers] = 0
    costs[-1, fillers] = 0
    flow = np.zeros_like(costs)
    flow[clusters, fillers] = upper - sizes
    flow[-1, fillers] = sizes - lower
    return costs, flow


@exact_kernel
def _cheapest(cost: Array, prices: Array, labels: Array, margins: Array) -> None:
    """Each row's cheapest cluster, and how much more the next one would cost."""
    for i in range(cost.shape[0]):
        best = 0
        lowest = np.inf
        second = np.inf
        for j in range(cost.shape[1]):
            total = cost[i, j] + prices[j]
            best = j if total < lowest else best
            second = min(second, max(total, lowest))
            lowest = min(lowest, total)
        labels[i] = best
        margins[i] = second - lowest


def _balance(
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
    n_paths = 1 + _WORK_PER_CALL // (n_clusters**2 + _WORK_PER_ROW * flow.shape[1])
    room = np.full(n_clusters, reach)
    outcome = _BUSY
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
    previous = np.empty(n_clusters, np.intp)
    path_rows = np.empty(n_clusters, np.intp)
    for _ in range(n_paths):
        sink = _shortest_path(gaps, prices, excess, tolerance, distances, previous)
        if sink < 0:
            return _BALANCED if sink == _NONE_OVERFULL else _OUT_OF_REACH
        for j in range(n_clusters):
            room[j] -= max(distances[sink] - distances[j], 0.0)
            if room[j] < 0:
                return _OUT_OF_REACH
        for j in range(n_clusters):
            prices[j] += max(distances[sink] - distances[j], 0.0)

        # The path carries as much as its narrowest step allows.
        amount = -excess[sink]
        node = sink
        while previous[node] >= 0:
            path_rows[node] = movers[previous[node], node]
            amount = min(amount, flow[previous[node], path_rows[node]])
            node = previous[node]
        amount = min(amount, excess[node])
        excess[node] -= amount
        excess[sink] += amount

        node = sink
        while previous[node] >= 0:
            source = previous[node]
            row = path_rows[node]
            held = flow[source, row]
            moved = amount if held - amount > _NEGLIGIBLE * tolerance else held
            flow[node, row] += moved
            flow[source, row] -= moved
            _offer(cost, row, node, gaps, movers)
            node = source
            _find_movers(cost, flow, node, gaps, movers)
    return _BUSY


@exact_kernel
def _find_movers(
    cost: Array, flow: Array, source: int, gaps: Array, movers: Array
) -> None:
    """Find the cheapest row to move from `source` to each other cluster."""
    for j in range(len(gaps)):
        gaps[source, j] = np.inf
    for row in range(flow.shape[1]):
        if flow[source, row] > 0:
            _offer(cost, row, source, gaps, movers)


@exact_kernel
def _offer(cost: Array, row: int, source: int, gaps: Array, movers: Array) -> None:
    """Make `row` the mover from `source` wherever it is cheaper than the last."""
    for j in range(len(gaps)):
        gap = cost[j, row] - cost[source, row]
        if gap < gaps[source, j]:
            gaps[source, j] = gap
            movers[source, j] = row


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

    Returns that cluster, or else `_NONE_OVERFULL` or `_NO_PATH`.
    """
    is_settled = np.zeros(len(prices), np.bool_)
    outcome = _NONE_OVERFULL
    for j in range(len(prices)):
        distances[j] = np.inf
        previous[j] = -1
        if excess[j] > tolerance:
            distances[j] = 0.0
            outcome = _NO_PATH
    while True:
        node = -1
        lowest = np.inf
        for j in range(len(prices)):
            if not is_settled[j] and distances[j] < lowest:
                node = j
                lowest = distances[j]
        if node < 0:
            return outcome
        if excess[node] < -tolerance / (2 * len(prices)):
            return node
        is_settled[node] = True
        for j in range(len(prices)):
            through = lowest + max(gaps[node, j] + prices[j] - prices[node], 0.0) + _HOP
            if through < distances[j]:
                distances[j] = through
                previous[j] = node
