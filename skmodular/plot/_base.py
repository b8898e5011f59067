"""What all displays share: their axes, their colours and the checks of a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self, TypeVar, dataclass_transform

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import hsv_to_rgb, to_rgba_array
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import Estimator
from .._data import Readable, as_floats, column_positions, refuse_dask
from .._utils import Array, Table
from ..experts import MixtureOfExperts, MixtureOfExpertsClassifier
from ..network import LVQClassifier

# Okabe and Ito's colours, which stay apart under common colour blindness. Their yellow
# fades on white, so Tol's indigo takes its place.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
GRAY = "#777777"
_PALETTE = to_rgba_array([BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#332288"])
# Beyond the palette, hues step by the golden angle, in three shades.
_FIRST_HUE = 0.16
_HUE_STEP = 0.618034
_SATURATIONS = (0.9, 0.45, 0.75)
_BRIGHTNESSES = (0.75, 0.95, 0.5)
_MARKERS = "os^Dv"

_FIGURE_SIZE = (6.4, 4.8)
_MAX_LEGEND_ENTRIES = 32
_MAX_LEGEND_ROWS = 16
_MAX_LEVEL_TICKS = 32
_MAX_POINTS = 3000
_MAX_CLASSES = 30

Mixture = MixtureOfExperts | MixtureOfExpertsClassifier
# Columns of a table, by position or by name.
Features = Iterable[int | str] | int | str | None
# A categorical column's levels, or None for any other column.
Levels = list[Any] | None
# Keyword arguments for matplotlib.
Style = dict[str, Any]
Kind = TypeVar("Kind")


@dataclass_transform(kw_only_default=True)
def picture(display: type[Kind]) -> type[Kind]:
    """Make a display's fields its keyword parameters."""
    return dataclass(kw_only=True, eq=False, repr=False)(display)


class Display:
    """Holds what a picture shows, so that it can be drawn again."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.

        Returns
        -------
        self
            With the attributes ``ax_`` and ``figure_``.
        """
        if ax is None:
            _, ax = plt.subplots(figsize=self._size(), layout="constrained")
        self.ax_ = ax
        self.figure_ = ax.figure
        self._draw(ax)
        return self

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError

    def _size(self) -> tuple[float, float]:
        return _FIGURE_SIZE


def colors(indices: ArrayLike) -> Array:
    """The RGBA colour of each group, of which there may be any number."""
    indices = np.asarray(indices)
    in_palette = indices < len(_PALETTE)
    generated = _generated_colors(np.maximum(indices - len(_PALETTE), 0))
    return np.where(in_palette[..., None], _PALETTE[indices % len(_PALETTE)], generated)


def _generated_colors(indices: Array) -> Array:
    hue = (_FIRST_HUE + _HUE_STEP * indices) % 1
    shade = indices % len(_SATURATIONS)
    saturation = np.take(_SATURATIONS, shade)
    brightness = np.take(_BRIGHTNESSES, shade)
    rgb = hsv_to_rgb(np.stack([hue, saturation, brightness], axis=-1))
    alpha = np.ones((*np.shape(indices), 1))
    return np.concatenate([rgb, alpha], axis=-1)


