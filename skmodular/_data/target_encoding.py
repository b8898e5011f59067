"""The part of an encoder that is learned from the target, on training rows alone."""

from dataclasses import replace

import numpy as np

from .._utils import Array
from .blocks import Sums, map_blocks
from .categories import FEW_LEVELS, Category, positions
from .chunks import AllRows
from .encoder import Encoder
from .rows import Rows
from .sampling import first_rows
from .scaling import Scaling, fit_scaling
from .schema import UNSEEN
from .views import derived

_N_FOLDS, _MAX_MEANS = 5, 10
# Means are in the target's standard deviations, and differ by about this much.
_SCALE_OF_MEANS = 0.3
# A column loses its curve if it then explains this much more of the target's variance,
# and this many rows' worth more, which chance alone seldom gives.
_CLEAR_GAIN, _CHANCE = 0.02, 4
_SAMPLE_ROWS = 10_000


def with_lines_that_fit(encoder: Encoder, rows: Rows) -> Encoder:
    """Take away each curve whose column predicts the training targets better without.

    A long tail is then no outlier: the target follows it.
    """
    if rows.has_classes or not (len(encoder.knots) and rows.y.shape[1]):
        return encoder
    rows = first_rows(rows, _SAMPLE_ROWS)
    curved = np.flatnonzero(encoder.curve_of >= 0)
    numbers = np.clip(encoder.expand(rows.X)[:, curved], *encoder.bounds[:, curved])
    line = Scaling.of(numbers, rows.weight)
    y = Scaling.of(rows.y, rows.weight).apply(rows.y)
    y *= (rows.weight / rows.weight.sum())[:, None]

    def explained(X: Array) -> Array:
        correlations = np.nan_to_num(Scaling.of(X, rows.weight).apply(X)).T @ y
        return (correlations**2).mean(axis=1)

    gains = explained(numbers) - explained(encoder.encode(rows.X)[:, curved])
    is_better = gains > _CLEAR_GAIN + _CHANCE / len(rows)
    mean, scale, curve_of = map(
        np.array, (encoder.mean, encoder.scale, encoder.curve_of)
    )
    straight = curved[is_better]
    (mean[straight], scale[straight]), curve_of[straight] = (
        np.array(line)[:, is_better],
        -1,
    )
    return replace(encoder, mean=mean, scale=scale, curve_of=curve_of)


def encode_rows(
    encoder: Encoder, rows: Rows, means: dict[int, Array] | None = None
) -> Rows:
    """Given the `means` by fold, no row's encoding depends on its own target."""
    if not (means and rows):
        return replace(rows, X=derived(encoder.encode, rows.X, width=encoder.width))
    cells = map_blocks(lambda X: X[:, list(means)], rows.X).T
    own = np.hstack(
        [
            m[rows.groups % _N_FOLDS, positions(c)]
            for m, c in zip(means.values(), cells, strict=True)
        ]
    )
    places = [
        k for j, m in means.items() for k in encoder.encoded_columns([j])[-m.shape[2] :]
    ]
    own /= encoder.scale[places]

    def encode(cells: Array, own: Array) -> Array:
        encoded = encoder.encode(cells)
        encoded[:, places] = own
        return encoded

    return replace(rows, X=derived(encode, rows.X, own, width=encoder.width))


def with_target_means(
    encoder: Encoder, rows: AllRows, is_new: bool
) -> tuple[Encoder, dict[int, Array]]:
    """Give columns of many levels their means on the training rows; also by fold.

    Unless the encoder `is_new`, only the columns that have means get new ones.
    """
    n_levels = {
        j: len(encoder.schema.levels[j])
        for j, category in encoder.categories.items()
        if (_has_many_levels(category) if is_new else category["means"].size)
    }
    if not n_levels:
        return encoder, {}
    means = _fit_means(rows, n_levels)
    categories = {
        j: category | {"means": means[j][-1]} if j in means else category
        for j, category in encoder.categories.items()
    }
    encoder = replace(encoder, categories=categories)
    if not is_new:
        return encoder, means
    ends = [np.flatnonzero(encoder.sources == j)[-1] + 1 for j in means]
    counts = [m.shape[2] for m in means.values()]
    at = np.repeat(ends - np.cumsum(counts), counts)
    return replace(
        encoder,
        mean=np.insert(encoder.mean, at, 0),
        scale=np.insert(encoder.scale, at, _SCALE_OF_MEANS),
        curve_of=np.insert(encoder.curve_of, at, -1),
    ), means


def _has_many_levels(category: Category) -> bool:
    return len(category["codes"]) > FEW_LEVELS or UNSEEN in category["codes"]


def _fit_means(rows: AllRows, n_levels: dict[int, int]) -> dict[int, Array]:
    """For each column, shrunken means of shape (n_folds + 1, n_levels + 2, n_means).

    They come first from the rows less each fold, and last from all of them.
    """
    y_scaling = fit_scaling(rows, lambda rows: rows.y)
    used = _used_targets(rows, y_scaling)

    def statistics(part: Rows) -> Sums:
        y, weight = (
            map_blocks(lambda y: y_scaling.apply(y)[:, used], part.y),
            part.weight,
        )
        cells = map_blocks(lambda X: X[:, list(n_levels)], part.X)
        terms = [weight, weight**2, *(weight * y.T), weight * np.vecdot(y, y)]
        sums = []
        for size, column in zip(n_levels.values(), cells.T, strict=True):
            bins = part.groups % _N_FOLDS * (size + 2) + positions(column) % (size + 2)
            totals = [np.bincount(bins, term, _N_FOLDS * (size + 2)) for term in terms]
            sums.append(np.stack(totals, axis=-1).reshape(_N_FOLDS, size + 2, -1))
        return tuple(sums)

    return dict(
        zip(n_levels, map(_shrunken_means, rows.total(statistics)), strict=True)
    )


def _used_targets(rows: AllRows, y_scaling: Scaling) -> Array:
    """Every target, or the commonest classes; one of two classes says it all."""
    mass = rows.class_mass
    if len(mass) == 1:
        return np.arange(len(y_scaling.mean))[:_MAX_MEANS]
    return np.sort(
        np.argsort(-mass, kind="stable")[: 1 if len(mass) == 2 else _MAX_MEANS]
    )


def _shrunken_means(by_fold: Array) -> Array:
    """Empirical Bayes, with the variances of a one-way analysis of variance."""
    total = by_fold.sum(axis=0)
    (mass, repeats), sums, squares = total.T[:2], total[:, 2:-1], total[:, -1]
    prior, seen = sums.sum(axis=0) / mass.sum(), mass > 0
    explained = (sums[seen] ** 2).sum(axis=1) / mass[seen]
    # The weight that goes into each level's own mean, which is one row's if all are
    # equal.
    spent = (repeats[seen] / mass[seen]).sum()
    within = (squares.sum() - explained.sum()) / max(mass.sum() - spent, 1e-9)
    between = (
        explained.sum()
        - mass.sum() * prior @ prior
        - within * (spent - repeats.sum() / mass.sum())
    )
    between /= max(mass.sum() - mass @ mass / mass.sum(), 1e-9)
    strength = repeats.sum() / mass.sum() * within / max(between, 1e-12) + 1e-3
    if mass.sum() - spent < 1e-6 * mass.sum():  # every level has one row
        strength = np.inf
    others = np.concatenate([total - by_fold, total[None]])
    mass = others[..., :1]
    return (others[..., 2:-1] - mass * prior) / (mass + strength)
