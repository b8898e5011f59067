"""Lone outlying targets, which move a regressor's mean by their share and no more.

A flexible model would bend around such a row, at the cost of all rows near it. So it
trains without them, and its predictions are shifted afterwards.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from .._data import Encoder, Rows, column_bounds, first_rows
from .._engine import TARGET, Graph
from .._utils import Array
from ..modules import Rescale, Standardize
from .noise import NOISE_SCALE

# An outlier is this many times as far from the median as any ordinary target.
_GAP = 3.0
# More of them than this, or a larger share of the weight, are part of the distribution.
_MOST_OUTLIERS = 3
_ROWS_PER_OUTLIER = 50
_MOST_SHARE = 0.05
# Several outliers have a cause if chance would so seldom put them all in one tail.
_SELDOM = 0.05
# A row's columns explain it if they put it in this top share of the table. It is then
# trained on, unless it is so far out that it would set the target's scale.
_TOP_SHARE = 0.01
_FAR_GAP = 10.0
_SAMPLE_ROWS = 5000


class Outliers(NamedTuple):
    """Raw rows, and the range of the others' targets.

    A row's weight is its share of the table's. It is zero if its columns are extreme
    too, as in a row of totals, since it then says nothing of the mean of other rows.
    """

    rows: Rows
    center: Array
    reach: Array

    @classmethod
    def of(cls, rows: Rows, encoder: Encoder) -> Self | None:
        if rows.has_classes or len(rows) < 1 / _MOST_SHARE:
            return None
        center = np.median(rows.y, axis=0)
        reach = np.array([_reach(column) for column in np.abs(rows.y - center).T])
        is_beyond = _are_beyond(rows, center, reach)
        found = rows[is_beyond]
        shares = found.weight / rows.weight.sum()
        if not found or shares.sum() > _MOST_SHARE:
            return None
        others = first_rows(rows.subset(~is_beyond), _SAMPLE_ROWS)
        if not np.ptp(others.y, axis=0).all():  # nothing else would be left to learn
            return None
        is_absurd = _have_absurd_columns(found, others, encoder)
        plausible = found[~is_absurd]
        if len(plausible) > 1 and _have_a_cause(plausible, others, encoder):
            return None
        is_explained = is_absurd | _are_expected(found, others, encoder)
        is_far = (np.abs(found.y - center) > _FAR_GAP * reach).any(axis=1)
        if (is_explained & ~is_far).all():
            return None
        return cls(replace(found, weight=shares * ~is_explained), center, reach)

    def removed_from(self, rows: Rows) -> Rows:
        is_outlier = _are_beyond(rows, self.center, self.reach)
        return rows.subset(~is_outlier) if is_outlier.any() else rows

    def with_their_share(self, graph: Graph) -> Graph:
        """A graph on raw columns, shifted by what it does not explain of these rows."""
        y = self.rows.y
        # Far outside the other rows, a prediction may be wild itself.
        predicted = np.clip(
            graph.evaluate(graph.output, self.rows.X),
            np.minimum(self.center - self.reach, y),
            np.maximum(self.center + self.reach, y),
        )
        shift = self.rows.weight @ (y - predicted)
        if not isinstance(graph[graph.output].module, Rescale):
            weights = {"mean": shift, "scale": np.ones_like(shift)}
            return graph.with_output(graph.free_name("shifted"), Rescale(), weights)
        nodes = [graph.output]
        # A stream goes on with the shifted target. A density stays where most rows are.
        if NOISE_SCALE not in graph.weights:
            nodes += [
                step.name
                for step in graph.steps
                if isinstance(step.module, Standardize) and step.inputs == (TARGET,)
            ]
        for node in nodes:
            weights = graph.weights[node]
            weights = weights | {"mean": weights["mean"] + shift}
            graph = graph.extended(**{node: weights})
        return graph


def _reach(distances: Array) -> float:
    """The greatest distance that is no outlier's."""
    most = np.clip(len(distances) // _ROWS_PER_OUTLIER, 1, _MOST_OUTLIERS)
    n_compared = most + 1
    farthest = np.sort(np.partition(distances, -n_compared)[-n_compared:])
    gaps = np.flatnonzero(farthest[1:] > _GAP * farthest[:-1])
    return farthest[gaps[0] if len(gaps) else -1]


def _are_beyond(rows: Rows, center: Array, reach: Array) -> Array:
    return (np.abs(rows.y - center) > _GAP * reach).any(axis=1)


def _have_a_cause(outliers: Rows, others: Rows, encoder: Encoder) -> bool:
    """Whether some column singles them out, as a rare level would."""
    theirs = encoder.encode(outliers.X)
    sample = encoder.encode(others.X)
    as_high = (sample >= theirs.min(axis=0)).mean(axis=0)
    as_low = (sample <= theirs.max(axis=0)).mean(axis=0)
    is_known = ~np.isnan(theirs).any(axis=0)
    tails = np.minimum(as_high, as_low)[is_known] + len(outliers) / len(others)
    chance = 2 * len(tails) * tails.min(initial=1) ** len(outliers)
    return bool(chance < _SELDOM)


def _have_absurd_columns(outliers: Rows, others: Rows, encoder: Encoder) -> Array:
    numbers = others.X[:, encoder.numeric_columns]
    lowest, highest = np.nan_to_num(column_bounds(numbers))
    margin = np.where(highest > lowest, _GAP * (highest - lowest), np.inf)
    theirs = outliers.X[:, encoder.numeric_columns]
    return ((theirs < lowest - margin) | (theirs > highest + margin)).any(axis=1)


def _are_expected(outliers: Rows, others: Rows, encoder: Encoder) -> Array:
    """Whether each row's columns lead one to expect such a target."""
    sample = np.nan_to_num(encoder.encode(others.X))
    ranks = others.y.argsort(axis=0).argsort(axis=0)
    directions = (sample - sample.mean(axis=0)).T @ ranks
    expected = np.nan_to_num(encoder.encode(outliers.X)) @ directions
    least, most = np.quantile(sample @ directions, [_TOP_SHARE, 1 - _TOP_SHARE], axis=0)
    is_high = (outliers.y > others.y.max(axis=0)) & (expected > most)
    is_low = (outliers.y < others.y.min(axis=0)) & (expected < least)
    return (is_high | is_low).any(axis=1)
