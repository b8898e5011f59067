"""What all displays share: their axes, their colours and the checks of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar, dataclass_transform

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from sklearn.utils.validation import check_is_fitted

from .._core.types import Array, Table
from .._core.views import as_floats
from ..modules._wiring import column_positions

# Okabe and Ito's colours, which stay apart under common colour blindness. Their yellow
# fades on white, so Tol's indigo takes its place.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
_PALETTE = to_rgba_array([BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#332288"])
GRAY = "#777777"
MAX_LEGEND = 14
_MAX_POINTS = 3000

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
    return _PALETTE[np.asarray(indices) % len(_PALETTE)]


def marker(index: int) -> str:
    """A shape, which changes each time that the colours start again."""
    return "os^Dv"[index // len(_PALETTE) % 5]


def legend(ax: Axes, **options: Any) -> None:
    """A legend beside the picture, unless it would be too long to read."""
    if (
        0
        < len(options.get("handles") or ax.get_legend_handles_labels()[0])
        <= MAX_LEGEND
    ):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        ax.legend(frameon=False, fontsize="small", **place, **options)


def require(estimator: Any, *kinds: type) -> None:
    if not isinstance(estimator, kinds):
        raise TypeError(
            f"This display shows {' or '.join(kind.__name__ for kind in kinds)}, not "
            f"{type(estimator).__name__}. Of a Pipeline, pass the last step and the "
            "rows as they reach it; of a search, its best_estimator_."
        )
    check_is_fitted(estimator)


def column_names(estimator: Any, given: Sequence[str] | None) -> list[str]:
    width = estimator.n_features_in_
    if given is None:
        return estimator._feature_names or [f"x{j}" for j in range(width)]
    if len(given) != width:
        raise ValueError(f"feature_names has {len(given)} names for {width} columns.")
    return list(map(str, given))


def chosen_columns(features: Any, names: list[str], what: str) -> list[int]:
    return column_positions(features, len(names), names, what)


def shown_rows(estimator: Any, X: Table, y: Table) -> tuple[Array, Any]:
    """The rows as floats, and their targets; evenly thinned if they are many."""
    X = as_floats(estimator._checked(X))
    if y is not None and len(y) != len(X):
        raise ValueError(f"X has {len(X)} rows, but y has {len(y)}.")
    shown = slice(None, None, 1 + (len(X) - 1) // _MAX_POINTS)
    return X[shown], None if y is None else np.asarray(y)[shown]
