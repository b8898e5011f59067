"""Maximum entropy clustering from several starts."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base import Progress, first_best, restarts
from .._data import Rows, first_rows
from .._numerics import nearest
from .._utils import Array, Rng, warn_unconverged
from ._balanced import Balanced, balanced_kmeans, balanced_labels, crowded_start
from ._bootstrap import bootstrap_round, bootstrapped

# The starts are run and compared on at most this many distinct rows.
_SAMPLE_SIZE = 30_000


@dataclass(frozen=True)
class Settings:
    """`shares` has a row of each cluster's least share, and one of its greatest."""

    shares: Array
    is_constrained: bool
    centers: Array | None  # to start from
    n_bootstrap: int
    n_init: int
    max_iter: int
    tol: float


class Clustering(NamedTuple):
    centers: Array
    prices: Array
    labels: Array
    n_iter: int


def find_clusters(
    rows: Rows,
    given: Rows,
    inverse: Array,
    settings: Settings,
    rng: Rng,
    progress: Progress,
) -> Clustering:
    """Cluster the distinct `rows`, and label the `given` ones.

    `inverse` is each given row's place among the distinct ones, or -1 if its weight
    is zero.
    """
    if not settings.is_constrained:
        centers = _best_bootstrap(rows, settings, rng, progress)
        prices = np.zeros(len(centers))
        labels = nearest(given.X, centers)
        return Clustering(centers, prices, labels, settings.n_bootstrap)
    best = _best_balanced(rows, settings, rng, progress)
    has_weight = inverse >= 0
    assigned, prices = balanced_labels(
        rows.X, best, settings.shares, inverse[has_weight], given.weight[has_weight]
    )
    labels = nearest(given.X, best.centers, prices)
    labels[has_weight] = assigned
    return Clustering(best.centers, prices, labels, best.n_iter)


def _best_balanced(
    rows: Rows, settings: Settings, rng: Rng, progress: Progress
) -> Balanced:
    sample = first_rows(rows, _SAMPLE_SIZE)
    shares = settings.shares

    def balance(rows: Rows, centers: Array) -> Balanced:
        return balanced_kmeans(
            rows.X, rows.weight, centers, shares, settings.max_iter, settings.tol
        )

    def solve(start: int, rng: Rng) -> Balanced:
        return balance(sample, crowded_start(sample, shares.mean(axis=0), rng))

    if settings.centers is None:
        runs = restarts(solve, range(settings.n_init), rng, progress)
        best = first_best(runs, lambda run: -run.inertia)
    else:
        best = balance(sample, settings.centers)
    if len(sample) < len(rows):
        best = balance(rows, best.centers)
    if not best.converged:
        warn_unconverged(
            f"The clusters were still moving after max_iter={settings.max_iter} "
            "iterations. Raise max_iter or tol."
        )
    return best


def _best_bootstrap(
    rows: Rows, settings: Settings, rng: Rng, progress: Progress
) -> Array:
    """The centres of the best start, less those that win no row."""
    sample = first_rows(rows, _SAMPLE_SIZE)
    if settings.centers is None:
        n_clusters = min(settings.shares.shape[1], len(rows))
        solve = partial(
            bootstrapped,
            sample.X,
            sample.weight,
            n_clusters,
            settings.n_bootstrap,
            settings.max_iter,
            settings.tol,
        )
        runs = restarts(solve, range(settings.n_init), rng, progress)
        centers = first_best(runs, lambda run: run.likelihood).centers
    else:
        centers = settings.centers
        for _ in range(settings.n_bootstrap):
            centers = bootstrap_round(sample.X, sample.weight, centers, rng)
    return centers[np.unique(nearest(rows.X, centers))]
