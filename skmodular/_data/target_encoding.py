"""Each level's target means, which are learned on training rows alone."""

from dataclasses import replace

import numpy as np

from .._utils import Array
from .blocks import Sums, map_blocks
from .categories import FEW_LEVELS, Category, n_places, places_of, positions
from .chunks import AllRows
from .encoder import Encoder
from .level_slopes import N_FOLDS, Slope, fit_slopes
from .rows import Rows
from .scaling import Scaling, fit_scaling
from .schema import UNSEEN
from .views import derived

_MAX_MEANS = 10
# Means are in the target's standard deviations, and differ by about this much.
_SCALE_OF_MEANS = 0.3

# Floors that keep the divisions in the analysis of variance finite.
_MIN_DEGREES = 1e-9
_MIN_VARIANCE = 1e-12
_MIN_STRENGTH = 1e-3
# With a smaller share of the degrees of freedom left, every level has only one row.
_MIN_DEGREES_SHARE = 1e-6


def encode_rows(
    encoder: Encoder, rows: Rows, means: dict[int, Array] | None = None
) -> Rows:
    """Encode the rows. Given `means` by fold, each row gets its out-of-fold means."""
    if not (means and rows):
        return replace(rows, X=derived(encoder.encode, rows.X, width=encoder.width))
    columns = map_blocks(lambda X: X[:, list(means)], rows.X).T
    folds = rows.groups % N_FOLDS
    parts = []
    places = []
    for (j, by_fold), cells in zip(means.items(), columns, strict=True):
        parts.append(by_fold[folds, positions(cells)])
        n_means = by_fold.shape[2]
        places += encoder.encoded_columns([j])[-n_means:]
    out_of_fold = np.hstack(parts)
    out_of_fold /= encoder.scale[places]

    def encode(cells: Array, out_of_fold: Array) -> Array:
        encoded = encoder.encode(cells)
        encoded[:, places] = out_of_fold
        return encoded

    return replace(rows, X=derived(encode, rows.X, out_of_fold, width=encoder.width))


def with_target_means(
    encoder: Encoder, rows: AllRows, slopes: dict[int, list[Slope]], is_new: bool
) -> tuple[Encoder, dict[int, Array]]:
    """The encoder with target means for columns of many levels, and the means by fold.

    The `slopes` follow a column's means. Unless the encoder `is_new`, it only gets new
    values for the means and the slopes that it has.
    """
    n_levels = {
        j: len(encoder.schema.levels[j])
        for j, category in encoder.categories.items()
        if (_has_many_levels(category) if is_new else category["means"].size)
    }
    if not n_levels:
        return encoder, {}
    y_scaling = fit_scaling(rows, lambda rows: rows.y)
    means = _fit_means(rows, n_levels, y_scaling)
    categories = dict(encoder.categories)
    for j in means:
        wanted = slopes.get(j, []) if is_new else _slopes_of(categories[j])
        if wanted:
            by_fold = fit_slopes(encoder, j, wanted, rows, y_scaling)
            means[j] = np.concatenate([means[j], by_fold], axis=2)
        stored = np.array(wanted, float).reshape(-1, len(Slope._fields))
        categories[j] = categories[j] | {"means": means[j][-1], "slopes": stored}
    encoder = replace(encoder, categories=categories)
    if is_new:
        encoder = _with_scaling_of_means(encoder, means)
    return encoder, means


def _with_scaling_of_means(encoder: Encoder, means: dict[int, Array]) -> Encoder:
    """Extend the arrays that have an entry for each encoded column to the new means."""
    ends = [np.flatnonzero(encoder.sources == j)[-1] + 1 for j in means]
    counts = [by_fold.shape[2] for by_fold in means.values()]
    places = np.repeat(ends - np.cumsum(counts), counts)
    return replace(
        encoder,
        mean=np.insert(encoder.mean, places, 0),
        scale=np.insert(encoder.scale, places, _SCALE_OF_MEANS),
        curve_of=np.insert(encoder.curve_of, places, -1),
    )


