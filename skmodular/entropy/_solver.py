"""Maximum entropy clustering from several starts."""

from dataclasses import dataclass
from functools import partial
from operator import itemgetter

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


def find_clusters(
    rows: Rows,
    given: Rows,
    inverse: Array,
    settings: Settings,
    rng: Rng,
    progress: Progress,
) -> tuple[Array, Array, Array, int]:
    """The centres, their prices, a label for each row, and the iterations.

    `rows` are the distinct ones, and `inverse` is each given row's place among them.
    """
    if not settings.is_constrained:
        centers = _best_bootstrap(rows, settings, rng, progress)
        return (
            centers,
            np.zeros(len(centers)),
            nearest(given.X, centers),
            settings.n_bootstrap,
        )
    best = _best_balanced(rows, settings, rng, progress)
    has_weight = inverse >= 0
    copies = inverse[has_weight], given.weight[has_weight]
    own, prices = balanced_labels(rows.X, best, settings.shares, *copies)
    labels = nearest(given.X, best.centers, prices)
    labels[has_weight] = own
    return best.centers, prices, labels, best.n_iter


def _best_balanced(
    rows: Rows, settings: Settings, rng: Rng, progress: Progress
) -> Balanced:
    sample, shares = first_rows(rows, _SAMPLE_SIZE), settings.shares

    def balance(rows: Rows, centers: Array) -> Balanced:
        limits = settings.max_iter, settings.tol
        return balanced_kmeans(rows.X, rows.weight, centers, shares, *limits)

    if settings.centers is not None:
        runs = [balance(sample, settings.centers)]
    else:
        runs = restarts(
            lambda _, rng: balance(
                sample, crowded_start(sample, shares.mean(axis=0), rng)
            ),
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
        min(settings.shares.shape[1], len(rows)),
    )
    limits = settings.n_bootstrap, settings.max_iter, settings.tol
    solve = partial(bootstrapped, sample.X, sample.weight, n_clusters, *limits)
    if (centers := settings.centers) is None:
        centers, _ = first_best(
            restarts(solve, range(settings.n_init), rng, progress), itemgetter(1)
        )
    else:
        for _ in range(settings.n_bootstrap):
            centers = bootstrap_round(sample.X, sample.weight, centers, rng)
    return centers[np.unique(nearest(rows.X, centers))]