def marker(index: int) -> str:
    """A shape, which changes after every few colours."""
    return _MARKERS[index // len(_PALETTE) % len(_MARKERS)]


def legend(ax: Axes, handles: list[Artist] | None = None) -> None:
    """A legend beside the picture, unless it would be too long to read."""
    if not handles:
        handles, _ = ax.get_legend_handles_labels()
    if not 0 < len(handles) <= _MAX_LEGEND_ENTRIES:
        return
    # Only a layout engine makes room for a legend outside the axes. `ax.figure` may be
    # a subfigure, whose own `figure` has the engine.
    placement: Style = {}
    if ax.figure.figure.get_layout_engine() is not None:
        placement = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    n_columns = 1 + (len(handles) - 1) // _MAX_LEGEND_ROWS
    ax.legend(handles=handles, fontsize="small", ncols=n_columns, **placement)


def require(estimator: Estimator, *kinds: type) -> None:
    """Refuse an estimator that is of none of these kinds, or is not fitted."""
    if not isinstance(estimator, kinds):
        expected = " or ".join(kind.__name__ for kind in kinds)
        message = f"This display shows {expected}, not {type(estimator).__name__}."
        if isinstance(estimator, Pipeline) or hasattr(estimator, "cv"):
            message += (
                " Of a Pipeline, pass the last step and the rows as they reach it; of "
                "a search, its best_estimator_."
            )
        raise TypeError(message)
    check_is_fitted(estimator)


def column_names(estimator: Estimator, given: Sequence[str] | None) -> list[str]:
    width = estimator.n_features_in_
    if given is None:
        return estimator.encoder_.schema.names or [f"x{j}" for j in range(width)]
    if len(given) != width:
        raise ValueError(f"feature_names has {len(given)} names for {width} columns.")
    return list(map(str, given))


def encoded_names(estimator: Estimator, given: Sequence[str] | None) -> list[str]:
    """The names of the columns that the model sees, such as ``"shop=west"``."""
    schema = replace(estimator.encoder_.schema, names=column_names(estimator, given))
    return replace(estimator.encoder_, schema=schema).get_feature_names_out().tolist()


def label_values(axis: Axis, levels: Levels) -> None:
    """Mark an axis along a categorical column with its levels."""
    if levels:
        ticks = range(0, len(levels), 1 + len(levels) // _MAX_LEVEL_TICKS)
        axis.set_ticks(ticks, [str(levels[tick]) for tick in ticks])


def has_hidden_layers(lvq: LVQClassifier) -> bool:
    return bool(np.size(lvq.hidden_layer_sizes))


def chosen_columns(features: Features, names: list[str], parameter: str) -> list[int]:
    """The positions of some columns. An error names the user's `parameter`."""
    columns = [features] if np.isscalar(features) else features
    return column_positions(columns, len(names), names, parameter)


def shown_rows(estimator: Estimator, X: Table, y: Table) -> tuple[Array, Array | None]:
    """The rows as floats, and their targets; a fixed sample if they are many."""
    cells = read_cells(estimator, X)
    shown = shown_positions(len(cells))
    if y is None:
        return cells[shown], None
    return cells[shown], target_columns(y, len(cells))[shown]


def shown_positions(n_rows: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:_MAX_POINTS])


def typical_row(estimator: Estimator, cells: Array) -> Array:
    """Each column's median, or its commonest level."""
    row = np.ma.median(np.ma.masked_invalid(cells), axis=0).filled(np.nan)
    for j in estimator.encoder_.schema.levels:
        levels, counts = np.unique(cells[:, j], return_counts=True)
        row[j] = levels[counts.argmax()]
    return row


def read_cells(estimator: Estimator, X: Table) -> Readable:
    """The rows as floats, once the estimator has accepted their columns."""
    refuse_dask(estimator, X)
    cells = as_floats(estimator.encoder_.schema.read(X))
    validate_data(estimator, X, reset=False, skip_check_array=True)
    return cells


def on_cells(estimator: Estimator, method: str, cells: Array) -> Array:
    """Call one of the estimator's methods on rows of floats."""
    table = estimator.encoder_.schema.to_table(cells)
    return np.asarray(getattr(estimator, method)(table))


def target_columns(y: Table, n_rows: int) -> Array:
    """`y` with a column for each target."""
    y = np.asarray(y)
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}.")
    if any(value is None or str(value) in ("nan", "<NA>") for value in set(y.flat)):
        raise ValueError("y has missing values. Leave out those rows of X and y.")
    return y.reshape(n_rows, -1)


def target_name(y: Table, output: int = 0) -> str:
    if series_name := getattr(y, "name", None):
        return str(series_name)
    names = getattr(y, "columns", None)
    return "target" if names is None else str(names[output])


def is_continuous(estimator: Estimator, y: Array) -> bool:
    """Whether `y` holds measurements, not classes. For a clusterer, this is a guess."""
    if is_regressor(estimator):
        return True
    if is_classifier(estimator) or y.dtype.kind not in "fiu":
        return False
    return bool((y % 1).any() or len(np.unique(y)) > _MAX_CLASSES)


def check_index(value: int, name: str, length: int) -> None:
    check_scalar(value, name, Integral, min_val=0, max_val=length - 1)
