"""A Kohonen or counterpropagation map, drawn cell by cell on its grid."""

from collections.abc import Sequence
from itertools import zip_longest
from math import ceil, sqrt
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colorbar import Colorbar
from matplotlib.patches import Patch
from sklearn.base import is_classifier

from .._data import derived
from .._engine import FEATURES
from .._numerics import nearest
from .._utils import Array, Table
from ..hybrid import CounterpropagationClassifier, CounterpropagationRegressor
from ..kohonen import Grid, KohonenMap
from ._base import (
    Display,
    Features,
    Levels,
    check_index,
    chosen_columns,
    colors,
    column_names,
    is_continuous,
    label_values,
    legend,
    picture,
    read_cells,
    require,
    target_columns,
    target_name,
)
from ._overlay import Map, Segments, draw_overlay, notes_of, segments_of

_MAX_PLANES = 36
_PLANE_WIDTH = 2.6  # inches
_PLANE_HEIGHT = 1.9
_CLASS_OPACITY = 0.75
# More classes than this are hard to tell apart by colour, so each cell names its own.
_MAX_CLASSES_BY_COLOR = 7
_MAX_NAMED_CELLS = 900
_MAX_NAME_LENGTH = 3
# A map that is wider than this many times its height is stretched to that shape.
_MAX_ASPECT = 3


