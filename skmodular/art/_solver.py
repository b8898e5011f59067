"""Clustering by ART: the search for a vigilance, and the passes over the rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .._data import Readable
from .._utils import Array, warn_unconverged
from ._resonance import Categories, Settled, classify, explaining_the_limit, settle
from ._variants import Variant
from ._vigilance import useful_vigilance, vigilance_for

# Vigilances are judged on this many rows, evenly spaced.
_SAMPLE_SIZE = 3000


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


def search_vigilance(patterns: Readable, settings: Settings) -> float:
    """The vigilance for `n_clusters`, or else the one whose clusters fit best."""
    n_clusters, judged = (
        settings.n_clusters,
        slice(None, None, 1 + len(patterns) // _SAMPLE_SIZE),
    )
    sample = np.ascontiguousarray(patterns[judged])

    def cluster(vigilance: float, limit: int) -> tuple[int, Array]:
        templates, labels, *_ = settle(
            settings.categories(vigilance),
            patterns if n_clusters else sample,
            min(limit, settings.max_categories),
            range(settings.max_iter),
        )
        return len(templates), labels[judged] if n_clusters else labels

    points = settings.variant.points(sample)
    return (
        vigilance_for(n_clusters, cluster, points)
        if n_clusters
        else useful_vigilance(cluster, points)
    )


def learn_until_stable(
    patterns: Readable, vigilance: float, settings: Settings, passes: Iterable[int]
) -> Settled:
    limit = settings.max_categories
    with explaining_the_limit(vigilance, limit):
        settled = settle(settings.categories(vigilance), patterns, limit, passes)
    if not settled.is_stable:
        warn_unconverged(
            f"The labels still changed after {settled.n_passes} passes. Raise max_iter."
        )
    if not settings.n_clusters or len(settled.templates) <= settings.n_clusters:
        return settled
    # Rows that share nothing stay apart even at a vigilance of zero.
    by_size = np.argsort(
        -np.bincount(settled.labels[settled.labels >= 0]), kind="stable"
    )
    templates = settled.templates[np.sort(by_size[: settings.n_clusters])]
    labels = classify(settings.categories(vigilance, templates), patterns)
    return settled._replace(templates=templates, labels=labels)
