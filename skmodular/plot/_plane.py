"""The plane on which rows of any width are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from .._data import Scaling
from .._utils import Array
from ._base import GRAY, chosen_columns, colors, column_names, label_values, marker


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
    levels: list[Any]  # of each axis, or None

    @classmethod
    def of(cls, estimator: Any, X: Array, features: Any, names: Any) -> Self:
        """The plane for some cells. Categories have no part in the components."""
        names, schema = column_names(estimator, names), estimator.encoder_.schema
        scaling = Scaling.of(X, np.ones(len(X)))
        if features is None and X.shape[1] > 2:
            if len(estimator.encoder_.numeric_columns) > 1:
                scaling.scale[list(estimator.encoder_.categories)] = 0
            pca = PCA(2, random_state=0).fit(np.nan_to_num(scaling.apply(X)))
            labels = [
                f"principal component {i} ({share:.0%})"
                for i, share in enumerate(pca.explained_variance_ratio_, start=1)
            ]
            axes = pca.components_
            onto = (axes / scaling.divisor).T
            return cls(scaling.mean, onto, axes * scaling.scale, labels, [None, None])
        columns = chosen_columns(features, names, "features")
        if len(set(columns)) != 2 or len(columns) != 2:
            given = [names[j] for j in columns]
            raise ValueError(f"This needs two features that differ, but has {given}.")
        axes = (np.arange(X.shape[1]) == np.c_[columns]).astype(float)
        origin, levels = (
            scaling.mean * ~axes.any(axis=0),
            map(schema.levels.get, columns),
        )
        return cls(origin, axes.T, axes, [names[j] for j in columns], list(levels))

    def place(self, X: Array) -> Array:
        """Where the rows lie. A missing cell that is no axis counts as the mean."""
        is_axis = (self.onto == 1).any(axis=1)
        offsets = X - self.origin
        places = np.nan_to_num(offsets) @ self.onto
        places[np.isnan(offsets[:, is_axis]).any(axis=1)] = np.nan
        return places

    def outline(self, lower: Array, upper: Array) -> Array:
        """The corners of a box's shadow, in order."""
        sides = np.nan_to_num(upper - lower)[:, None] * self.onto
        sides[(sides[:, 1] < 0) | ((sides[:, 1] == 0) & (sides[:, 0] < 0))] *= -1
        sides = sides[np.argsort(np.arctan2(np.abs(sides[:, 1]), sides[:, 0]))]
        lowest = self.place((lower + upper)[None] / 2) - sides.sum(axis=0) / 2
        return lowest + np.cumsum(np.vstack([sides, -sides]), axis=0)

    def ellipse(self, center: Array, widths: Array) -> Array:
        """Points at one width from a centre, along the plane."""
        angles = np.linspace(0, 2 * np.pi, 200)
        steps = self.back / widths
        precisions, axes = np.linalg.eigh(steps @ steps.T)
        radii = np.maximum(precisions, 1e-12 * precisions.max() + 1e-300) ** -0.5
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return self.place(center[None]) + (circle * radii) @ axes.T


def scatter_groups(ax: Axes, points: Array, groups: Array, names: list[str]) -> None:
    """Points in their groups' colours. Those of group -1 are grey crosses."""
    size = np.clip(5000 / len(points), 8, 26)
    for k, name in enumerate(names):
        style: Any = {"color": colors(k), "marker": marker(k), "linewidths": 0}
        ax.scatter(*points[groups == k].T, size, label=name, **style)
    if (groups < 0).any():
        ax.scatter(*points[groups < 0].T, 2 * size, GRAY, marker="x", label="no match")


def frame(points: Array) -> Array:
    """The lower and the upper corner of a picture of the points."""
    lower, upper = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = 0.05 * np.where(upper > lower, upper - lower, 1)
    return np.array([lower - margin, upper + margin])


def label_axes(
    ax: Axes, labels: list[str], levels: Sequence[Any], corners: Array
) -> None:
    label_values(ax.xaxis, levels[0])
    label_values(ax.yaxis, levels[1])
    ax.set(xlabel=labels[0], ylabel=labels[1], xlim=corners[:, 0], ylim=corners[:, 1])
