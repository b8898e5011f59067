"""What all displays share: their axes, their colours and the checks of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self, TypeVar, dataclass_transform

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_rgba_array
from sklearn.pipeline import Pipeline
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data import Readable, as_floats, column_positions, refuse_dask
from .._utils import Array, Table

# Okabe and Ito's colours, which stay apart under common colour blindness. Their yellow
# fades on white, so Tol's indigo takes its place.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
_PALETTE = to_rgba_array([BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#332288"])
GRAY = "#777777"
_MAX_LEGEND = 32
_MAX_POINTS, _MAX_CLASSES = 3000, 30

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
        self.ax_, self.figure_ = ax, ax.figure
        self._draw(ax)
        return self

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError

    def _size(self) -> tuple[float, float]:
        return 6.4, 4.8


def colors(indices: Any) -> Array:
    """Beyond the palette, hues step by the golden angle, in three shades."""
    indices = np.asarray(indices)
    extra = np.maximum(indices - len(_PALETTE), 0)
    hsv = [
        (0.16 + 0.618034 * extra) % 1,
        np.take([0.9, 0.45, 0.75], extra % 3),
        np.take([0.75, 0.95, 0.5], extra % 3),
    ]
    later = np.concatenate(
        [hsv_to_rgb(np.stack(hsv, axis=-1)), np.ones((*indices.shape, 1))], axis=-1
    )
    return np.where(
        (indices < len(_PALETTE))[..., None], _PALETTE[indices % len(_PALETTE)], later
    )


def marker(index: int) -> str:
    """A shape, which changes after every few colours."""
    return "os^Dv"[index // len(_PALETTE) % 5]


def legend(ax: Axes, handles: list[Any] | None = None) -> None:
    """A legend beside the picture, unless it would be too long to read."""
    handles = handles or ax.get_legend_handles_labels()[0]
    if not 0 < len(handles) <= _MAX_LEGEND:
        return
    # Only a layout engine makes room for a legend outside the axes. A subfigure's
    # `figure` is the whole one.
    has_room = ax.figure.figure.get_layout_engine() is not None
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    n_columns = 1 + (len(handles) - 1) // 16
    ax.legend(
        handles=handles,
        fontsize="small",
        ncols=n_columns,
        **(beside if has_room else {}),
    )


def require(estimator: Any, *kinds: type) -> None:
    if not isinstance(estimator, kinds):
        is_wrapper = isinstance(estimator, Pipeline) or hasattr(estimator, "cv")
        advice = (
            " Of a Pipeline, pass the last step and the rows as they reach it; of a "
            "search, its best_estimator_."
        )
        raise TypeError(
            f"This display shows {' or '.join(kind.__name__ for kind in kinds)}, not "
            f"{type(estimator).__name__}.{advice * is_wrapper}"
        )
    check_is_fitted(estimator)


def column_names(estimator: Any, given: Sequence[str] | None) -> list[str]:
    width = estimator.n_features_in_
    if given is None:
        return estimator.encoder_.schema.names or [f"x{j}" for j in range(width)]
    if len(given) != width:
        raise ValueError(f"feature_names has {len(given)} names for {width} columns.")
    return list(map(str, given))


def encoded_names(estimator: Any, given: Sequence[str] | None) -> list[str]:
    """The names of the columns that the model sees, such as ``"shop=west"``."""
    schema = replace(estimator.encoder_.schema, names=column_names(estimator, given))
    return replace(estimator.encoder_, schema=schema).get_feature_names_out().tolist()


def label_values(axis: Any, levels: list[Any] | None) -> None:
    """Mark an axis along a categorical column with its levels."""
    if levels:
        ticks = range(0, len(levels), 1 + len(levels) // _MAX_LEGEND)
        axis.set_ticks(ticks, [str(levels[tick]) for tick in ticks])


def has_hidden_layers(estimator: Any) -> bool:
    return bool(np.size(getattr(estimator, "hidden_layer_sizes", ())))


def chosen_columns(features: Any, names: list[str], what: str) -> list[int]:
    features = [features] if np.isscalar(features) else features
    return column_positions(features, len(names), names, what)


def shown_rows(estimator: Any, X: Table, y: Table) -> tuple[Array, Any]:
    """The rows as floats, and their targets; a fixed sample if they are many."""
    X = read_cells(estimator, X)
    shown = shown_positions(len(X))
    return X[shown], None if y is None else target_columns(y, len(X))[shown]


def shown_positions(n_rows: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:_MAX_POINTS])


def typical_row(estimator: Any, cells: Array) -> Array:
    """Each column's median, or its commonest level."""
    row = np.ma.median(np.ma.masked_invalid(cells), axis=0).filled(np.nan)
    for j in estimator.encoder_.schema.levels:
        levels, counts = np.unique(cells[:, j], return_counts=True)
        row[j] = levels[counts.argmax()]
    return row


def read_cells(estimator: Any, X: Table) -> Readable:
    """The rows as floats, once the estimator has accepted their columns."""
    refuse_dask(estimator, X)
    cells = as_floats(estimator.encoder_.schema.read(X))
    validate_data(estimator, X, reset=False, skip_check_array=True)
    return cells


def on_cells(estimator: Any, method: str, cells: Array, *arguments: Any) -> Array:
    """A method's result on rows of floats."""
    table = estimator.encoder_.schema.to_table(cells)
    return np.asarray(getattr(estimator, method)(table, *arguments))


def target_columns(y: Table, n_rows: int) -> Array:
    """`y` with a column for each target."""
    y = np.asarray(y)
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}.")
    if any(value is None or str(value) in ("nan", "<NA>") for value in set(y.flat)):
        raise ValueError("y has missing values. Leave out those rows of X and y.")
    return y.reshape(n_rows, -1)


def target_name(y: Table, output: int = 0) -> str:
    names = getattr(y, "columns", None)
    return str(
        getattr(y, "name", None) or ("target" if names is None else names[output])
    )


def is_measurement(y: Array) -> bool:
    """Whether values, which no model has called classes, are too fine to be classes."""
    if y.dtype.kind not in "fiu":
        return False
    return bool((y % 1).any() or len(np.unique(y)) > _MAX_CLASSES)


def check_index(value: int, name: str, length: int) -> None:
    check_scalar(value, name, Integral, min_val=0, max_val=length - 1)