@picture
class UMatrixDisplay(Display):
    """Each unit's mean distance from its neighbours. Dark ridges part the clusters.

    Parameters
    ----------
    cells : ndarray of shape (n_units, n_corners, 2)
    distances : ndarray of shape (n_units,)
        On the scaled columns.
    segments : ndarray of shape (n_units,), default=None
        Borders are drawn between units of different segments.
    notes : list of str, default=()
        A text for each cell.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import KohonenMap
    >>> from skmodular.plot import UMatrixDisplay
    >>> som = KohonenMap((6, 9), topology="hexagonal").fit(load_iris().data)
    >>> UMatrixDisplay.from_estimator(som).cells.shape
    (54, 6, 2)
    """

    cells: Array
    distances: Array
    segments: Array | None = None
    notes: Sequence[str] = ()

    @classmethod
    def from_estimator(
        cls,
        estimator: Map,
        X: Table = None,
        *,
        row_labels: Table = None,
        segments: Segments = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted map's U-matrix.

        Parameters
        ----------
        estimator : KohonenMap, or a counterpropagation network on one
        X : array-like of shape (n_samples, n_features), default=None
            Each cell shows how many of these rows it wins.
        row_labels : array-like of shape (n_samples,), default=None
            A name for each row of ``X``, which the cells then show instead.
        segments : True, int or array-like of shape (n_units,), default=None
            Draws the borders of the map's segments: as many as it chooses, this many,
            or these.
        ax : matplotlib Axes, default=None

        Returns
        -------
        UMatrixDisplay
        """
        grid = _grid_of(estimator)
        if isinstance(estimator, KohonenMap):
            distances = estimator.umatrix_.ravel()
        else:
            distances = grid.neighbor_distances(_encoded_centers(estimator))
        if X is None and row_labels is not None:
            raise ValueError("row_labels name the rows of X. Give X too.")
        notes: Sequence[str] = ()
        if X is not None:
            notes = notes_of(_winners(estimator, X), row_labels, len(grid))
        return cls(
            cells=_cells(grid),
            distances=distances,
            segments=segments_of(estimator, segments, len(grid)),
            notes=notes,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        _shade(ax, self.cells, self.distances, "cividis_r", "distance to neighbours")
        draw_overlay(ax, self.cells, self.segments, self.notes)


@picture
class ComponentPlanesDisplay(Display):
    """The map once for each column, shaded by the prototypes' values in it.

    Parameters
    ----------
    cells : ndarray of shape (n_units, n_corners, 2)
    values : ndarray of shape (n_units, n_planes)
        In the units of ``X``.
    feature_names : list of str
    levels : list, default=()
        For each plane, its column's levels if that is categorical, and otherwise None.
    segments : ndarray of shape (n_units,), default=None
        Borders are drawn between units of different segments.

    Attributes
    ----------
    axes_ : list of matplotlib Axes
        One for each plane. They share out the space of ``ax_``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import KohonenMap
    >>> from skmodular.plot import ComponentPlanesDisplay
    >>> iris = load_iris()
    >>> som = KohonenMap((6, 9)).fit(iris.data)
    >>> planes = ComponentPlanesDisplay.from_estimator(
    ...     som, feature_names=iris.feature_names
    ... )
    >>> planes.axes_[0].get_title()
    'sepal length (cm)'
    """

    cells: Array
    values: Array
    feature_names: list[str]
    levels: Sequence[Levels] = ()
    segments: Array | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Map,
        *,
        features: Features = None,
        segments: Segments = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted map's component planes.

        Parameters
        ----------
        estimator : KohonenMap, or a counterpropagation network on one
        features : list of int or str, default=None
            The columns to draw, up to 36. None means all, or 36 evenly spaced.
        segments : True, int or array-like of shape (n_units,), default=None
            Draws the borders of the map's segments: as many as it chooses, this many,
            or these.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None
            Its space is divided among the planes.

        Returns
        -------
        ComponentPlanesDisplay
        """
        grid = _grid_of(estimator)
        names = column_names(estimator, feature_names)
        if features is None:
            n_planes = min(len(names), _MAX_PLANES)
            features = np.linspace(0, len(names) - 1, n_planes).round().astype(int)
        columns = chosen_columns(features, names, "features")
        if not 0 < len(columns) <= _MAX_PLANES:
            raise ValueError(f"features must name from 1 to {_MAX_PLANES} columns.")
        is_map = isinstance(estimator, KohonenMap)
        centers = estimator.cluster_centers_ if is_map else estimator.centers_
        return cls(
            cells=_cells(grid),
            values=centers[:, columns],
            segments=segments_of(estimator, segments, len(grid)),
            feature_names=[names[j] for j in columns],
            levels=[estimator.encoder_.schema.levels.get(j) for j in columns],
        ).plot(ax)

    @property
    def _layout(self) -> tuple[int, int]:
        """The numbers of rows and of columns of planes."""
        n_planes = len(self.feature_names)
        n_columns = ceil(sqrt(n_planes))
        return ceil(n_planes / n_columns), n_columns

    def _size(self) -> tuple[float, float]:
        n_rows, n_columns = self._layout
        return 0.6 + _PLANE_WIDTH * n_columns, 0.4 + _PLANE_HEIGHT * n_rows

    def _draw(self, ax: Axes) -> None:
        self.axes_ = self._divide(ax)
        planes = zip_longest(self.axes_, self.values.T, self.feature_names, self.levels)
        for plane, values, name, levels in planes:
            colorbar = _shade(plane, self.cells, values, "viridis", label="")
            draw_overlay(plane, self.cells, self.segments)
            label_values(colorbar.ax.yaxis, levels)
            plane.set_title(name, size="medium")

    def _divide(self, ax: Axes) -> list[Axes]:
        """Axes for each plane, in the space of `ax`."""
        n_planes = len(self.feature_names)
        if n_planes <= 1:
            return [ax]
        ax.set_axis_off()
        space = ax.get_subplotspec()
        if space is None:
            raise ValueError("ax must be a subplot, to be divided among the planes.")
        places = space.subgridspec(*self._layout)
        return [ax.figure.add_subplot(places[i]) for i in range(n_planes)]


@picture
class ClassMapDisplay(Display):
    """Each unit's class, paler where it is less sure; for a regressor, its output.

    Given rows, it shows their classes or their mean instead, and a unit that wins none
    of them is left blank.

    Parameters
    ----------
    cells : ndarray of shape (n_units, n_corners, 2)
    outputs : ndarray of shape (n_units, n_classes) or (n_units,)
        Each class's share of the unit, or its predicted value.
    names : list of str or None
        The classes.
    label : str
        The name of the value.
    segments : ndarray of shape (n_units,), default=None
        Borders are drawn between units of different segments.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skmodular import CounterpropagationClassifier
    >>> from skmodular.plot import ClassMapDisplay
    >>> model = CounterpropagationClassifier(36).fit(*load_wine(return_X_y=True))
    >>> ClassMapDisplay.from_estimator(model).outputs.shape
    (36, 3)
    """

    cells: Array
    outputs: Array
    names: list[str] | None
    label: str
    segments: Array | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Map,
        X: Table = None,
        y: Table = None,
        *,
        output: int = 0,
        segments: Segments = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw what a fitted map's units stand for.

        Parameters
        ----------
        estimator : KohonenMap, or a counterpropagation network on one
        X : array-like of shape (n_samples, n_features), default=None
        y : array-like of shape (n_samples,), default=None
            Rows, and their classes or any measurement, to label the units with. A
            Kohonen map needs them.
        output : int, default=0
            With several targets, the one to draw.
        segments : True, int or array-like of shape (n_units,), default=None
            Draws the borders of the map's segments: as many as it chooses, this many,
            or these.
        ax : matplotlib Axes, default=None

        Returns
        -------
        ClassMapDisplay
        """
        grid = _grid_of(estimator)
        if X is not None and y is not None:
            classes, outputs = _observed_outputs(estimator, X, y, output, len(grid))
            label = target_name(y, output)
        elif isinstance(estimator, KohonenMap) or X is not None or y is not None:
            raise ValueError("Give X and y, to label the units with.")
        else:
            classes, outputs = _fitted_outputs(estimator, output, len(grid))
            label = "prediction"
        return cls(
            cells=_cells(grid),
            outputs=outputs,
            names=None if classes is None else list(map(str, classes)),
            label=label,
            segments=segments_of(estimator, segments, len(grid)),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        draw_overlay(ax, self.cells, self.segments)
        if self.names is None:
            _shade(ax, self.cells, self.outputs, "viridis", self.label)
        else:
            self._draw_classes(ax, self.names)

    def _draw_classes(self, ax: Axes, names: list[str]) -> None:
        fill = colors(self.outputs.argmax(axis=1))
        fill[:, -1] = _CLASS_OPACITY * self.outputs.max(axis=1)
        _tile(ax, self.cells, facecolors=fill, edgecolors="0.85")
        if len(names) > _MAX_CLASSES_BY_COLOR and len(self.cells) <= _MAX_NAMED_CELLS:
            marks = names
            if max(map(len, names)) > _MAX_NAME_LENGTH:
                marks = [str(k) for k in range(len(names))]
                names = [f"{k}: {name}" for k, name in enumerate(names)]
            self._mark_cells(ax, marks)
        handles = [
            Patch(color=colors(k), alpha=_CLASS_OPACITY, label=name)
            for k, name in enumerate(names)
        ]
        legend(ax, handles)

    def _mark_cells(self, ax: Axes, marks: list[str]) -> None:
        """Write the mark of its commonest class in each cell that has rows."""
        size = min(10, 130 / np.sqrt(len(self.cells)))
        for unit in np.flatnonzero(self.outputs.max(axis=1)):
            x, y = self.cells[unit].mean(axis=0)
            mark = marks[self.outputs[unit].argmax()]
            ax.text(x, y, mark, ha="center", va="center", size=size)


def _winners(estimator: Map, X: Table) -> Array:
    if isinstance(estimator, KohonenMap):
        return estimator.predict(X)
    encoder = estimator.encoder_
    encoded = derived(encoder.encode, read_cells(estimator, X), width=encoder.width)
    return nearest(encoded, _encoded_centers(estimator))


def _encoded_centers(estimator: Map) -> Array:
    return estimator.network_.to_graph().weights_of(FEATURES)["centers"]


def _fitted_outputs(
    estimator: Map, output: int, n_units: int
) -> tuple[Array | None, Array]:
    """The classes and their shares of each unit, or else None and its prediction."""
    if is_classifier(estimator):
        return estimator.classes_, estimator.outputs_
    check_index(output, "output", estimator.n_outputs_)
    return None, estimator.outputs_.reshape(n_units, -1)[:, output]


def _observed_outputs(
    estimator: Map, X: Table, y: Table, output: int, n_units: int
) -> tuple[Array | None, Array]:
    """The classes and their shares of each unit's rows, or else None and their mean."""
    winners = _winners(estimator, X)
    targets = target_columns(y, len(winners))
    check_index(output, "output", targets.shape[1])
    target = targets[:, output]
    counts = np.bincount(winners, minlength=n_units)
    if is_continuous(estimator, target):
        totals = np.bincount(winners, weights=target, minlength=n_units)
        return None, totals / np.where(counts, counts, np.nan)
    classes, codes = np.unique(target, return_inverse=True)
    shares = np.zeros((n_units, len(classes)))
    np.add.at(shares, (winners, codes), 1 / counts[winners])
    return classes, shares


def _grid_of(estimator: Map) -> Grid:
    require(
        estimator, KohonenMap, CounterpropagationClassifier, CounterpropagationRegressor
    )
    if estimator.grid_ is None:
        raise ValueError(
            "The network's layer is not a KohonenMap, so its units have no grid. Use "
            "UnitDisplay."
        )
    return estimator.grid_


def _cells(grid: Grid) -> Array:
    """The corners of each unit's hexagon or square."""
    n_corners = 6 if grid.is_hexagonal else 4
    # The distance to a corner, where neighbouring centres are one apart.
    radius = 3**-0.5 if grid.is_hexagonal else 2**-0.5
    angles = np.pi / n_corners * np.arange(1, 2 * n_corners, 2)
    return grid.positions[:, None] + radius * np.c_[np.cos(angles), np.sin(angles)]


def _tile(ax: Axes, cells: Array, **style: Any) -> PolyCollection:
    tiles = PolyCollection(list(cells), linewidths=0.5, **style)
    ax.add_collection(tiles)
    left, top = cells.min(axis=(0, 1))
    right, bottom = cells.max(axis=(0, 1))
    # A chain is stretched, to leave height for its colour bar.
    aspect = max(1, (right - left) / (bottom - top) / _MAX_ASPECT)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect=aspect)
    ax.set_axis_off()
    return tiles


def _shade(
    ax: Axes, cells: Array, values: Array, colormap: str, label: str
) -> Colorbar:
    tiles = _tile(ax, cells, array=values, cmap=colormap, edgecolors="face")
    beside = ax.inset_axes((1.04, 0, 0.05, 1))
    return ax.figure.colorbar(tiles, cax=beside, label=label)