def _slopes_of(category: Category) -> list[Slope]:
    return [
        Slope(int(column), int(target), strength)
        for column, target, strength in category["slopes"]
    ]


def _has_many_levels(category: Category) -> bool:
    return len(category["codes"]) > FEW_LEVELS or UNSEEN in category["codes"]


def _fit_means(
    rows: AllRows, n_levels: dict[int, int], y_scaling: Scaling
) -> dict[int, Array]:
    """For each column, shrunken means of shape (n_folds + 1, n_levels + 2, n_means).

    Entry k leaves out fold k, and the last entry uses all the rows.
    """
    used = _used_targets(rows, y_scaling)

    def statistics(part: Rows) -> Sums:
        y = map_blocks(lambda y: y_scaling.apply(y)[:, used], part.y)
        cells = map_blocks(lambda X: X[:, list(n_levels)], part.X)
        weight = part.weight
        terms = [weight, weight**2, *(weight * y.T), weight * np.vecdot(y, y)]
        folds = part.groups % N_FOLDS
        return tuple(
            _sums_by_fold_and_level(terms, folds, column, size)
            for size, column in zip(n_levels.values(), cells.T, strict=True)
        )

    totals = zip(n_levels, rows.total(statistics), strict=True)
    return {j: _shrunken_means(by_fold) for j, by_fold in totals}


def _sums_by_fold_and_level(
    terms: list[Array], folds: Array, cells: Array, n_levels: int
) -> Array:
    """Shape (n_folds, n_levels + 2, n_terms). Gaps and unseen levels come last."""
    size = n_places(n_levels)
    bins = folds * size + places_of(cells, n_levels)
    totals = [np.bincount(bins, term, N_FOLDS * size) for term in terms]
    return np.stack(totals, axis=-1).reshape(N_FOLDS, size, -1)


def _used_targets(rows: AllRows, y_scaling: Scaling) -> Array:
    """The first targets, or the commonest classes. Of two classes, one is enough."""
    mass = rows.class_mass
    if len(mass) == 1:
        return np.arange(len(y_scaling.mean))[:_MAX_MEANS]
    n_used = 1 if len(mass) == 2 else _MAX_MEANS
    return np.sort(np.argsort(-mass, kind="stable")[:n_used])


def _shrunken_means(by_fold: Array) -> Array:
    """Each level's offset from the overall mean, shrunken by empirical Bayes.

    The last axis of `by_fold` has the sums of the weights, of their squares, of each
    target, and of the targets' squares.
    """
    total = by_fold.sum(axis=0)
    prior, strength = _prior_and_strength(total)
    out_of_fold = np.concatenate([total - by_fold, total[None]])
    mass = out_of_fold[..., :1]
    sums = out_of_fold[..., 2:-1]
    return (sums - mass * prior) / (mass + strength)


def _prior_and_strength(by_level: Array) -> tuple[Array, float]:
    """The overall mean and its weight, from a one-way analysis of variance."""
    mass = by_level[:, 0]
    squared_weights = by_level[:, 1]
    sums = by_level[:, 2:-1]
    squares = by_level[:, -1]
    total_mass = mass.sum()
    prior = sums.sum(axis=0) / total_mass

    is_seen = mass > 0
    explained = ((sums[is_seen] ** 2).sum(axis=1) / mass[is_seen]).sum()
    # Degrees of freedom, in weight. With weights of one, each mean takes one.
    level_degrees = (squared_weights[is_seen] / mass[is_seen]).sum()
    prior_degrees = squared_weights.sum() / total_mass
    residual_degrees = total_mass - level_degrees
    if residual_degrees < _MIN_DEGREES_SHARE * total_mass:
        return prior, np.inf

    within = (squares.sum() - explained) / max(residual_degrees, _MIN_DEGREES)
    between = (
        explained
        - total_mass * prior @ prior
        - within * (level_degrees - prior_degrees)
    )
    between /= max(total_mass - mass @ mass / total_mass, _MIN_DEGREES)
    return prior, prior_degrees * within / max(between, _MIN_VARIANCE) + _MIN_STRENGTH
