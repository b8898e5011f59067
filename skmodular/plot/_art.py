"""The categories of ART networks."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from .._utils import Array, Table
from ..art import ARTClusterer, ARTMAPClassifier
from ._base import (
    Display,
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

_MAX_TICKS, _MAX_IMAGES = 40, 100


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
    levels: Sequence[Any] = (None, None)

    @classmethod
    def from_estimator(
        cls,
        estimator: ARTClusterer | ARTMAPClassifier,
        X: Table,
        y: Table = None,
        *,
        voter: int = 0,
        features: Any = None,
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
        groups: Any = on_cells(estimator, "predict", X)
        if isinstance(estimator, ARTMAPClassifier):
            y = groups if y is None else y[:, 0]
            check_index(voter, "voter", len(estimator.boxes_))
            boxes, classes = estimator.boxes_[voter], np.union1d(estimator.classes_, y)
            groups, names = classes.searchsorted(y), list(map(str, classes))
            box_groups = classes.searchsorted(estimator.box_classes_[voter])
        else:
            numbers, box_groups = np.unique(
                estimator.category_labels_, return_inverse=True
            )
            boxes, names = estimator.boxes_, [f"cluster {k}" for k in numbers]
            groups = np.where(groups < 0, -1, numbers.searchsorted(groups))
        return cls(
            points=plane.place(X),
            outlines=[plane.outline(*box) for box in boxes],
            groups=groups,
            box_groups=box_groups,
            names=names,
            labels=plane.labels,
            levels=plane.levels,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        scatter_groups(ax, self.points, self.groups, self.names)
        edges = colors(self.box_groups)
        faces = edges * [1, 1, 1, 0.08]
        ax.add_collection(
            PolyCollection(self.outlines, edgecolors=edges, facecolors=faces)
        )
        label_axes(
            ax,
            self.labels,
            self.levels,
            frame(np.vstack([self.points, *self.outlines])),
        )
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
        templates, names = estimator.templates_, encoded_names(estimator, feature_names)
        if image_shape and np.prod(image_shape) != len(names):
            raise ValueError(f"image_shape={image_shape} is not {len(names)} columns.")
        if templates.dtype != bool:
            templates = estimator.encoder_.encode(templates)
        return cls(
            templates=templates, feature_names=names, image_shape=image_shape
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        top = float(np.abs(self.templates).max())
        shade: Any = {"cmap": "Greys", "vmin": 0, "vmax": top}
        if self.templates.min() < 0:
            shade = {"cmap": "RdBu", "vmin": -top, "vmax": top}
        if self.image_shape:
            image = self._draw_images(ax, self.image_shape, shade)
        else:
            image = ax.imshow(
                self.templates, aspect="auto", interpolation="nearest", **shade
            )
            ax.set_ylabel("category")
            ax.yaxis.set_major_locator(MaxNLocator(integer=True))
            if len(names := self.feature_names) <= _MAX_TICKS:
                ax.set_xticks(range(len(names)), names, rotation=90)
            else:
                ax.set_xlabel("column")
        if self.templates.dtype != bool:
            ax.figure.colorbar(image, ax=ax, label="weight")

    def _draw_images(self, ax: Axes, shape: tuple[int, int], shade: Any) -> Any:
        shown = self.templates[:_MAX_IMAGES]
        per_row = int(np.ceil(np.sqrt(1.5 * len(shown))))
        for k, template in enumerate(shown):
            top, left = 1.3 * (k // per_row), 1.1 * (k % per_row)
            extent = left, left + 1, top + 1, top
            image = ax.imshow(template.reshape(shape), extent=extent, **shade)
            ax.plot(
                left + np.r_[0, 1, 1, 0, 0], top + np.r_[0, 0, 1, 1, 0], "0.7", lw=0.6
            )
            ax.text(left + 0.5, top, str(k), ha="center", va="bottom", size="small")
        ax.set(xlim=(-0.05, 1.1 * per_row), ylim=(top + 1.05, -0.3))
        ax.set_axis_off()
        return image
