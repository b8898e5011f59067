"""Tiles, prototypes and widths over the data."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from sklearn.base import is_classifier, is_regressor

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
    colors,
    has_hidden_layers,
    is_measurement,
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
    levels: Sequence[Any] = (None, None)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Table,
        y: Table = None,
        *,
        features: Any = None,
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
        meaning = "prediction" if y is None else target_name(y)
        X, y = shown_rows(estimator, X, y)
        plane = Plane.of(estimator, X, features, feature_names)
        model, points = (estimator, plane.place(X))
        values, groups = _coloring(model, X, y)
        centers = _centers(model)
        corners = _corners(points, plane.place(centers))
        tiles = background = center_values = None
        if hasattr(model, "prototype_labels_") and len(centers):
            center_values = _places(model.prototype_labels_, groups)
        if X.shape[1] == 2:
            pixels = np.stack(
                np.meshgrid(*np.linspace(corners[0], corners[1], _PIXELS).T), -1
            )
            rows = pixels.reshape(-1, 2) @ plane.back
            if not isinstance(model, _RBF):
                tiles = map_blocks(lambda X: _winners(model, X), rows, width=100)
                tiles = tiles.reshape(_PIXELS, _PIXELS)
            if is_regressor(model) or is_classifier(model):
                background = _places(on_cells(model, "predict", rows), groups).reshape(
                    _PIXELS, -1
                )
        outlines = []
        if isinstance(model, _RBF):
            outlines = list(map(plane.ellipse, centers, model.widths_))
        elif isinstance(model, KohonenMap):
            outlines, tiles = list(plane.place(centers)[model.grid_.edges()]), None
        return cls(
            points=points,
            values=values,
            names=None if groups is None else list(map(str, groups)),
            centers=plane.place(centers),
            center_values=center_values,
            outlines=outlines,
            tiles=tiles,
            background=background,
            corners=corners,
            labels=[*plane.labels, meaning],
            levels=plane.levels,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        corners = self.corners
        image: Any = {"extent": corners.T.ravel(), "origin": "lower", "aspect": "auto"}
        if self.names is None:
            shade: Any = {"vmin": self.values.min(), "vmax": self.values.max()}
            dots = ax.scatter(
                *self.points.T,
                8,
                self.values,
                cmap="viridis",
                edgecolors=(0, 0, 0, 0.35),
                linewidths=0.4,
                **shade,
            )
            ax.figure.colorbar(dots, ax=ax, label=self.labels[2])
            if self.background is not None:
                ax.imshow(self.background, "viridis", **shade, **image)
        else:
            scatter_groups(ax, self.points, self.values, self.names)
            if self.background is not None:
                ax.imshow(colors(self.background), alpha=0.15, **image)
        is_dark = self.names is None and self.background is not None
        if self.tiles is not None:
            lines = np.full((*self.tiles.shape, 4), 1.0 if is_dark else 0.3)
            lines[..., 3] = _borders(self.tiles)
            ax.imshow(lines, **image)
        ink = "white" if is_dark else GRAY
        ax.add_collection(LineCollection(self.outlines, colors=ink, linewidths=0.8))
        self._draw_centers(ax)
        label_axes(ax, self.labels, self.levels, corners)
        if self.names is not None:
            legend(ax)

    def _draw_centers(self, ax: Axes) -> None:
        if not len(self.centers):
            return
        size = np.clip(2000 / len(self.centers), 10, 80)
        style: Any = {"edgecolors": "black", "zorder": 3}
        ax.scatter([], [], size, "white", label="prototypes", **style)
        if self.center_values is None:
            ax.scatter(*self.centers.T, size, "white", **style)
            return
        for k in np.unique(self.center_values):
            own = self.centers[self.center_values == k]
            ax.scatter(*own.T, size, color=colors(k), marker=marker(k), **style)


def _coloring(model: Any, X: Array, y: Array | None) -> tuple[Array, Array | None]:
    """The rows' values, and if those number groups, the groups."""
    if y is None and isinstance(model, KohonenMap):
        return np.zeros(len(X), int), np.array(["rows"])
    is_given = y is not None
    if y is None and hasattr(model, "n_experts_") and X.shape[1] > 2:
        experts = on_cells(model, "transform", X).argmax(axis=1)
        names = np.array([f"expert {k}" for k in range(model.n_experts_)])
        return experts, names
    values = (on_cells(model, "predict", X) if y is None else y).reshape(len(X), -1)[
        :, 0
    ]
    if is_regressor(model) or (
        is_given and not is_classifier(model) and is_measurement(values)
    ):
        return values.astype(float), None
    groups = np.union1d(getattr(model, "classes_", values), values)
    return groups.searchsorted(values), groups


def _places(predicted: Array, groups: Array | None) -> Array:
    if groups is None:
        return predicted.reshape(len(predicted), -1)[:, 0]
    return groups.searchsorted(predicted)


def _centers(model: Any) -> Array:
    """In the user's scale; none for a mixture, or for LVQ behind hidden layers."""
    if not has_hidden_layers(model):
        for name in "centers_", "cluster_centers_", "prototypes_":
            if hasattr(model, name):
                return getattr(model, name)
    return np.empty((0, model.n_features_in_))


def _winners(model: Any, X: Array) -> Array:
    if isinstance(model, LVQClassifier):
        return model.network_.evaluate(
            model.encoder_.schema.to_table(X), "distances"
        ).argmin(axis=1)
    if is_regressor(model) or is_classifier(model):
        return on_cells(model, "transform", X).argmax(axis=1)
    return on_cells(model, "predict", X)


def _corners(points: Array, centers: Array) -> Array:
    """Training may push a prototype so far out that it would dwarf the rows."""
    lower, upper = frame(points)
    is_near = (np.abs(centers - (lower + upper) / 2) < upper - lower).all(axis=1)
    return frame(np.vstack([points, centers[is_near]]))


def _borders(tiles: Array) -> Array:
    is_border = np.zeros(tiles.shape, bool)
    is_border[1:] |= tiles[1:] != tiles[:-1]
    is_border[:, 1:] |= tiles[:, 1:] != tiles[:, :-1]
    return is_border
