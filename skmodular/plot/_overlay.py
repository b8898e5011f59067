"""What can be drawn over a map's cells: segment borders, hit counts and row labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from .._utils import Array
from ..kohonen import KohonenMap
from ._base import target_columns

_LABELS_PER_CELL = 3


def segments_of(estimator: Any, segments: Any, n_units: int) -> Array | None:
    """Each unit's segment, from True, a number of segments, or the labels."""
    if segments is None or segments is False:
        return None
    if not np.ndim(segments):
        som = estimator if isinstance(estimator, KohonenMap) else estimator.map_
        return som.segments(None if segments is True else segments)
    if np.shape(segments) != (n_units,):
        raise ValueError(
            f"segments must be a number, or a label for each of the {n_units} units."
        )
    return np.asarray(segments)


def notes_of(winners: Array, row_labels: Any, n_units: int) -> list[str]:
    """For each unit its number of rows, or else the commonest of their labels."""
    if row_labels is None:
        return [str(count or "") for count in np.bincount(winners, minlength=n_units)]
    counters: list[Counter[str]] = [Counter() for _ in range(n_units)]
    for unit, label in zip(
        winners, target_columns(row_labels, len(winners))[:, 0], strict=True
    ):
        counters[unit][str(label)] += 1
    return [
        "\n".join(label for label, _ in own.most_common(_LABELS_PER_CELL))
        + "…" * (len(own) > _LABELS_PER_CELL)
        for own in counters
    ]


def draw_overlay(
    ax: Axes, cells: Array, segments: Array | None, notes: Sequence[str] = ()
) -> None:
    halo = [withStroke(linewidth=2, foreground="white")]
    if segments is not None:
        sides = np.stack([cells, np.roll(cells, 1, axis=1)], axis=2).reshape(-1, 2, 2)
        # Two cells share a side if its middle is the same for both.
        middles = sides.mean(axis=1).round(3) + 0.0
        order, owners = np.lexsort(middles.T), segments.repeat(cells.shape[1])
        first, second = order[:-1], order[1:]
        is_border = (middles[first] == middles[second]).all(axis=1) & (
            owners[first] != owners[second]
        )
        lines = LineCollection(
            list(sides[first[is_border]]),
            colors="black",
            linewidths=2,
            zorder=3,
            capstyle="round",
        )
        lines.set_path_effects([withStroke(linewidth=3.5, foreground="white")])
        ax.add_collection(lines)
    size = min(9, 90 / np.sqrt(len(cells)))
    for cell, note in zip(cells, notes, strict=False):
        if note:
            ax.text(
                *cell.mean(axis=0),
                note,
                ha="center",
                va="center",
                size=size,
                path_effects=halo,
            )
