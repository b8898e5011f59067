"""One pass of a stream: new categories get clusters, and idle ones are forgotten."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._data import Readable, Record, picked, zero_padded
from .._utils import Array, Table
from ._resonance import Categories, explaining_the_limit, learning_pass, relabelled
from ._solver import Settings
from ._variants import Variant


@dataclass(frozen=True, eq=False)
class CategoryHistory(Record):
    """What `ARTClusterer` remembers of its rows, so that a stream can go on."""

    last_won: Array  # each category's latest row, counting from 0
    totals: Array | None  # the variant's running sums; None before the first row
    n_seen: int
    n_numbers: int  # the cluster numbers given out, including forgotten ones


@dataclass
class Memory:
    """The living categories' templates and clusters, and their history.

    Its arrays are replaced and never written in, so that a failed fit can be undone.
    """

    templates: Array
    clusters: Array
    history: CategoryHistory

    @classmethod
    def start(cls, templates: Array, clusters: Array) -> Self:
        """Categories whose rows have not been recorded yet."""
        history = CategoryHistory(
            last_won=np.zeros(len(templates), np.intp),
            totals=None,
            n_seen=0,
            n_numbers=int(clusters.max(initial=-1)) + 1,
        )
        return cls(templates, clusters, history)

    def record(
        self, variant: Variant, X: Table, patterns: Readable, winners: Array
    ) -> None:
        """Add the next rows to the history of the categories that won them."""
        history = self.history
        n_categories = len(self.templates)
        matched = np.flatnonzero(winners >= 0)
        last_won = zero_padded(history.last_won, n_categories)
        np.maximum.at(last_won, winners[matched], history.n_seen + matched)
        totals = variant.add_rows(history.totals, n_categories, X, patterns, winners)
        n_seen = history.n_seen + len(winners)
        self.history = replace(history, last_won=last_won, totals=totals, n_seen=n_seen)

    def rows_until_expiry(self, max_age: int) -> int:
        """How many rows can be learned before a category may have to be forgotten."""
        n_seen = self.history.n_seen
        oldest = self.history.last_won.min(initial=n_seen)
        return max(1, oldest + max_age + 1 - n_seen)

    def forget(self, max_age: int) -> None:
        """Drop the categories that have been idle too long. The latest winner stays."""
        history = self.history
        latest = history.last_won.max(initial=0)
        is_kept = history.last_won >= min(history.n_seen - max_age, latest)
        totals = None if history.totals is None else history.totals[is_kept]
        self.templates = self.templates[is_kept]
        self.clusters = self.clusters[is_kept]
        self.history = replace(
            history, last_won=history.last_won[is_kept], totals=totals
        )


def present(
    memory: Memory,
    X: Table,
    settings: Settings,
    vigilance: float,
    novelty: float | None,
    max_age: int | None,
) -> Array:
    """Learn the rows in order, and give their clusters. This updates `memory`.

    A new category whose match with an old one reaches `novelty` joins its cluster.
    Without a `novelty`, each new category is a new cluster.
    """
    patterns = settings.variant.patterns(X)
    labels = []
    start = 0
    while start < len(patterns):
        stop = len(patterns)
        if max_age:
            stop = min(stop, start + memory.rows_until_expiry(max_age))
        rows = picked(patterns, slice(start, stop))
        cells = X if len(rows) == len(patterns) else X[start:stop]
        categories = settings.categories(vigilance, memory.templates)
        with explaining_the_limit(vigilance, settings.max_categories):
            winners, _ = learning_pass(categories, rows, settings.max_categories)
        memory.templates = categories.templates.copy()
        if novelty is None:
            _open_clusters(memory)
        else:
            _join_clusters(
                memory, categories, rows, winners, settings.n_clusters, novelty
            )
        memory.record(settings.variant, cells, rows, winners)
        labels.append(relabelled(winners, memory.clusters))
        if max_age:
            memory.forget(max_age)
        start = stop
    return np.concatenate(labels)


def _open_clusters(memory: Memory) -> None:
    """Give each new category a cluster of its own."""
    n_new = len(memory.templates) - len(memory.clusters)
    n_numbers = memory.history.n_numbers
    memory.clusters = np.append(memory.clusters, n_numbers + np.arange(n_new))
    memory.history = replace(memory.history, n_numbers=n_numbers + n_new)


def _join_clusters(
    memory: Memory,
    categories: Categories,
    patterns: Readable,
    winners: Array,
    n_clusters: int | None,
    novelty: float,
) -> None:
    """Put each new category in the cluster of its first row's best older match.

    A novel row opens a cluster instead, unless there are `n_clusters` already.
    """
    clusters = zero_padded(memory.clusters, categories.count)
    n_numbers = memory.history.n_numbers
    found, first_rows = np.unique(winners, return_index=True)
    is_new = found >= len(memory.clusters)
    for k, row in zip(found[is_new], first_rows[is_new], strict=True):
        matches = categories.matches(patterns[row : row + 1])[0, :k]
        has_room = not n_clusters or len(np.unique(clusters[:k])) < n_clusters
        if has_room and matches.max(initial=-np.inf) < novelty:
            clusters[k] = n_numbers
            n_numbers += 1
        else:
            clusters[k] = clusters[matches.argmax()]
    memory.clusters = clusters
    memory.history = replace(memory.history, n_numbers=n_numbers)
