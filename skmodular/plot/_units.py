"""Tiles, prototypes and widths over the data."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.base import is_classifier, is_regressor

from .._base import Estimator, Quantizer
from .._data import map_blocks
from .._utils import Array, Table
from ..entropy import MaxEntropyClusterer
from ..experts import MixtureOfExperts, MixtureOfExpertsClassifier
from ..hybrid import (
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    RBFNetClassifier,
    RBFNetRegressor,
    SplineNetRegressor,
)
from ..kohonen import KohonenMap
from ..network import LVQClassifier, ModularNetworkClusterer
from ._base import (
    GRAY,
    Display,
    Features,
    Levels,
    Mixture,
    Style,
    colors,
    has_hidden_layers,
    is_continuous,
    legend,
    marker,
    on_cells,
    picture,
    require,
    shown_rows,
    target_name,
)
from ._plane import Plane, frame, label_axes, scatter_groups

_PIXELS = 400
# A guess at the number of units, which sets how many pixels are predicted at a time.
_TYPICAL_WIDTH = 100
_RBF = RBFNetRegressor, RBFNetClassifier
_KINDS = (
    *_RBF,
    SplineNetRegressor,
    CounterpropagationRegressor,
    CounterpropagationClassifier,
    MixtureOfExperts,
    MixtureOfExpertsClassifier,
    LVQClassifier,
    KohonenMap,
    MaxEntropyClusterer,
    ModularNetworkClusterer,
)


@picture
class UnitDisplay(Display):
    """A model's prototypes over the data, with their tiles or their widths.

    For two columns, the background is the prediction, and lines mark where another unit
    or expert takes over. An RBF unit has an ellipse at one width instead. Wider data is
    drawn on two of its columns or its principal components, with no background.

    Parameters
    ----------
    points : ndarray of shape (n_samples, 2)
    values : ndarray of shape (n_samples,)
        The points' places in ``names``, or if that is None their targets.
    names : list of str or None
    centers : ndarray of shape (n_units, 2)
    center_values : ndarray of shape (n_units,) or None
        Each prototype's place in ``names``.
    outlines : list of ndarray of shape (n_points, 2)
        Ellipses, or a map's links between neighbours.
    tiles, background : ndarray of shape (n_pixels, n_pixels) or None
        The winner, and the prediction, all over the picture.
    corners : ndarray of shape (2, 2)
        The lower and the upper end of the axes.
    labels : list of str
        The names of the two axes, and of the colour bar.
    levels : pair, default=(None, None)
        For an axis along a categorical column, its levels.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skmodular import LVQClassifier
    >>> from skmodular.plot import UnitDisplay
    >>> X, y = make_moons(300, noise=0.15, random_state=0)
    >>> model = LVQClassifier(4, random_state=0).fit(X, y)
    >>> UnitDisplay.from_estimator(model, X, y).centers.shape
    (8, 2)
    """

    points: Array
    values: Array
    names: list[str] | None
    centers: Array
    center_values: Array | None
    outlines: list[Array]
    tiles: Array | None
    background: Array | None
    corners: Array
    labels: list[str]
    levels: Sequence[Levels] = (None, None)

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table,
        y: Table = None,
        *,
        features: Features = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model over some rows.

        Parameters
        ----------
        estimator : estimator
            A counterpropagation, spline or RBF network, a mixture of experts, LVQ, a
            Kohonen map, or a maximum entropy or modular clusterer.
        X : array-like of shape (n_samples, n_features)
            Up to 3,000 of the rows are drawn.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Colours the rows, by its first column. None means the prediction, or for a
            mixture on more than two columns the most trusted expert.
        features : pair of int or str, default=None
            The columns to draw. None means the first two principal components, or both
            columns if there are two.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        UnitDisplay
        """
        require(estimator, *_KINDS)
        color_label = "prediction" if y is None else target_name(y)
        X, y = shown_rows(estimator, X, y)
        plane = Plane.of(estimator, X, features, feature_names)
        points = plane.place(X)
        values, groups = _coloring(estimator, X, y)
        centers = _centers(estimator)
        corners = _corners(points, plane.place(centers))

        center_values = None
        if isinstance(estimator, LVQClassifier) and len(centers):
            center_values = _as_values(estimator.prototype_labels_, groups)
        tiles = None
        background = None
        if X.shape[1] == 2:
            pixels = _pixel_rows(plane, corners)
            tiles = _tiles(estimator, pixels)
            background = _background(estimator, pixels, groups)
        return cls(
            points=points,
            values=values,
            names=None if groups is None else list(map(str, groups)),
            centers=plane.place(centers),
            center_values=center_values,
            outlines=_outlines(estimator, plane, centers),
            tiles=tiles,
            background=background,
            corners=corners,
            labels=[*plane.labels, color_label],
            levels=plane.levels,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        if self.names is None:
            self._draw_measurements(ax)
        else:
            self._draw_groups(ax, self.names)
        self._draw_lines(ax)
        self._draw_centers(ax)
        label_axes(ax, self.labels, self.levels, self.corners)
        if self.names is not None:
            legend(ax)

    def _draw_measurements(self, ax: Axes) -> None:
        scale: Style = {
            "cmap": "viridis",
            "vmin": self.values.min(),
            "vmax": self.values.max(),
        }
        edges: Style = {"edgecolors": (0, 0, 0, 0.35), "linewidths": 0.4}
        dots = ax.scatter(*self.points.T, s=8, c=self.values, **scale, **edges)
        _, _, color_label = self.labels
        ax.figure.colorbar(dots, ax=ax, label=color_label)
        if self.background is not None:
            ax.imshow(self.background, **scale, **self._image_placement)

    def _draw_groups(self, ax: Axes, names: list[str]) -> None:
        scatter_groups(ax, self.points, self.values, names)
        if self.background is not None:
            ax.imshow(colors(self.background), alpha=0.15, **self._image_placement)

    def _draw_lines(self, ax: Axes) -> None:
        """The borders of the tiles, and the outlines."""
        is_dark = self.names is None and self.background is not None
        if self.tiles is not None:
            brightness = 1.0 if is_dark else 0.3
            rgba = np.full((*self.tiles.shape, 4), brightness)
            rgba[..., -1] = _borders(self.tiles)
            ax.imshow(rgba, **self._image_placement)
        color = "white" if is_dark else GRAY
        ax.add_collection(LineCollection(self.outlines, colors=color, linewidths=0.8))

    def _draw_centers(self, ax: Axes) -> None:
        if not len(self.centers):
            return
        area = np.clip(2000 / len(self.centers), min=10, max=80)
        style: Style = {"s": area, "edgecolors": "black", "zorder": 3}
        ax.scatter([], [], c="white", label="prototypes", **style)
        if self.center_values is None:
            ax.scatter(*self.centers.T, c="white", **style)
            return
        for k in np.unique(self.center_values):
            of_class = self.centers[self.center_values == k]
            ax.scatter(*of_class.T, color=colors(k), marker=marker(k), **style)

    @property
    def _image_placement(self) -> Style:
        return {"extent": self.corners.T.ravel(), "origin": "lower", "aspect": "auto"}


def _coloring(
    model: Estimator, X: Array, y: Array | None
) -> tuple[Array, Array | None]:
    """Each row's place among some groups, and those; or its measurement, and None."""
    if y is not None:
        values = _first_column(y)
        has_groups = not is_continuous(model, values)
    elif isinstance(model, KohonenMap):
        return np.zeros(len(X), int), np.array(["rows"])
    elif isinstance(model, Mixture) and X.shape[1] > 2:
        names = np.array([f"expert {k}" for k in range(model.n_experts_)])
        return _winners(model, X), names
    else:
        values = _first_column(on_cells(model, "predict", X))
        has_groups = not is_regressor(model)
    if not has_groups:
        return values.astype(float), None
    groups = np.union1d(model.classes_ if is_classifier(model) else values, values)
    return groups.searchsorted(values), groups


def _first_column(targets: Array) -> Array:
    return targets.reshape(len(targets), -1)[:, 0]


def _as_values(predicted: Array, groups: Array | None) -> Array:
    """Predictions in the form that `_coloring` gives."""
    if groups is None:
        return _first_column(predicted)
    return groups.searchsorted(predicted)


def _centers(model: Estimator) -> Array:
    """In the user's scale; none for a mixture, or for LVQ behind hidden layers."""
    no_centers = np.empty((0, model.n_features_in_))
    if isinstance(model, Mixture):
        return no_centers
    if isinstance(model, LVQClassifier):
        return no_centers if has_hidden_layers(model) else model.prototypes_
    if isinstance(model, Quantizer):
        return model.cluster_centers_
    return model.centers_


def _outlines(model: Estimator, plane: Plane, centers: Array) -> list[Array]:
    """An RBF network's ellipses, or a map's links between neighbours."""
    if isinstance(model, _RBF):
        return list(map(plane.ellipse, centers, model.widths_))
    if isinstance(model, KohonenMap):
        return list(plane.place(centers)[model.grid_.edges()])
    return []


def _pixel_rows(plane: Plane, corners: Array) -> Array:
    """The row of a two-column table that lies at each pixel of the picture."""
    lower, upper = corners
    across, up = np.linspace(lower, upper, _PIXELS).T
    pixels = np.stack(np.meshgrid(across, up), axis=-1)
    return pixels.reshape(-1, 2) @ plane.back


def _tiles(model: Estimator, pixels: Array) -> Array | None:
    """The winner at each pixel, for a model that has no outlines to show instead."""
    if isinstance(model, (*_RBF, KohonenMap)):
        return None
    winners = map_blocks(lambda X: _winners(model, X), pixels, width=_TYPICAL_WIDTH)
    return winners.reshape(_PIXELS, _PIXELS)


def _background(model: Estimator, pixels: Array, groups: Array | None) -> Array | None:
    if isinstance(model, Quantizer):
        return None
    predicted = on_cells(model, "predict", pixels)
    return _as_values(predicted, groups).reshape(_PIXELS, _PIXELS)


def _winners(model: Estimator, X: Array) -> Array:
    """The unit or the expert that each row belongs to."""
    if isinstance(model, LVQClassifier):
        table = model.encoder_.schema.to_table(X)
        return model.network_.evaluate(table, "distances").argmin(axis=1)
    if isinstance(model, Quantizer):
        return on_cells(model, "predict", X)
    return on_cells(model, "transform", X).argmax(axis=1)


def _corners(points: Array, centers: Array) -> Array:
    """The picture's corners. A prototype far from all rows is left outside."""
    lower, upper = frame(points)
    is_near = (np.abs(centers - (lower + upper) / 2) < upper - lower).all(axis=1)
    return frame(np.vstack([points, centers[is_near]]))


def _borders(tiles: Array) -> Array:
    is_border = np.zeros(tiles.shape, bool)
    is_border[1:] |= tiles[1:] != tiles[:-1]
    is_border[:, 1:] |= tiles[:, 1:] != tiles[:, :-1]
    return is_border
