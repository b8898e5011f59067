"""A Kohonen or counterpropagation map, drawn cell by cell on its grid."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from sklearn.base import is_classifier, is_regressor

from .._data import derived
from .._engine import FEATURES
from .._numerics import nearest
from .._utils import Array, Table
from ..hybrid import CounterpropagationClassifier, CounterpropagationRegressor
from ..kohonen import Grid, KohonenMap
from ._base import (
    Display,
    check_index,
    chosen_columns,
    colors,
    column_names,
    is_measurement,
    label_values,
    legend,
    picture,
    read_cells,
    require,
    target_columns,
    target_name,
)
from ._overlay import draw_overlay, notes_of, segments_of

_MAX_PLANES = 36
_MAX_LETTERED, _MAX_UNLETTERED = 900, 7  # cells, and classes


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
        estimator: Any,
        X: Table = None,
        *,
        row_labels: Any = None,
        segments: Any = None,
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
        notes = (
            () if X is None else notes_of(_winners(estimator, X), row_labels, len(grid))
        )
        segments = segments_of(estimator, segments, len(grid))
        return cls(
            cells=_cells(grid), distances=distances, segments=segments, notes=notes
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
    levels: Sequence[Any] = ()
    segments: Array | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        features: Any = None,
        segments: Any = None,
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
        grid, names = _grid_of(estimator), column_names(estimator, feature_names)
        if features is None:
            features = np.linspace(0, len(names) - 1, min(len(names), _MAX_PLANES))
            features = features.round().astype(int)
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
        n_columns = int(np.ceil(np.sqrt(len(self.feature_names))))
        return -(-len(self.feature_names) // n_columns), n_columns

    def _size(self) -> tuple[float, float]:
        return 0.6 + 2.6 * self._layout[1], 0.4 + 1.9 * self._layout[0]

    def _draw(self, ax: Any) -> None:
        self.axes_ = [ax]
        if len(self.feature_names) > 1:
            ax.set_axis_off()
            if ax.get_subplotspec() is None:
                raise ValueError(
                    "ax must be a subplot, to be divided among the planes."
                )
            places = ax.get_subplotspec().subgridspec(*self._layout)
            self.axes_ = [
                ax.figure.add_subplot(places[i]) for i in range(len(self.feature_names))
            ]
        for plane, values, name, levels in zip_longest(
            self.axes_, self.values.T, self.feature_names, self.levels
        ):
            bar = _shade(plane, self.cells, values, "viridis", "")
            draw_overlay(plane, self.cells, self.segments)
            label_values(bar.ax.yaxis, levels)
            plane.set_title(name, size="medium")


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
        estimator: Any,
        X: Table = None,
        y: Table = None,
        *,
        output: int = 0,
        segments: Any = None,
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
        grid, classes, label = _grid_of(estimator), None, "prediction"
        if X is not None and y is not None:
            winners, label = _winners(estimator, X), target_name(y, output)
            targets = target_columns(y, len(winners))
            check_index(output, "output", targets.shape[1])
            is_class = is_classifier(estimator) or not (
                is_regressor(estimator) or is_measurement(targets[:, output])
            )
            classes, outputs = _unit_means(
                winners, targets[:, output], is_class, len(grid)
            )
        elif isinstance(estimator, KohonenMap) or X is not None or y is not None:
            raise ValueError("Give X and y, to label the units with.")
        elif is_classifier(estimator):
            classes, outputs = estimator.classes_, estimator.outputs_
        else:
            check_index(output, "output", estimator.n_outputs_)
            outputs = estimator.outputs_.reshape(len(grid), -1)[:, output]
        names = None if classes is None else list(map(str, classes))
        return cls(
            cells=_cells(grid),
            outputs=outputs,
            names=names,
            label=label,
            segments=segments_of(estimator, segments, len(grid)),
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        draw_overlay(ax, self.cells, self.segments)
        if self.names is None:
            _shade(ax, self.cells, self.outputs, "viridis", self.label)
            return
        winners, shares = self.outputs.argmax(axis=1), self.outputs.max(axis=1)
        fill = colors(winners)
        fill[:, 3] = 0.75 * shares
        _tile(ax, self.cells, facecolors=fill, edgecolors="0.85")
        palette, names = colors(range(len(self.names))), self.names
        if len(names) > _MAX_UNLETTERED and len(self.cells) <= _MAX_LETTERED:
            # Each cell then says its class, by number if the names are long.
            marks = names
            if max(map(len, names)) > 3:
                marks = [str(k) for k in range(len(names))]
                names = [f"{k}: {name}" for k, name in enumerate(names)]
            size = min(10, 130 / np.sqrt(len(self.cells)))
            for unit in np.flatnonzero(shares):
                x, y = self.cells[unit].mean(axis=0)
                ax.text(x, y, marks[winners[unit]], ha="center", va="center", size=size)
        patches = zip(palette, names, strict=True)
        legend(
            ax, [Patch(color=color, alpha=0.75, label=name) for color, name in patches]
        )


def _winners(estimator: Any, X: Table) -> Array:
    if isinstance(estimator, KohonenMap):
        return estimator.predict(X)
    rows = read_cells(estimator, X)
    rows = derived(estimator.encoder_.encode, rows, width=estimator.encoder_.width)
    return nearest(rows, _encoded_centers(estimator))


def _encoded_centers(estimator: Any) -> Array:
    return estimator.network_.to_graph().weights_of(FEATURES)["centers"]


def _unit_means(
    winners: Array, y: Array, is_class: bool, n_units: int
) -> tuple[Array | None, Array]:
    """The classes and their shares of each unit, or else None and its mean."""
    counts = np.bincount(winners, minlength=n_units)
    if not is_class:
        return None, np.bincount(winners, y, n_units) / np.where(counts, counts, np.nan)
    classes, places = np.unique(y, return_inverse=True)
    shares = np.zeros((n_units, len(classes)))
    np.add.at(shares, (winners, places), 1 / counts[winners])
    return classes, shares


def _grid_of(estimator: Any) -> Grid:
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
    n_corners, radius = (6, 3**-0.5) if grid.is_hexagonal else (4, 2**-0.5)
    angles = np.pi / n_corners * np.arange(1, 2 * n_corners, 2)
    return grid.positions[:, None] + radius * np.c_[np.cos(angles), np.sin(angles)]


def _tile(ax: Axes, cells: Array, **style: Any) -> PolyCollection:
    tiles = PolyCollection(list(cells), linewidths=0.5, **style)
    ax.add_collection(tiles)
    (left, top), (right, bottom) = cells.min(axis=(0, 1)), cells.max(axis=(0, 1))
    # A chain is stretched, to leave height for its colour bar.
    aspect = max(1, (right - left) / (bottom - top) / 3)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect=aspect)
    ax.set_axis_off()
    return tiles


def _shade(ax: Axes, cells: Array, values: Array, colormap: str, label: str) -> Any:
    tiles = _tile(ax, cells, array=values, cmap=colormap, edgecolors="face")
    return ax.figure.colorbar(tiles, cax=ax.inset_axes((1.04, 0, 0.05, 1)), label=label)
