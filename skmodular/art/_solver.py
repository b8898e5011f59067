"""Clustering by ART: the textbook's passes, or small categories joined."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._data import Readable, derived, picked
from .._numerics import cell_sums, clear_count, link_prototypes, ward_joins
from .._utils import Array, warn_unconverged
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

# Small categories are learned on a sample. Their number follows the square root of its
# size, and is enough for the clusters that were asked for.
_SAMPLE_SIZE = 3000
_CATEGORIES_PER_ROOT = 3
_CATEGORIES_PER_CLUSTER = 3
# Bisection finds their vigilance, to within this share of its distance from 1.
_VIGILANCE_TOL = 0.005
_N_HALVINGS = 14
# Where nearly every row has a category of its own, rows a little way off are not novel.
_MOST_VIGILANCE = 0.999
# A row is novel below this power of the small categories' vigilance: about this many
# times as far from a perfect match.
_NOVELTY = 2.0

# The vigilance for families comes from the matches of this many rows.
_N_PROBES = 200
_FALLBACK_VIGILANCE = 0.5
# A match is borderline within this share of the gap between unrelated rows and nearest
# neighbours. About a tenth of the pairs of digits are, and a thirtieth of molecules.
_BORDER = 1 / 8
_MOST_BORDERLINE = 0.07
# More families than this are never joined.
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
    if vigilance is not None:
        return _at_vigilance(patterns, vigilance, settings, passes)
    sample = _sample_of(patterns)
    if settings.variant.has_families and not settings.n_clusters:
        vigilance, are_distinct = _family_vigilance(sample, settings)
        if are_distinct:
            return _families(patterns, vigilance, settings)
    else:
        vigilance = _fine_vigilance(sample, settings)
    return _small_categories_joined(patterns, sample, vigilance, settings)


def _at_vigilance(
    patterns: Readable, vigilance: float, settings: Settings, passes: Iterable[int]
) -> Found:
    """The textbook's passes. Categories are joined only if `n_clusters` is given."""
    limit = settings.max_categories
    with explaining_the_limit(vigilance, limit):
        templates, labels, n_passes, is_stable = settle(
            settings.categories(vigilance), patterns, limit, passes
        )
    if not is_stable:
        warn_unconverged(
            f"The labels still changed after {n_passes} passes. Raise max_iter."
        )
    if settings.n_clusters:
        clusters = _joined(patterns, labels, settings)
    else:
        clusters = np.arange(len(templates))
    vigilance = float(vigilance)
    return Found(
        templates, clusters, labels, vigilance, novelty=vigilance, n_passes=n_passes
    )


def _small_categories_joined(
    patterns: Readable, sample: Array, vigilance: float, settings: Settings
) -> Found:
    """A sample shapes the categories, so that their number does not grow with the rows.

    Of the other rows, only the novel ones open categories.
    """
    novelty = vigilance**_NOVELTY
    templates, labels = _cover(patterns, sample, vigilance, novelty, settings)
    clusters = _joined(patterns, labels, settings)
    return Found(templates, clusters, labels, vigilance, novelty, n_passes=1)


def _families(patterns: Readable, vigilance: float, settings: Settings) -> Found:
    """Learn from all rows, since sparse bits may fall into any number of families."""
    templates, labels = _cover(patterns, patterns, vigilance, vigilance, settings)
    clusters = _joined_if_clear(patterns, labels, settings.variant)
    return Found(templates, clusters, labels, vigilance, novelty=vigilance, n_passes=1)


def _cover(
    patterns: Readable,
    sample: Readable,
    vigilance: float,
    novelty: float,
    settings: Settings,
) -> tuple[Array, Array]:
    """Templates and labels, from a pass over `sample` and one over the novel rows."""
    limit = settings.max_categories
    categories = settings.categories(vigilance)
    with explaining_the_limit(vigilance, limit):
        learning_pass(categories, sample, limit)
        categories = settings.categories(novelty, categories.templates)
        labels = classify(categories, patterns)
        is_novel = labels < 0
        if is_novel.any():
            learning_pass(categories, picked(patterns, is_novel), limit)
            labels = classify(categories, patterns)
    return without_idle(categories, labels)


