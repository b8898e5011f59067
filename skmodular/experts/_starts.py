"""Where a mixture's training begins."""

import numpy as np

from .._base import Job, first_best
from .._data import Rows, Scaling, first_rows
from .._engine import Descent, Graph, Training, epochs_for
from .._families import FamilyLike, family_of
from .._numerics import (
    distances_to_own,
    kmeans,
    levels,
    n_branches,
    nearest,
    softmax,
    squared_distances,
)
from .._utils import Array, Rng
from ._em import zero_densities
from ._evidence import Grouping
from ._gaussian import LinearExperts
from ._layout import Layout, posterior_of

_START_ROWS = 1000
_KMEANS_ITERATIONS = 5
_INTERCEPT_SPREAD = 0.3
_RANDOM_SHARPNESS = 3.0
_ROWS_PER_COEFFICIENT = 3
# This much of each row is spread over all experts, so that none is left without rows.
_SOFTNESS = 0.001
# Shrink a local expert's intercept towards zero, with the strength of this many rows.
_PRIOR_ROWS = 0.1
# These keep divisors above zero.
_LEAST_SPREAD = 1e-6
_LEAST_STD = 1e-12

_ADAM_ROWS = 10_000
_ADAM_STEPS = 125
_ADAM_RATE = 0.1
_ADAM_ATTEMPTS = 3

# The kinds of start, which take turns.
_START_KINDS = ("inputs and targets", "inputs", "random")


def start_responsibilities(
    rows: Rows, layout: Layout, family: FamilyLike, start: int, rng: Rng
) -> Array:
    """A first sharing of the rows. The starts take turns at three kinds.

    Clusters of inputs and targets together suit most data; those of the gate's
    inputs suit regimes that follow one another; random shares suit lines that cross.
    """
    kind = _START_KINDS[start % len(_START_KINDS)]
    if kind == "random":
        scores = rng.normal(size=(len(rows), layout.n_experts))
        return softmax(scores, _RANDOM_SHARPNESS)
    space = rows.X[:, layout.gate_columns]
    if kind == "inputs and targets" or not layout.gate_columns:
        space = np.hstack([space, _on_link_scale(rows, family)])
    points = np.ascontiguousarray(space)
    centers = tree_centers(points, rows.weight, layout.branching, rng)
    distances = squared_distances(space, centers)
    spread = np.average(distances.min(axis=1), weights=rows.weight) / space.shape[1]
    return _softened(softmax(distances, -1 / (spread + _LEAST_SPREAD)))


def subset_responsibilities(grouping: Grouping, layout: Layout, rng: Rng) -> Array:
    """A few random groups for each expert, and almost none of the rest.

    Experts that share all rows at random start alike, and take long to part.
    """
    n_groups = len(grouping.weight)
    n_rows = _ROWS_PER_COEFFICIENT * np.sum(~layout.is_shared)
    size = int(np.ceil(n_rows * n_groups / len(grouping.row_weight)))
    chosen = rng.permutation(n_groups)[: size * layout.n_experts]
    shares = np.full((n_groups, layout.n_experts), _SOFTNESS / n_groups)
    shares[chosen, np.arange(len(chosen)) % layout.n_experts] = 1
    return shares


def adam_responsibilities(job: Job, rows: Rows, layout: Layout) -> Array:
    """The shares after the best of a few short runs of Adam."""
    sample = first_rows(rows, _ADAM_ROWS)
    descent = Descent(epochs_for(_ADAM_STEPS, sample), learning_rate=_ADAM_RATE)

    def attempt() -> Training:
        start = regression_start(sample, layout, job.rng)
        training = job.training(start)
        training.run(sample, descent)
        return training

    attempts = (attempt() for _ in range(_ADAM_ATTEMPTS))
    best = first_best(attempts, lambda training: training.score)
    shares, _ = posterior_of(best.graph, rows, Grouping.of(rows.weight))
    return _softened(shares)


def resplit_responsibilities(
    graph: Graph, rows: Rows, layout: Layout, grouping: Grouping, rng: Rng
) -> Array:
    """A fitted mixture's shares, with the rows of two experts pooled and cut anew."""
    group_shares, _ = posterior_of(graph, rows, grouping)
    shares = _softened(grouping.by_row(group_shares)[:, : layout.n_experts])
    odds = (rows.weight @ shares) ** 2
    pair = rng.choice(layout.n_experts, 2, replace=False, p=odds / odds.sum())
    pooled = shares[:, pair].sum(axis=1)
    space = rows.X[:, layout.gate_columns] if layout.gate_columns else rows.y
    heights = space @ rng.normal(size=space.shape[1])
    is_above = heights > rng.choice(heights, p=pooled / pooled.sum())
    shares[:, pair] = np.column_stack([pooled * is_above, pooled * ~is_above])
    return _softened(shares / shares.sum(axis=1, keepdims=True))


