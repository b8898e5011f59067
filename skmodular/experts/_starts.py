"""Where a mixture's training begins."""

import numpy as np

from .._base import Job, first_best
from .._data import Rows, first_rows
from .._engine import Descent, Graph, Training, epochs_for
from .._numerics import kmeans, levels, n_branches, nearest, softmax, squared_distances
from .._utils import Array, Rng
from ._gaussian import LinearExperts
from ._layout import Layout, responsibilities_of


def start_responsibilities(rows: Rows, layout: Layout, start: int, rng: Rng) -> Array:
    """A first sharing of the rows. The starts take turns at three kinds.

    Clusters of inputs and targets together suit most data; those of the gate's
    inputs suit regimes that follow one another; random shares suit lines that cross.
    """
    n_experts = layout.n_experts
    if start % 3 == 2:
        return softmax(rng.normal(size=(len(rows), n_experts)), 3.0)
    space = rows.X[:, layout.gate_columns]
    if start % 3 == 0 or not layout.gate_columns:
        space = np.hstack([space, rows.y])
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
        training.run(sample, descent, None)
        return training

    best = first_best(map(attempt, range(3)), lambda training: training.score)
    return _softened(responsibilities_of(best.graph, rows))


def resplit_responsibilities(
    graph: Graph, rows: Rows, layout: Layout, rng: Rng
) -> Array:
    """A fitted mixture's shares, with the rows of two experts pooled and cut anew."""
    shares = _softened(responsibilities_of(graph, rows))
    odds = (rows.weight @ shares) ** 2
    pair = rng.choice(layout.n_experts, 2, replace=False, p=odds / odds.sum())
    pooled = shares[:, pair].sum(axis=1)
    space = rows.X[:, layout.gate_columns] if layout.gate_columns else rows.y
    heights = space @ rng.normal(size=space.shape[1])
    is_above = heights > rng.choice(heights, p=pooled / pooled.sum())
    shares[:, pair] = np.column_stack([pooled * is_above, pooled * ~is_above])
    return _softened(shares)


def _softened(shares: Array) -> Array:
    """Soft borders leave no expert without rows."""
    return 0.999 * shares + 0.001 / shares.shape[1]


def regression_start(rows: Rows, layout: Layout, rng: Rng) -> Graph:
    """Flat experts at random heights, so that they can part, behind `start_gate`."""
    experts = LinearExperts(rows[:1], layout, alpha=0)
    experts.coef[-1] = rng.normal(0, 0.3, experts.coef.shape[1:])
    return layout.graph(start_gate(rows, layout, rng), experts.graph())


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


def start_gate(rows: Rows, layout: Layout, rng: Rng) -> Array:
    """Gates that are a soft nearest-centre rule for k-means centres."""
    sample = first_rows(rows, 2000)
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
    return sharpness * np.vstack([centers.T, -0.5 * np.vecdot(centers, centers)])
