"""The last stage: effects of exact values and of pairs, fitted to out-of-fold errors.

Like a cascade's candidates, tables compete to explain what is left. Each is judged on
one fold with the effects from the others, and joins only if it clearly gains.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from .._data import Rows, Schema
from .._engine import Weights
from .._utils import Array, kernel
from ..modules import ValueEffects
from ._losses import Loss

# A value, or a pair, with fewer rows than this gets no entry.
_MIN_ROWS = 3
# A column takes part if this share of its rows have such a value.
_MIN_SHARE = 0.02
_MOST_PAIRED = 30
# Effects are shrunk towards zero with the strength of one of these.
_STRENGTHS = np.array([1.0, 4, 16, 64])
# A table must gain this many standard errors.
_CLEAR_GAIN = 2.5
_N_FINALISTS = 20
# The most rows times outputs times tables that are tried.
_MOST_WORK = 1e8
# Keys are counted, which is quicker than sorting, up to this many for each row.
_DENSE_KEYS = 4


class Effects(NamedTuple):
    """The module with its weights, and each row's out-of-fold scores after it."""

    module: ValueEffects
    weights: Weights
    scores: Array


class _Table(NamedTuple):
    """`places` has each row's place among the `keys`, or -1 if it has no entry."""

    columns: list[int]
    keys: Array
    places: Array


class _Trial(NamedTuple):
    """A table's effects, and each row's out-of-fold scores and gain with them."""

    effects: Array
    scores: Array
    gains: Array


def fit_effects(
    rows: Rows, scores: Array, folds: Array, loss: Loss, schema: Schema
) -> Effects | None:
    """`rows` are raw. Each has its out-of-fold `scores` and the number of its fold."""
    values = _recurring_values(rows.X)
    n_tables = int(_MOST_WORK / scores.size)
    tables = islice(_tables(rows.X, values), n_tables)
    chosen: list[list[int]] = []
    weights: Weights = {}
    for table in _finalists(tables, _newton_terms(rows, scores, loss), folds):
        trial = _best_trial(table, rows, scores, folds, loss)
        if not _is_clear(trial.gains, rows.groups):
            continue
        scores = trial.scores
        weights[f"keys {len(chosen)}"] = table.keys.astype(float)
        weights[f"effects {len(chosen)}"] = trial.effects
        weights |= {f"values {j}": values[j] for j in table.columns}
        chosen.append(table.columns)
    return Effects(ValueEffects(chosen, schema), weights, scores) if chosen else None


def _best_trial(
    table: _Table, rows: Rows, scores: Array, folds: Array, loss: Loss
) -> _Trial:
    terms = _newton_terms(rows, scores, loss)
    by_fold = _sums_by_fold(table.places, folds, terms, len(table.keys))
    total = by_fold.sum(axis=0)
    losses = loss.of_rows(scores, rows.y)

    def trial(strength: float) -> _Trial:
        def effects(sums: Array) -> Array:
            return loss.effects(sums[..., 0, :] / (sums[..., 1, :] + strength))

        out_of_fold = effects(total - by_fold)[folds, table.places]
        after = scores + out_of_fold * (table.places >= 0)[:, None]
        gains = rows.weight * (losses - loss.of_rows(after, rows.y))
        return _Trial(effects(total), after, gains)

    return max(map(trial, _STRENGTHS), key=lambda trial: trial.gains.sum())


def _recurring_values(X: Array) -> dict[int, Array]:
    """For each column that has such values, those with enough rows."""
    found = {}
    for j, column in enumerate(X.T):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        recurs = counts >= _MIN_ROWS
        if counts[recurs].sum() > _MIN_SHARE * len(column) and len(values) > 1:
            found[j] = values[recurs]
    return found


def _tables(X: Array, values: dict[int, Array]) -> Iterator[_Table]:
    """One for each column, and then for each pair of those with the most values."""
    codes = {j: ValueEffects.codes_of(X[:, j], values[j]) for j in values}
    richest = sorted(values, key=lambda j: -len(values[j]))
    pairs = combinations(sorted(richest[:_MOST_PAIRED]), 2)
    for columns in [*([j] for j in richest), *map(list, pairs)]:
        found = ValueEffects.keys_of(
            [codes[j] for j in columns], [values[j] for j in columns]
        )
        keys, places = _entries(found)
        if len(keys):
            yield _Table(columns, keys, places)


def _finalists(tables: Iterator[_Table], terms: Array, folds: Array) -> list[_Table]:
    """The tables that gain most by themselves, the best first."""
    best: list[tuple[float, _Table]] = []
    for table in tables:
        sums = _sums_by_fold(table.places, folds, terms, len(table.keys))
        gain = _gains(sums, _STRENGTHS).max()
        if gain > 0:
            best = sorted([*best, (gain, table)], key=lambda pair: -pair[0])
            del best[_N_FINALISTS:]
    return [table for _, table in best]


def _newton_terms(rows: Rows, scores: Array, loss: Loss) -> Array:
    """The two terms of a Newton step, by row, kind and output."""
    terms = np.stack(loss.pulls_and_curvatures(scores, rows.y), axis=1)
    return rows.weight[:, None, None] * terms


def _is_clear(gains: Array, groups: Array) -> bool:
    by_group = np.bincount(groups, gains)
    return bool(by_group.sum() > _CLEAR_GAIN * np.linalg.norm(by_group))


def _entries(found: Array) -> tuple[Array, Array]:
    """The keys that have enough rows, and each row's place among them."""
    if found.max() > _DENSE_KEYS * len(found):
        keys, found = np.unique(found, return_inverse=True)
    else:
        keys = np.arange(-1, found.max() + 1)
        found = found + 1
    has_entry = (np.bincount(found) >= _MIN_ROWS) & (keys >= 0)
    places = np.where(has_entry, np.cumsum(has_entry) - 1, -1)
    return keys[has_entry], places[found]


@kernel
def _sums_by_fold(places: Array, folds: Array, terms: Array, n_keys: int) -> Array:
    sums = np.zeros((folds.max() + 1, n_keys, 2, terms.shape[2]))
    for i in range(len(places)):
        if places[i] >= 0:
            for k in range(terms.shape[2]):
                sums[folds[i], places[i], 0, k] += terms[i, 0, k]
                sums[folds[i], places[i], 1, k] += terms[i, 1, k]
    return sums


@kernel
def _gains(sums: Array, strengths: Array) -> Array:
    """For each strength, the fall in the out-of-fold loss, to second order."""
    gains = np.zeros(len(strengths))
    total = sums.sum(axis=0)
    for fold in sums:
        for key in range(len(fold)):
            for k in range(fold.shape[2]):
                pull = fold[key, 0, k]
                curvature = fold[key, 1, k]
                other_pull = total[key, 0, k] - pull
                other_curvature = total[key, 1, k] - curvature
                for s in range(len(strengths)):
                    effect = other_pull / (other_curvature + strengths[s])
                    gains[s] += effect * (pull - effect * curvature / 2)
    return gains
