"""Clustering by ART: the textbook's passes, or small categories joined."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data import Readable, derived, picked
from .._numerics import cell_sums, clear_count, link_prototypes, ward_joins
from .._utils import Array, warn_unconverged
from ._binary import Binary
from ._resonance import (
    Categories,
    TooManyCategories,
    classify,
    explaining_the_limit,
    learning_pass,
    settle,
    without_idle,
)
from ._variants import Variant

# Small categories are learned on this many rows, evenly spaced, and number this many
# times the square root of the rows.
_SAMPLE_SIZE, _CATEGORIES_PER_ROOT = 3000, 3
_N_HALVINGS, _N_PROBES = 14, 200
# A row is novel below this power of the small categories' vigilance: about this many
# times as far from a perfect match.
_NOVELTY = 2.0
# Where nearly every row has a category of its own, rows a little way off are not novel.
_MOST_VIGILANCE = 0.999
_MOST_JOINED = 500


@dataclass(frozen=True)
class Settings:
    variant: Variant
    n_clusters: int | None
    choice: float
    learning_rate: float | None
    max_categories: int
    max_iter: int

    def categories(
        self, vigilance: float, templates: Array | None = None
    ) -> Categories:
        templates = self.variant.no_templates() if templates is None else templates
        return self.variant.categories(
            templates, vigilance, self.choice, self.learning_rate
        )


class Found(NamedTuple):
    """Categories with their clusters, and the category of each row or -1."""

    templates: Array
    clusters: Array
    labels: Array
    vigilance: float
    novelty: float
    n_passes: int


def find_clusters(
    patterns: Readable,
    vigilance: float | None,
    settings: Settings,
    passes: Iterable[int],
) -> Found:
    if vigilance is None:
        return _small_categories_joined(patterns, settings)
    limit = settings.max_categories
    with explaining_the_limit(vigilance, limit):
        templates, labels, n_passes, is_stable = settle(
            settings.categories(vigilance), patterns, limit, passes
        )
    if not is_stable:
        warn_unconverged(
            f"The labels still changed after {n_passes} passes. Raise max_iter."
        )
    clusters = np.arange(len(templates))
    if settings.n_clusters:
        clusters = _joined(patterns, labels, settings, keeps_apart=False)
    return Found(
        templates, clusters, labels, float(vigilance), float(vigilance), n_passes
    )


def _small_categories_joined(patterns: Readable, settings: Settings) -> Found:
    """A sample shapes the categories, so that their number does not grow with the rows.

    Of the other rows, only the novel ones open categories. Sparse bits are different:
    they fall into as many families as they have, and so all rows are learned.
    """
    sample, limit = _sample_of(patterns), settings.max_categories
    is_families = isinstance(settings.variant, Binary) and not settings.n_clusters
    vigilance = (_neighborly_vigilance if is_families else _fine_vigilance)(
        sample, settings
    )
    novelty = vigilance if is_families else vigilance**_NOVELTY
    categories = settings.categories(vigilance)
    with explaining_the_limit(vigilance, limit):
        learning_pass(categories, patterns if is_families else sample, limit)
        categories = settings.categories(novelty, categories.templates)
        labels = classify(categories, patterns)
        if (is_novel := labels < 0).any():
            learning_pass(categories, picked(patterns, is_novel), limit)
            labels = classify(categories, patterns)
    templates, labels = without_idle(categories, labels)
    clusters = _joined(patterns, labels, settings, keeps_apart=is_families)
    return Found(templates, clusters, labels, vigilance, novelty, 1)


def _sample_of(patterns: Readable) -> Array:
    """Rows in a fixed random order, since a sorted table would bias the categories."""
    return patterns[np.random.default_rng(0).permutation(len(patterns))[:_SAMPLE_SIZE]]


def _fine_vigilance(sample: Array, settings: Settings) -> float:
    """The vigilance at which one pass makes many small categories."""
    wanted = max(
        _CATEGORIES_PER_ROOT * np.sqrt(len(sample)), 3 * (settings.n_clusters or 1)
    )
    wanted = int(min(wanted, settings.max_categories / 2 + 0.5))
    low, high = 0.0, 1.0
    for _ in range(_N_HALVINGS):
        try:
            learning_pass(settings.categories((low + high) / 2), sample, wanted)
            low = (low + high) / 2
        except TooManyCategories:
            high = (low + high) / 2
        if high - low < 0.005 * (1 - low):
            break
    return min(low, _MOST_VIGILANCE)


def _neighborly_vigilance(sample: Array, settings: Settings) -> float:
    """For bits: halfway from unrelated rows' match to nearest neighbours'."""
    sample = sample[sample.any(axis=1)]
    if len(sample) < 2:
        return 0.5
    matches = np.sort(settings.categories(0, sample).matches(sample[:_N_PROBES]))
    return float(np.median(matches[:, :-1]) + np.median(matches[:, -2])) / 2


def _joined(
    patterns: Readable, labels: Array, settings: Settings, keeps_apart: bool
) -> Array:
    """Each category's cluster, given the category of each row. All have a row.

    If it `keeps_apart` and finds no clear clusters, each category is a cluster.
    """
    count, width = labels.max() + 1, settings.variant.points(patterns[:1]).shape[1]
    if keeps_apart and count > _MOST_JOINED:
        return np.arange(count)
    points = derived(settings.variant.points, patterns, width=width)
    sums, mass = cell_sums(points, (labels >= 0) * 1.0, np.maximum(labels, 0), count)
    centers, n_clusters = sums / mass[:, None], settings.n_clusters
    if keeps_apart:
        n_clusters = clear_count(ward_joins(centers, mass)[1]) or count
    clusters = link_prototypes(centers, mass, n_clusters)
    # Numbered in the order in which the rows meet them.
    firsts = np.unique(clusters[labels[labels >= 0]], return_index=True)[1]
    return np.argsort(np.argsort(firsts))[clusters]
