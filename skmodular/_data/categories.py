"""Encoding a categorical column: indicators of its levels, and their target means."""

from typing import TypedDict

import numpy as np

from .._utils import Array
from .schema import UNSEEN

# Arrays with an entry for each level end with one for a gap, and one for unseen levels.
GAP = -2
# Up to this many levels, each has an indicator however few its rows, and means add
# nothing.
FEW_LEVELS = 10
# Beyond that, a level needs this many rows for an indicator.
_MIN_ROWS = 5

# Only the commonest levels get one; more of them if no means speak for the rest.
_MAX_INDICATORS, _MAX_WITHOUT_MEANS = 30, 100

# A stream keeps this many indicators free for levels that are yet to come.
_SPARE = 10


class Category(TypedDict):
    """How one column is encoded. It is stored as a plain dictionary.

    Each level has one of the `slots`, which is a row of `table`: the values of the
    indicators. `codes` has the cell that each slot but the last stands for, which is
    for unseen levels. `means` has shape (n_levels + 2, n_means).
    """

    slots: Array
    table: Array
    codes: Array
    means: Array


def positions(cells: Array) -> Array:
    """Where the cells of a categorical column are in an array by level."""
    return np.where(np.isnan(cells), GAP, cells).astype(np.intp)


def fit_category(mass: Array, coding: str, is_batch: bool) -> Category:
    """From the weight of each level. For `coding`, see `ColumnNeeds.categories`."""
    present = np.flatnonzero(mass)
    most, free = _MAX_INDICATORS, FEW_LEVELS
    if coding in ("reference", "all"):
        most, free = _MAX_WITHOUT_MEANS, _MAX_INDICATORS
    if len(present) > (free if mass.max() > 1 else FEW_LEVELS):
        commonest = np.argsort(-np.round(mass, 9), kind="stable")[:most]
        present = np.sort(commonest[mass[commonest] > _MIN_ROWS - 1e-9])
    has_rare = len(present) < np.count_nonzero(mass)
    # In a distance, a new level must differ from all others as they do from each other.
    has_other = has_rare or coding == "distance" or is_batch or not len(present)
    codes = np.where(present == len(mass) + GAP, GAP, present)
    codes = np.r_[codes, [UNSEEN] * (_SPARE * is_batch + has_other)].astype(np.intp)
    slots = np.full(len(mass), len(codes) - has_other)
    slots[present] = np.arange(len(present))
    shares = np.bincount(slots, mass, len(codes))[: len(codes)] / mass.sum()
    table = np.vstack([np.eye(len(codes)), shares])
    if coding == "reference" or (len(codes) == 2 and coding != "distance"):
        table = table[:, 1:]
    return Category(
        slots=slots, table=table.copy(), codes=codes, means=np.empty((len(mass), 0))
    )


def indicator_shares(category: Category) -> Array:
    """The share of the training rows in which each indicator is 1."""
    return category["table"][-1]


def with_new_levels(category: Category, cells: Array) -> Category:
    """Give a stream's spare indicators to the levels of a batch that have none."""
    slots, codes = category["slots"].copy(), category["codes"].copy()
    found = positions(cells)
    new = dict.fromkeys(found[(slots[found] == slots[UNSEEN]) & (found != UNSEEN)])
    for slot, code in zip(spare_slots(category), new, strict=False):
        slots[code], codes[slot] = slot, code
    return category | {"slots": slots, "codes": codes}


def spare_slots(category: Category) -> Array:
    return np.flatnonzero(category["codes"] == UNSEEN)[:-1]


def recoded(category: Category, old_codes: Array) -> Category:
    """The same encoding for other levels, given what each was called before."""
    order = np.r_[old_codes, GAP, UNSEEN].astype(np.intp)
    new_codes = {old: new for new, old in reversed(list(enumerate(old_codes.tolist())))}
    codes = [
        code if code < 0 else new_codes.get(code, UNSEEN) for code in category["codes"]
    ]
    return category | {
        "slots": category["slots"][order],
        "codes": np.array(codes, np.intp),
        "means": category["means"][order],
    }
