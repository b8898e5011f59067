"""What can be drawn over a map's cells: segment borders, hit counts and row labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from .._utils import Array, Table
from ..hybrid import CounterpropagationClassifier, CounterpropagationRegressor
from ..kohonen import KohonenMap
from ._base import target_columns

Map = KohonenMap | CounterpropagationClassifier | CounterpropagationRegressor
Segments = bool | int | Sequence[int] | Array | None

_LABELS_PER_CELL = 3


def segments_of(estimator: Map, segments: Segments, n_units: int) -> Array | None:
    """Each unit's segment, from True, a number of segments, or the labels."""
    if segments is None or segments is False:
        return None
    given = np.asarray(segments)
    if given.ndim == 0:
        som = estimator if isinstance(estimator, KohonenMap) else estimator.map_
        return som.segments(None if segments is True else given.item())
    if given.shape != (n_units,):
        raise ValueError(
            f"segments must be a number, or a label for each of the {n_units} units."
        )
    return given


def notes_of(winners: Array, row_labels: Table, n_units: int) -> list[str]:
    """For each unit its number of rows, or else the commonest of their labels."""
    if row_labels is None:
        return [str(count or "") for count in np.bincount(winners, minlength=n_units)]
    labels = target_columns(row_labels, len(winners))[:, 0]
    counters: list[Counter[str]] = [Counter() for _ in range(n_units)]
    for unit, label in zip(winners, labels, strict=True):
        counters[unit][str(label)] += 1
    return [_commonest_labels(counter) for counter in counters]


def _commonest_labels(counter: Counter[str]) -> str:
    text = "\n".join(label for label, _ in counter.most_common(_LABELS_PER_CELL))
    return text + "…" if len(counter) > _LABELS_PER_CELL else text


def draw_overlay(
    ax: Axes, cells: Array, segments: Array | None, notes: Sequence[str] = ()
) -> None:
    if segments is not None:
        _draw_borders(ax, _border_sides(cells, segments))
    _draw_notes(ax, cells, notes)


def _border_sides(cells: Array, segments: Array) -> Array:
    """The two ends of each side that lies between cells of different segments."""
    sides = np.stack([cells, np.roll(cells, 1, axis=1)], axis=2).reshape(-1, 2, 2)
    side_segments = segments.repeat(cells.shape[1])
    # Two cells share a side if its middle is the same for both, so sorting by the
    # middles pairs them up. Adding zero turns -0.0 into 0.0.
    middles = sides.mean(axis=1).round(decimals=3) + 0.0
    order = np.lexsort(middles.T)
    first = order[:-1]
    second = order[1:]
    is_shared = (middles[first] == middles[second]).all(axis=1)
    is_border = is_shared & (side_segments[first] != side_segments[second])
    return sides[first[is_border]]


def _draw_borders(ax: Axes, sides: Array) -> None:
    lines = LineCollection(
        list(sides), colors="black", linewidths=2, zorder=3, capstyle="round"
    )
    lines.set_path_effects([withStroke(linewidth=3.5, foreground="white")])
    ax.add_collection(lines)


def _draw_notes(ax: Axes, cells: Array, notes: Sequence[str]) -> None:
    halo = [withStroke(linewidth=2, foreground="white")]
    size = min(9, 90 / np.sqrt(len(cells)))
    for cell, note in zip(cells, notes, strict=False):
        if note:
            x, y = cell.mean(axis=0)
            ax.text(x, y, note, ha="center", va="center", size=size, path_effects=halo)
