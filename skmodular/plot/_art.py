"""The categories of ART networks."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from .._utils import Array, Table
from ..art import ARTClusterer, ARTMAPClassifier
from ._base import (
    Display,
    Features,
    Levels,
    Style,
    check_index,
    colors,
    encoded_names,
    legend,
    on_cells,
    picture,
    require,
    shown_rows,
)
from ._plane import Plane, frame, label_axes, scatter_groups

_BOX_OPACITY = 0.08
_MAX_TICKS = 40
_MAX_IMAGES = 100
# Images are unit squares in a grid, with room above each for its number.
_COLUMN_PITCH = 1.1
_ROW_PITCH = 1.3
_COLUMNS_PER_ROW = 1.5


@picture
class ARTBoxDisplay(Display):
    """The boxes of fuzzy ART or ARTMAP, over the data.

    On principal components, a box casts a shadow with many sides.

    Parameters
    ----------
    points : ndarray of shape (n_samples, 2)
    outlines : list of ndarray of shape (n_corners, 2)
    groups, box_groups : ndarray
        The place in ``names`` of each point, or -1, and of each box.
    names : list of str
        The categories or the classes.
    labels : list of str
        The names of the two axes.
    levels : pair, default=(None, None)
        For an axis along a categorical column, its levels.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import ARTClusterer
    >>> from skmodular.plot import ARTBoxDisplay
    >>> X = load_iris().data
    >>> model = ARTClusterer(vigilance=0.5).fit(X)
    >>> ARTBoxDisplay.from_estimator(model, X, features=(2, 3)).labels
    ['x2', 'x3']
    """

    points: Array
    outlines: list[Array]
    groups: Array
    box_groups: Array
    names: list[str]
    labels: list[str]
    levels: Sequence[Levels] = (None, None)

    @classmethod
    def from_estimator(
        cls,
        estimator: ARTClusterer | ARTMAPClassifier,
        X: Table,
        y: Table = None,
        *,
        voter: int = 0,
        features: Features = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted network's boxes over some rows.

        Parameters
        ----------
        estimator : ARTClusterer or ARTMAPClassifier
        X : array-like of shape (n_samples, n_features)
            Up to 3,000 of the rows are drawn.
        y : array-like of shape (n_samples,), default=None
            For ARTMAP, the rows' classes. Otherwise they are coloured by prediction.
        voter : int, default=0
            For ARTMAP, the voter whose boxes are drawn.
        features : pair of int or str, default=None
            The columns to draw. None means the first two principal components, or both
            columns if there are two.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        ARTBoxDisplay
        """
        require(estimator, ARTClusterer, ARTMAPClassifier)
        if not hasattr(estimator, "boxes_"):
            raise ValueError("Only fuzzy ART has boxes. Use ARTTemplateDisplay.")
        X, y = shown_rows(estimator, X, y)
        plane = Plane.of(estimator, X, features, feature_names)
        predicted = on_cells(estimator, "predict", X)
        if isinstance(estimator, ARTMAPClassifier):
            check_index(voter, "voter", len(estimator.boxes_))
            boxes = estimator.boxes_[voter]
            row_classes = predicted if y is None else y[:, 0]
            classes = np.union1d(estimator.classes_, row_classes)
            names = list(map(str, classes))
            groups = classes.searchsorted(row_classes)
            box_groups = classes.searchsorted(estimator.box_classes_[voter])
        else:
            boxes = estimator.boxes_
            box_clusters = estimator.category_labels_
            clusters, box_groups = np.unique(box_clusters, return_inverse=True)
            names = [f"cluster {k}" for k in clusters]
            groups = np.where(predicted < 0, -1, clusters.searchsorted(predicted))
        return cls(
            points=plane.place(X),
            outlines=[plane.outline(lower, upper) for lower, upper in boxes],
            groups=groups,
            box_groups=box_groups,
            names=names,
            labels=plane.labels,
            levels=plane.levels,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        scatter_groups(ax, self.points, self.groups, self.names)
        edges = colors(self.box_groups)
        faces = edges * [1, 1, 1, _BOX_OPACITY]
        boxes = PolyCollection(self.outlines, edgecolors=edges, facecolors=faces)
        ax.add_collection(boxes)
        corners = frame(np.vstack([self.points, *self.outlines]))
        label_axes(ax, self.labels, self.levels, corners)
        legend(ax)


@picture
class ARTTemplateDisplay(Display):
    """The templates of ART 1, 2 or 3: a row for each category, or an image.

    Parameters
    ----------
    templates : ndarray of shape (n_categories, n_features)
        Bits, or directions along the scaled columns.
    feature_names : list of str
    image_shape : tuple (height, width) or None

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skmodular import ARTClusterer
    >>> from skmodular.plot import ARTTemplateDisplay
    >>> model = ARTClusterer("art2", vigilance=0.8).fit(load_digits().data)
    >>> display = ARTTemplateDisplay.from_estimator(model, image_shape=(8, 8))
    """

    templates: Array
    feature_names: list[str]
    image_shape: tuple[int, int] | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: ARTClusterer,
        *,
        image_shape: tuple[int, int] | None = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted network's templates.

        Parameters
        ----------
        estimator : ARTClusterer
            Of any variant but "fuzzy".
        image_shape : tuple (height, width), default=None
            If the rows are images, their shape. The first 100 categories are then
            drawn.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        ARTTemplateDisplay
        """
        require(estimator, ARTClusterer)
        if not hasattr(estimator, "templates_"):
            raise ValueError("Fuzzy ART's templates are boxes. Use ARTBoxDisplay.")
        templates = estimator.templates_
        names = encoded_names(estimator, feature_names)
        if image_shape and np.prod(image_shape) != len(names):
            raise ValueError(f"image_shape={image_shape} is not {len(names)} columns.")
        if templates.dtype != bool:
            templates = estimator.encoder_.encode(templates)
        display = cls(templates=templates, feature_names=names, image_shape=image_shape)
        return display.plot(ax)

    def _draw(self, ax: Axes) -> None:
        if self.image_shape:
            image = self._draw_images(ax, self.image_shape)
        else:
            image = self._draw_rows(ax)
        if self.templates.dtype != bool:
            ax.figure.colorbar(image, ax=ax, label="weight")

    def _color_scale(self) -> Style:
        largest = float(np.abs(self.templates).max())
        if self.templates.min() < 0:
            return {"cmap": "RdBu", "vmin": -largest, "vmax": largest}
        return {"cmap": "Greys", "vmin": 0, "vmax": largest}

    def _draw_rows(self, ax: Axes) -> AxesImage:
        scale = self._color_scale()
        image = ax.imshow(
            self.templates, aspect="auto", interpolation="nearest", **scale
        )
        ax.set_ylabel("category")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        names = self.feature_names
        if len(names) <= _MAX_TICKS:
            ax.set_xticks(range(len(names)), names, rotation=90)
        else:
            ax.set_xlabel("column")
        return image

    def _draw_images(self, ax: Axes, shape: tuple[int, int]) -> AxesImage:
        scale = self._color_scale()
        shown = self.templates[:_MAX_IMAGES]
        n_columns = int(np.ceil(np.sqrt(_COLUMNS_PER_ROW * len(shown))))
        for k, template in enumerate(shown):
            row, column = divmod(k, n_columns)
            top = _ROW_PITCH * row
            left = _COLUMN_PITCH * column
            extent = (left, left + 1, top + 1, top)
            image = ax.imshow(template.reshape(shape), extent=extent, **scale)
            border_x = left + np.r_[0, 1, 1, 0, 0]
            border_y = top + np.r_[0, 0, 1, 1, 0]
            ax.plot(border_x, border_y, color="0.7", linewidth=0.6)
            ax.text(left + 0.5, top, str(k), ha="center", va="bottom", size="small")
        ax.set(xlim=(-0.05, _COLUMN_PITCH * n_columns), ylim=(top + 1.05, -0.3))
        ax.set_axis_off()
        return image