def shares_of_groups(shares: Array, grouping: Grouping) -> Array:
    """A group goes to the expert that its rows favour more than other groups do."""
    if grouping.of_row is None:
        return shares
    means = grouping.means(shares)
    leads = (means - means.mean(axis=0)) / (means.std(axis=0) + _LEAST_STD)
    return _softened(np.eye(shares.shape[1])[leads.argmax(axis=1)])


def with_zeros_shared(
    shares: Array, rows: Rows, layout: Layout, grouping: Grouping
) -> Array:
    """The expert that gives zero, if there is one, takes half of each zero."""
    if not layout.has_zero:
        return shares
    taken = np.exp(zero_densities(rows, grouping)) / 2
    of_zero = taken * shares.sum(axis=1, keepdims=True) + _SOFTNESS / len(shares)
    return np.hstack([(1 - taken) * shares, of_zero])


def _on_link_scale(rows: Rows, name: FamilyLike) -> Array:
    family = family_of(name)
    if family.is_location_scale:
        return rows.y
    means = rows.y
    if family.is_count:
        means = family.smoothed_rate(rows.y[:, :-1], exposure=rows.y[:, -1:])
    eta = family.link(means)
    return Scaling.of(eta, rows.weight).apply(eta)


def _softened(shares: Array) -> Array:
    return (1 - _SOFTNESS) * shares + _SOFTNESS / shares.shape[1]


def random_intercepts(coef: Array, rng: Rng) -> Array:
    """One for each expert and output. Equal experts would never part."""
    return rng.normal(scale=_INTERCEPT_SPREAD, size=coef.shape[1:])


def regression_start(
    rows: Rows, layout: Layout, rng: Rng, is_local: bool = False
) -> Graph:
    """Constant experts with random intercepts, behind `start_gate`.

    If it `is_local`, the gates are sharp and each expert is at the mean of its rows.
    """
    experts = LinearExperts(rows[:1], layout, alpha=0)
    experts.coef[-1] = random_intercepts(experts.coef, rng)
    gate = start_gate(rows, layout, rng, is_local)
    if is_local:
        rows = first_rows(rows, _START_ROWS)
        gates = layout.graph(gate, experts.graph()).evaluate("gate", rows.X)
        counts = gates.T * rows.weight
        experts.coef[-1] = counts @ rows.y / (counts.sum(axis=1)[:, None] + _PRIOR_ROWS)
    return layout.graph(gate, experts.graph())


def tree_centers(
    X: Array, weight: Array, branching: tuple[int, ...], rng: Rng
) -> Array:
    """A centre for each leaf, by k-means within the cell of each node."""
    n_children = branching[0]
    centers = kmeans(X, weight, n_children, rng, n_iter=_KMEANS_ITERATIONS)
    centers = np.resize(centers, (n_children, X.shape[1]))
    if len(branching) == 1:
        return centers
    labels = nearest(X, centers)
    leaves = []
    for k in range(n_children):
        cell = labels == k if k in labels else slice(None)  # if empty, all the rows
        leaves.append(tree_centers(X[cell], weight[cell], branching[1:], rng))
    return np.vstack(leaves)


def start_gate(rows: Rows, layout: Layout, rng: Rng, is_sharp: bool = False) -> Array:
    """Gates that are a soft nearest-centre rule for k-means centres."""
    sample = first_rows(rows, _START_ROWS)
    X = np.ascontiguousarray(sample.X[:, layout.gate_columns])
    if not layout.gate_columns:
        return np.zeros((1, n_branches(layout.branching)))
    leaves = tree_centers(X, sample.weight, layout.branching, rng)
    centers = np.vstack(
        [
            leaves.reshape(columns.stop - columns.start, -1, X.shape[1]).mean(axis=1)
            for _, columns in levels(layout.branching)
        ]
    )
    sharpness = np.sqrt(X.shape[1]) / (np.vdot(X, X) / len(X) or 1)
    if is_sharp:
        sharpness = 2 / (distances_to_own(X, leaves, nearest(X, leaves)).mean() or 1)
    return sharpness * np.vstack([centers.T, -0.5 * np.vecdot(centers, centers)])
