"""What every ART variant does with its categories: passes over the rows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import NamedTuple, Protocol

import numpy as np

from .._data import Readable
from .._utils import Array

# A call into a kernel does about this many comparisons, so that Ctrl-C gets through.
_WORK_PER_CALL = 2**28
# Among dense rows a box can creep on for ever, taking this share of them in a pass.
_CREEP = 1e-3


# Match tracking raises the vigilance this far above a wrong category's match.
TRACKING_MARGIN = 1e-10
NO_LABELS = np.empty(0, np.intp)


class Categories(Protocol):
    """The long-term memory of one ART network, and its search."""

    count: int

    @property
    def templates(self) -> Array: ...

    @property
    def capacity(self) -> int: ...

    def reserve(self, capacity: int) -> None: ...

    def present(self, X: Array, labels: Array, learn: bool) -> tuple[int, bool]:
        """Label the rows in turn, until one needs a category and there is no room.

        Returns how many were labelled, and whether any weight changed.
        """

    def matches(self, X: Array) -> Array: ...


class TooManyCategories(ValueError):
    """A pass needed more categories than it was allowed."""


class Settled(NamedTuple):
    templates: Array
    labels: Array
    n_passes: int
    is_stable: bool


def learning_pass(
    categories: Categories, X: Readable, limit: int, *targets: Array
) -> tuple[Array, bool]:
    """Each row's winner as it arrives, and whether any weight changed."""
    labels, start, changed = np.empty(len(X), dtype=np.intp), 0, False
    while start < len(X):
        rows = slice(start, start + _rows_per_call(categories, X))
        n_done, moved = categories.present(
            X[rows], labels[rows], True, *(t[rows] for t in targets)
        )
        start, changed = start + n_done, changed or moved
        if n_done < len(labels[rows]):
            if categories.capacity >= limit:
                raise TooManyCategories
            categories.reserve(min(limit, 2 * categories.capacity + 256))
    return labels, changed


def classify(categories: Categories, X: Readable) -> Array:
    """Each row's winner without learning, or -1 where nothing resonates."""
    labels, size = np.empty(len(X), dtype=np.intp), _rows_per_call(categories, X)
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        categories.present(X[rows], labels[rows], learn=False)
    return labels


def settle(
    categories: Categories, X: Readable, limit: int, passes: Iterable[int]
) -> Settled:
    """Repeat passes until the labels do; then drop the categories that win no row."""
    seen: set[bytes] = set()
    n_passes, labels = 0, np.full(len(X), -2)
    for _ in passes:
        last, n_passes = labels, n_passes + 1
        labels, changed = learning_pass(categories, X, limit)
        # Slow learning may settle into a cycle, rather than on one labelling.
        digest = blake2b(labels.data).digest()
        repeated = digest in seen or _agree(labels, last)
        seen.add(digest)
        if repeated or not changed:
            break
    final = classify(categories, X) if changed else labels
    is_stable = repeated or _agree(final, labels)
    return Settled(*without_idle(categories, final), n_passes, is_stable)


def without_idle(categories: Categories, labels: Array) -> tuple[Array, Array]:
    """The templates that win some row, and the labels renumbered for them."""
    is_used = np.bincount(labels + 1, minlength=categories.count + 1)[1:] > 0
    return categories.templates[is_used], np.append(np.cumsum(is_used) - 1, -1)[labels]


def _agree(labels: Array, others: Array) -> bool:
    return int(np.count_nonzero(labels != others)) < _CREEP * len(labels)


@contextmanager
def explaining_the_limit(vigilance: float, limit: int) -> Iterator[None]:
    try:
        yield
    except TooManyCategories:
        raise ValueError(
            f"At vigilance={vigilance:g} the data needs more than "
            f"max_categories={limit} categories. Lower the vigilance or raise "
            "max_categories."
        ) from None


def _rows_per_call(categories: Categories, X: Readable) -> int:
    return max(1, _WORK_PER_CALL // (X.shape[1] * max(categories.capacity, 1024)))
