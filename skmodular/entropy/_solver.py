"""Maximum entropy clustering from several starts."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from .._base import Progress, first_best, restarts
from .._data import Rows, first_rows
from .._numerics import nearest
from .._utils import Array, Rng, warn_unconverged
from ._balanced import Balanced, balanced_kmeans, balanced_labels, crowded_start
from ._bootstrap import bootstrapped

# The starts are run and compared on at most this many distinct rows.
_SAMPLE_SIZE = 30_000


@dataclass(frozen=True)
class Settings:
    shares: Array
    n_bootstrap: int
    sizes: Any
    n_init: int
    max_iter: int
    tol: float


def find_clusters(
    rows: Rows,
    given: Rows,
    inverse: Array,
    settings: Settings,
    rng: Rng,
    progress: Progress,
) -> tuple[Array, Array, int]:
    """The centres, a label for each given row, and the number of iterations.

    `rows` are the distinct ones, and `inverse` is each given row's place among them.
    """
    if settings.n_bootstrap and settings.sizes is None:
        centers = _best_bootstrap(rows, settings, rng, progress)
        return centers, nearest(given.X, centers), settings.n_bootstrap
    best = _best_balanced(rows, settings, rng, progress)
    labels, has_weight = nearest(given.X, best.centers), inverse >= 0
    labels[has_weight] = balanced_labels(
        rows.X, best, settings.shares, inverse[has_weight], given.weight[has_weight]
    )
    return best.centers, labels, best.n_iter


def _best_balanced(
    rows: Rows, settings: Settings, rng: Rng, progress: Progress
) -> Balanced:
    sample, shares = first_rows(rows, _SAMPLE_SIZE), settings.shares

    def balance(rows: Rows, centers: Array) -> Balanced:
        limits = settings.max_iter, settings.tol
        return balanced_kmeans(rows.X, rows.weight, centers, shares, *limits)

    runs = restarts(
        lambda _, rng: balance(sample, crowded_start(sample, shares, rng)),
        range(settings.n_init),
        rng,
        progress,
    )
    best = first_best(runs, lambda run: -run.inertia)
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
    sample, n_clusters = (
        first_rows(rows, _SAMPLE_SIZE),
        min(len(settings.shares), len(rows)),
    )
    limits = settings.n_bootstrap, settings.max_iter, settings.tol
    solve = partial(bootstrapped, sample.X, sample.weight, n_clusters, *limits)
    runs = restarts(solve, range(settings.n_init), rng, progress)
    centers, _ = first_best(runs, itemgetter(1))
    return centers[np.unique(nearest(rows.X, centers))]
