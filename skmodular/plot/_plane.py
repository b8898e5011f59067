"""The plane on which rows of any width are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from .._base import Estimator
from .._data import Encoder, Scaling
from .._utils import Array
from ._base import (
    GRAY,
    Features,
    Levels,
    Style,
    chosen_columns,
    colors,
    column_names,
    label_values,
    marker,
)

_ELLIPSE_POINTS = 200
# Floors that keep an ellipse finite along a direction in which its unit is flat.
_MIN_RELATIVE_PRECISION = 1e-12
_MIN_PRECISION = 1e-300
_MARGIN = 0.05


@dataclass(frozen=True)
class Plane:
    """Two columns, or the first two principal components of the standardised ones.

    A row lies at ``(row - origin) @ onto``, and ``back`` takes a step in the plane to
    one along the columns.
    """

    origin: Array
    onto: Array
    back: Array
    labels: list[str]
    levels: list[Levels]  # of each axis

    @classmethod
    def of(
        cls,
        estimator: Estimator,
        X: Array,
        features: Features,
        feature_names: Sequence[str] | None,
    ) -> Self:
        """The plane for some rows of floats."""
        names = column_names(estimator, feature_names)
        if features is None and X.shape[1] > 2:
            return cls.of_components(estimator.encoder_, X)
        columns = chosen_columns(features, names, "features")
        labels = [names[j] for j in columns]
        if len(set(columns)) != 2 or len(columns) != 2:
            raise ValueError(f"This needs two features that differ, but has {labels}.")
        axes = (np.arange(X.shape[1]) == np.c_[columns]).astype(float)
        is_axis = axes.any(axis=0)
        return cls(
            origin=Scaling.of(X, np.ones(len(X))).mean * ~is_axis,
            onto=axes.T,
            back=axes,
            labels=labels,
            levels=[estimator.encoder_.schema.levels.get(j) for j in columns],
        )

    @classmethod
    def of_components(cls, encoder: Encoder, X: Array) -> Self:
        scaling = Scaling.of(X, np.ones(len(X)))
        if len(encoder.numeric_columns) > 1:
            # A scale of zero leaves the categorical columns out.
            scaling.scale[list(encoder.categories)] = 0
        pca = PCA(n_components=2, random_state=0).fit(np.nan_to_num(scaling.apply(X)))
        labels = [
            f"principal component {i} ({share:.0%})"
            for i, share in enumerate(pca.explained_variance_ratio_, start=1)
        ]
        return cls(
            origin=scaling.mean,
            onto=(pca.components_ / scaling.divisor).T,
            back=pca.components_ * scaling.scale,
            labels=labels,
            levels=[None, None],
        )

    def place(self, X: Array) -> Array:
        """Where the rows lie. A missing value counts as the mean, unless on an axis."""
        is_axis = (self.onto == 1).any(axis=1)
        offsets = X - self.origin
        places = np.nan_to_num(offsets) @ self.onto
        places[np.isnan(offsets[:, is_axis]).any(axis=1)] = np.nan
        return places

    def outline(self, lower: Array, upper: Array) -> Array:
        """The corners of a box's projection, in order."""
        sides = np.nan_to_num(upper - lower)[:, None] * self.onto
        # Turn every side upwards. In order of angle, they then trace half the outline.
        run, rise = sides.T
        sides[(rise < 0) | ((rise == 0) & (run < 0))] *= -1
        run, rise = sides.T
        sides = sides[np.argsort(np.arctan2(np.abs(rise), run))]
        lowest = self.place((lower + upper)[None] / 2) - sides.sum(axis=0) / 2
        return lowest + np.cumsum(np.vstack([sides, -sides]), axis=0)

    def ellipse(self, center: Array, widths: Array) -> Array:
        """Points at one width from a centre, along the plane."""
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS)
        steps = self.back / widths
        precisions, axes = np.linalg.eigh(steps @ steps.T)
        floor = _MIN_RELATIVE_PRECISION * precisions.max() + _MIN_PRECISION
        radii = np.maximum(precisions, floor) ** -0.5
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return self.place(center[None]) + (circle * radii) @ axes.T


def scatter_groups(ax: Axes, points: Array, groups: Array, names: list[str]) -> None:
    """Points in their groups' colours. Those of group -1 are grey crosses."""
    area = np.clip(5000 / len(points), min=8, max=26)
    for k, name in enumerate(names):
        style: Style = {"color": colors(k), "marker": marker(k), "linewidths": 0}
        ax.scatter(*points[groups == k].T, s=area, label=name, **style)
    unmatched = points[groups < 0]
    if len(unmatched):
        ax.scatter(*unmatched.T, s=2 * area, c=GRAY, marker="x", label="no match")


def frame(points: Array) -> Array:
    """The lower and the upper corner of a picture of the points."""
    lower = np.nanmin(points, axis=0)
    upper = np.nanmax(points, axis=0)
    margin = _MARGIN * np.where(upper > lower, upper - lower, 1)
    return np.array([lower - margin, upper + margin])


def label_axes(
    ax: Axes, labels: list[str], levels: Sequence[Levels], corners: Array
) -> None:
    x_label, y_label, *_ = labels  # a third names the colour bar
    x_levels, y_levels = levels
    x_limits, y_limits = corners.T
    label_values(ax.xaxis, x_levels)
    label_values(ax.yaxis, y_levels)
    ax.set(xlabel=x_label, ylabel=y_label, xlim=x_limits, ylim=y_limits)
