"""Where a mixture's training begins."""

import numpy as np

from .._base import Job, first_best
from .._data import Rows, Scaling, first_rows
from .._engine import Descent, Graph, Training, epochs_for
from .._families import FAMILIES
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
from ._evidence import Grouping
from ._gaussian import LinearExperts
from ._layout import Layout, posterior_of

_START_ROWS = 1000


def start_responsibilities(
    rows: Rows, layout: Layout, family: str, start: int, rng: Rng
) -> Array:
    """A first sharing of the rows. The starts take turns at three kinds.

    Clusters of inputs and targets together suit most data; those of the gate's
    inputs suit regimes that follow one another; random shares suit lines that cross.
    """
    n_experts = layout.n_experts
    if start % 3 == 2:
        return softmax(rng.normal(size=(len(rows), n_experts)), 3.0)
    space = rows.X[:, layout.gate_columns]
    if start % 3 == 0 or not layout.gate_columns:
        space = np.hstack([space, _on_link_scale(rows, family)])
    centers = tree_centers(
        np.ascontiguousarray(space), rows.weight, layout.branching, rng
    )
    distances = squared_distances(space, centers)
    spread = np.average(distances.min(axis=1), weights=rows.weight) / space.shape[1]
    return _softened(softmax(distances, -1 / (spread + 1e-6)))


def adam_responsibilities(job: Job, rows: Rows, layout: Layout) -> Array:
    """The shares after the best of three short runs of Adam."""
    sample = first_rows(rows, 10_000)
    descent = Descent(epochs_for(125, sample), learning_rate=0.1)

    def attempt(_: int) -> Training:
        start = regression_start(sample, layout, job.rng)
        training = job.training(start)
        training.run(sample, descent)
        return training

    best = first_best(map(attempt, range(3)), lambda training: training.score)
    return _softened(posterior_of(best.graph, rows, Grouping.of(rows.weight))[0])


def resplit_responsibilities(
    graph: Graph, rows: Rows, layout: Layout, grouping: Grouping, rng: Rng
) -> Array:
    """A fitted mixture's shares, with the rows of two experts pooled and cut anew."""
    shares = _softened(grouping.by_row(posterior_of(graph, rows, grouping)[0]))
    odds = (rows.weight @ shares) ** 2
    pair = rng.choice(layout.n_experts, 2, replace=False, p=odds / odds.sum())
    pooled = shares[:, pair].sum(axis=1)
    space = rows.X[:, layout.gate_columns] if layout.gate_columns else rows.y
    heights = space @ rng.normal(size=space.shape[1])
    is_above = heights > rng.choice(heights, p=pooled / pooled.sum())
    shares[:, pair] = np.column_stack([pooled * is_above, pooled * ~is_above])
    return _softened(shares)


def shares_of_groups(shares: Array, grouping: Grouping) -> Array:
    """A group goes to the expert that its rows favour more than other groups do."""
    if grouping.of_row is None:
        return shares
    means = grouping.means(shares)
    leads = (means - means.mean(axis=0)) / (means.std(axis=0) + 1e-12)
    return _softened(np.eye(shares.shape[1])[leads.argmax(axis=1)])


def _on_link_scale(rows: Rows, name: str) -> Array:
    family, y = FAMILIES[name], rows.y
    if family.is_location_scale:
        return y
    # Half a count keeps the link finite.
    eta = family.link(
        (y[:, :1] + 0.5) / (y[:, 1:] + (name == "binomial")) if family.is_count else y
    )
    return Scaling.of(eta, rows.weight).apply(eta)


def _softened(shares: Array) -> Array:
    """Soft borders leave no expert without rows."""
    return 0.999 * shares + 0.001 / shares.shape[1]


def regression_start(
    rows: Rows, layout: Layout, rng: Rng, is_local: bool = False
) -> Graph:
    """Flat experts behind `start_gate`, at random heights so that they can part.

    If it `is_local`, the gates are sharp and each expert is at the mean of its rows.
    """
    experts = LinearExperts(rows[:1], layout, alpha=0)
    experts.coef[-1] = rng.normal(0, 0.3, experts.coef.shape[1:])
    gate = start_gate(rows, layout, rng, is_local)
    if is_local:
        rows = first_rows(rows, _START_ROWS)
        counts = (
            layout.graph(gate, experts.graph()).evaluate("gate", rows.X).T * rows.weight
        )
        experts.coef[-1] = counts @ rows.y / (counts.sum(axis=1)[:, None] + 0.1)
    return layout.graph(gate, experts.graph())


def tree_centers(
    X: Array, weight: Array, branching: tuple[int, ...], rng: Rng
) -> Array:
    """A centre for each leaf, by k-means within the cell of each node."""
    centers = kmeans(X, weight, branching[0], rng, n_iter=5)
    centers = np.resize(centers, (branching[0], X.shape[1]))
    if len(branching) == 1:
        return centers
    labels = nearest(X, centers)
    cells = (labels == k if k in labels else slice(None) for k in range(branching[0]))
    return np.vstack([tree_centers(X[c], weight[c], branching[1:], rng) for c in cells])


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
