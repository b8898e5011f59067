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
_FEWEST_COMPARED = 1024
# When the categories run out of room, it is doubled and this much is added.
_EXTRA_CAPACITY = 256
# Two passes agree if less than this share of the labels differ. Among dense rows a box
# can keep moving slightly for ever.
_LABEL_TOLERANCE = 1e-3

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


class LabelledCategories(Categories, Protocol):
    """Categories that each stand for a class. Their `present` takes targets too."""

    @property
    def classes(self) -> Array: ...


class TooManyCategories(ValueError):
    """A pass needed more categories than it was allowed."""


class Settled(NamedTuple):
    templates: Array
    labels: Array
    n_passes: int
    is_stable: bool


def learning_pass(
    categories: Categories, X: Readable, limit: int, y: Array | None = None
) -> tuple[Array, bool]:
    """Each row's winner as it arrives, and whether any weight changed.

    Only `LabelledCategories` take `y`.
    """
    labels = np.empty(len(X), dtype=np.intp)
    start = 0
    changed = False
    while start < len(X):
        rows = slice(start, start + _rows_per_call(categories, X))
        targets = {} if y is None else {"targets": y[rows]}
        n_done, moved = categories.present(X[rows], labels[rows], learn=True, **targets)
        start += n_done
        changed = changed or moved
        if n_done < len(labels[rows]):
            if categories.capacity >= limit:
                raise TooManyCategories
            categories.reserve(min(limit, 2 * categories.capacity + _EXTRA_CAPACITY))
    return labels, changed


def classify(categories: Categories, X: Readable) -> Array:
    """Each row's winner without learning, or -1 where nothing resonates."""
    labels = np.empty(len(X), dtype=np.intp)
    size = _rows_per_call(categories, X)
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        categories.present(X[rows], labels[rows], learn=False)
    return labels


def settle(
    categories: Categories, X: Readable, limit: int, passes: Iterable[int]
) -> Settled:
    """Make passes until the labels repeat; then drop the categories that win no row."""
    seen: set[bytes] = set()
    n_passes = 0
    labels = np.full(len(X), -2)  # unlike any label, including -1
    for _ in passes:
        n_passes += 1
        previous = labels
        labels, changed = learning_pass(categories, X, limit)
        # Slow learning may settle into a cycle, rather than on one labelling.
        digest = blake2b(labels.data).digest()
        repeated = digest in seen or _agree(labels, previous)
        seen.add(digest)
        if repeated or not changed:
            break
    final = classify(categories, X) if changed else labels
    is_stable = repeated or _agree(final, labels)
    templates, labels = without_idle(categories, final)
    return Settled(templates, labels, n_passes, is_stable)


def without_idle(categories: Categories, labels: Array) -> tuple[Array, Array]:
    """The templates that win some row, and the labels renumbered for them."""
    is_used = np.bincount(labels + 1, minlength=categories.count + 1)[1:] > 0
    new_numbers = np.cumsum(is_used) - 1
    return categories.templates[is_used], relabelled(labels, new_numbers)


def relabelled(labels: Array, new_labels: Array) -> Array:
    """``new_labels[labels]``, except that -1 stays -1."""
    return np.append(new_labels, -1)[labels]


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _agree(labels: Array, others: Array) -> bool:
    return int(np.count_nonzero(labels != others)) < _LABEL_TOLERANCE * len(labels)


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
    work_per_row = X.shape[1] * max(categories.capacity, _FEWEST_COMPARED)
    return max(1, _WORK_PER_CALL // work_per_row)
