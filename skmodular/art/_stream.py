"""One pass of a stream: new categories get clusters, and idle ones are forgotten."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data import Readable, picked, zero_padded
from .._utils import Array, Table
from ._resonance import Categories, explaining_the_limit, learning_pass
from ._solver import Settings


@dataclass
class Memory:
    """For each living category, its template, cluster and the last row that it won.

    `totals` are the variant's running sums. The rows of the stream count from 0.
    """

    templates: Array
    clusters: Array
    last_won: Array
    totals: Any
    n_seen: int
    n_numbers: int

    def keep(self, is_kept: Array) -> None:
        self.templates, self.clusters = self.templates[is_kept], self.clusters[is_kept]
        self.last_won, self.totals = self.last_won[is_kept], self.totals[is_kept]


def present(
    memory: Memory,
    X: Table,
    settings: Settings,
    vigilance: float,
    novelty: float | None,
    max_age: int | None,
) -> Array:
    """Learn the rows in order, and give their clusters. `memory` gets new arrays.

    A new category whose match with an old one reaches `novelty` joins its cluster.
    """
    patterns, start, parts = settings.variant.patterns(X), 0, []
    while start < len(patterns):
        stop = len(patterns)
        if max_age:  # no category can expire before then
            oldest = memory.last_won.min(initial=memory.n_seen)
            stop = min(stop, start + max(1, oldest + max_age + 1 - memory.n_seen))
        rows = picked(patterns, slice(start, stop))
        categories = settings.categories(vigilance, memory.templates)
        with explaining_the_limit(vigilance, settings.max_categories):
            winners, _ = learning_pass(categories, rows, settings.max_categories)
        _assign_clusters(
            memory, categories, rows, winners, settings.n_clusters, novelty
        )
        memory.templates = categories.templates.copy()
        memory.last_won = zero_padded(memory.last_won, categories.count)
        places = np.flatnonzero(winners >= 0)
        np.maximum.at(memory.last_won, winners[places], memory.n_seen + places)
        cells = X if stop - start == len(patterns) else X[start:stop]
        memory.totals = settings.variant.add_rows(
            memory.totals, categories.count, cells, rows, winners
        )
        parts.append(np.append(memory.clusters, -1)[winners])
        memory.n_seen, start = memory.n_seen + len(rows), stop
        if max_age:
            is_recent = memory.last_won >= memory.n_seen - max_age
            memory.keep(is_recent | (memory.last_won == memory.last_won.max(initial=0)))
    return np.concatenate(parts)


def _assign_clusters(
    memory: Memory,
    categories: Categories,
    patterns: Readable,
    winners: Array,
    n_clusters: int | None,
    novelty: float | None,
) -> None:
    n_old = len(memory.clusters)
    clusters = zero_padded(memory.clusters, categories.count)
    if novelty is None:
        clusters[n_old:] = memory.n_numbers + np.arange(len(clusters) - n_old)
        memory.clusters, memory.n_numbers = (
            clusters,
            memory.n_numbers + len(clusters) - n_old,
        )
        return
    found, firsts = np.unique(winners, return_index=True)
    for k, row in zip(found[found >= n_old], firsts[found >= n_old], strict=True):
        matches = categories.matches(patterns[row : row + 1])[0, :k]
        has_room = not n_clusters or len(np.unique(clusters[:k])) < n_clusters
        if has_room and matches.max(initial=-np.inf) < novelty:
            clusters[k], memory.n_numbers = memory.n_numbers, memory.n_numbers + 1
        else:
            clusters[k] = clusters[matches.argmax()]
    memory.clusters = clusters