def _sample_of(patterns: Readable) -> Array:
    """Rows in a fixed random order, since a sorted table would bias the categories."""
    order = np.random.default_rng(0).permutation(len(patterns))
    return patterns[order[:_SAMPLE_SIZE]]


def _fine_vigilance(sample: Array, settings: Settings) -> float:
    """The vigilance at which one pass makes many small categories."""
    for_rows = _CATEGORIES_PER_ROOT * np.sqrt(len(sample))
    for_clusters = _CATEGORIES_PER_CLUSTER * (settings.n_clusters or 1)
    # Half of the limit is left for novel rows.
    allowed = (settings.max_categories + 1) // 2
    n_wanted = int(min(max(for_rows, for_clusters), allowed))
    low = 0.0
    high = 1.0
    for _ in range(_N_HALVINGS):
        middle = (low + high) / 2
        try:
            learning_pass(settings.categories(middle), sample, n_wanted)
            low = middle
        except TooManyCategories:
            high = middle
        if high - low < _VIGILANCE_TOL * (1 - low):
            break
    return min(low, _MOST_VIGILANCE)


def _family_vigilance(sample: Array, settings: Settings) -> tuple[float, bool]:
    """The vigilance for families, and whether the rows fall into distinct ones.

    It lies halfway between the match of unrelated rows and that of nearest neighbours.
    Two rows are either of one family or not, so few pairs have a match near it.
    """
    sample = sample[sample.any(axis=1)]
    if len(sample) < 2:
        return _FALLBACK_VIGILANCE, True
    categories = settings.categories(vigilance=0, templates=sample)
    matches = np.sort(categories.matches(sample[:_N_PROBES]))
    with_others = matches[:, :-1]  # a row's best match is with itself
    unrelated = np.median(with_others)
    nearest = np.median(with_others[:, -1])
    vigilance = float(unrelated + nearest) / 2
    is_borderline = np.abs(with_others - vigilance) < _BORDER * (nearest - unrelated)
    return vigilance, bool(is_borderline.mean() <= _MOST_BORDERLINE)


def _joined(patterns: Readable, labels: Array, settings: Settings) -> Array:
    """Each category's cluster, given the category of each row."""
    centers, mass = _category_means(patterns, labels, settings.variant)
    clusters = link_prototypes(centers, mass, settings.n_clusters)
    return _in_order_of_rows(clusters, labels)


def _joined_if_clear(patterns: Readable, labels: Array, variant: Variant) -> Array:
    """As `_joined`, but without clear clusters each category is a cluster."""
    n_categories = labels.max() + 1
    if n_categories > _MOST_JOINED:
        return np.arange(n_categories)
    centers, mass = _category_means(patterns, labels, variant)
    _, costs = ward_joins(centers, mass)
    clusters = link_prototypes(centers, mass, clear_count(costs) or n_categories)
    return _in_order_of_rows(clusters, labels)


def _category_means(
    patterns: Readable, labels: Array, variant: Variant
) -> tuple[Array, Array]:
    """The mean and the number of each category's rows. Every category has a row."""
    width = variant.points(patterns[:1]).shape[1]
    points = derived(variant.points, patterns, width=width)
    weight = (labels >= 0).astype(float)
    sums, mass = cell_sums(points, weight, np.maximum(labels, 0), labels.max() + 1)
    return sums / mass[:, None], mass


def _in_order_of_rows(clusters: Array, labels: Array) -> Array:
    """Renumber the categories' clusters in the order of their first rows."""
    _, first_rows = np.unique(clusters[labels[labels >= 0]], return_index=True)
    return np.argsort(np.argsort(first_rows))[clusters]
