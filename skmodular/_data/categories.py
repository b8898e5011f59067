"""Encoding a categorical column: indicators of its levels, and their target means."""

from typing import TypedDict

import numpy as np

from .._utils import Array
from .schema import UNSEEN

# Arrays with an entry for each level end with one for a gap, and one for unseen levels.
GAP = -2
# Up to this many levels, each has an indicator, and target means would add nothing.
FEW_LEVELS = 10
# Beyond that, a level needs this many rows for an indicator.
_MIN_ROWS = 5

# Only the commonest levels get an indicator; more do if there are no target means.
_MAX_INDICATORS = 30
_MAX_WITHOUT_MEANS = 100

# A stream keeps this many indicators free for levels that are yet to come.
_SPARE = 10

# Weights are compared to this precision, so that rounding errors do not break ties.
_DECIMALS = 9
_ROUNDING = 1e-9


class Category(TypedDict):
    """How one column is encoded. It is stored as a plain dictionary.

    `slots` gives each level a row of `table`, which holds the values of the indicators.
    The last row is for unseen levels, and `codes` has the cell that each other row
    stands for. `means` has shape (n_levels + 2, n_means). Its last columns are each
    level's own slopes, one for each row of `slopes`, which has a `Slope`'s fields.
    """

    slots: Array
    table: Array
    codes: Array
    means: Array
    slopes: Array


def positions(cells: Array) -> Array:
    """Where the cells of a categorical column are in an array by level."""
    return np.where(np.isnan(cells), GAP, cells).astype(np.intp)


def n_places(n_levels: int) -> int:
    """The length of an array by level."""
    return n_levels + 2


def places_of(cells: Array, n_levels: int) -> Array:
    """As `positions`, with none counted from the end."""
    return positions(cells) % n_places(n_levels)


def cells_by_place(codes: Array) -> Array:
    """An array by level that has these `codes`, and then the two other cells."""
    return np.r_[codes, np.nan, UNSEEN]


def level_mass(cells: Array, weight: Array, n_levels: int) -> Array:
    """The weight of each level of a column, then of its gaps and its unseen levels."""
    return np.bincount(places_of(cells, n_levels), weight, n_places(n_levels))


def n_indicators(category: Category) -> int:
    return category["table"].shape[1]


def n_means(category: Category) -> int:
    return category["means"].shape[1]


def has_reference_level(category: Category) -> bool:
    """Whether the first level has no indicator."""
    return n_indicators(category) < len(category["codes"])


def fit_category(
    mass: Array, coding: str, is_batch: bool, pools: bool, reference: float
) -> Category:
    """From the weight of each level. For `coding`, see `ColumnNeeds.categories`.

    Unless it `pools` rare levels, each has an indicator. The `reference` comes first.
    """
    kept = _levels_with_indicators(mass, coding) if pools else np.flatnonzero(mass)
    kept = kept[np.argsort(kept != reference, kind="stable")]
    has_rare = len(kept) < np.count_nonzero(mass)
    # In a distance, a new level must differ from all others as they do from each other.
    has_other = has_rare or coding == "distance" or is_batch or not len(kept)
    n_unassigned = _SPARE * is_batch + has_other
    codes = np.where(kept == len(mass) + GAP, GAP, kept)
    codes = np.r_[codes, [UNSEEN] * n_unassigned].astype(np.intp)
    slots = np.full(len(mass), len(codes) - has_other)
    slots[kept] = np.arange(len(kept))
    shares = np.bincount(slots, mass, len(codes))[: len(codes)] / mass.sum()
    table = np.vstack([np.eye(len(codes)), shares])
    if coding == "reference" or (len(codes) == 2 and coding != "distance"):
        table = table[:, 1:]
    no_means = np.empty((len(mass), 0))
    return Category(
        slots=slots,
        table=table.copy(),
        codes=codes,
        means=no_means,
        slopes=np.empty((0, 3)),
    )


def _levels_with_indicators(mass: Array, coding: str) -> Array:
    """All the levels that occur if they are few, and otherwise the commonest."""
    mass = mass[:UNSEEN]  # an ID's single rows are unseen levels in training too
    lacks_means = coding in ("reference", "all")
    has_repeats = mass.max() > 1
    n_few = _MAX_INDICATORS if lacks_means and has_repeats else FEW_LEVELS
    present = np.flatnonzero(mass)
    if len(present) <= n_few:
        return present
    limit = _MAX_WITHOUT_MEANS if lacks_means else _MAX_INDICATORS
    commonest = np.argsort(-np.round(mass, _DECIMALS), kind="stable")[:limit]
    return np.sort(commonest[mass[commonest] > _MIN_ROWS - _ROUNDING])


def strongest_levels(category: Category, indicators: Array) -> Array:
    """The cell that each row's largest indicator stands for, or NaN if none is on."""
    if has_reference_level(category):
        indicators = np.c_[1 - indicators.sum(axis=1), indicators]
    codes = category["codes"][indicators.round(_DECIMALS).argmax(axis=1)]
    is_gap = (codes == GAP) | (indicators.max(axis=1) < _ROUNDING)
    return np.where(is_gap, np.nan, codes)


def indicator_shares(category: Category) -> Array:
    """The share of the training rows in which each indicator is 1."""
    return category["table"][-1]


def with_new_levels(category: Category, cells: Array) -> Category:
    """Give a stream's spare indicators to the levels of a batch that have none."""
    slots = category["slots"].copy()
    codes = category["codes"].copy()
    found = positions(cells)
    is_new = (slots[found] == slots[UNSEEN]) & (found != UNSEEN)
    new_codes = dict.fromkeys(found[is_new])
    for slot, code in zip(spare_slots(category), new_codes, strict=False):
        slots[code] = slot
        codes[slot] = code
    return category | {"slots": slots, "codes": codes}


def spare_slots(category: Category) -> Array:
    """The slots that no level has yet, except the one that rare levels share."""
    return np.flatnonzero(category["codes"] == UNSEEN)[:-1]


def recoded(category: Category, old_codes: Array) -> Category:
    """The same encoding for other levels, given what each was called before."""
    order = np.r_[old_codes, GAP, UNSEEN].astype(np.intp)
    new_codes: dict[int, int] = {}
    for new, old in enumerate(old_codes.tolist()):
        new_codes.setdefault(old, new)
    codes = [
        code if code < 0 else new_codes.get(code, UNSEEN) for code in category["codes"]
    ]
    return category | {
        "slots": category["slots"][order],
        "codes": np.array(codes, np.intp),
        "means": category["means"][order],
    }
