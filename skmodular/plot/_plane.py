"""The plane on which rows of any width are drawn."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from .._data import Scaling
from .._utils import Array
from ._base import GRAY, chosen_columns, colors, marker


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

    @classmethod
    def of(cls, X: Array, features: Any, names: list[str]) -> Self:
        if features is None and X.shape[1] > 2:
            scaling = Scaling.of(X, np.ones(len(X)))
            pca = PCA(2, random_state=0).fit(np.nan_to_num(scaling.apply(X)))
            labels = [
                f"principal component {i} ({share:.0%})"
                for i, share in enumerate(pca.explained_variance_ratio_, start=1)
            ]
            axes = pca.components_
            return cls(
                scaling.mean, (axes / scaling.divisor).T, axes * scaling.scale, labels
            )
        columns = chosen_columns(features, names, "features")
        if len(set(columns)) != 2 or len(columns) != 2:
            given = [names[j] for j in columns]
            raise ValueError(f"This needs two features that differ, but has {given}.")
        axes = (np.arange(X.shape[1]) == np.c_[columns]).astype(float)
        origin = np.nanmean(X, axis=0) * ~axes.any(axis=0)
        return cls(origin, axes.T, axes, [names[j] for j in columns])

    def place(self, X: Array) -> Array:
        """Where the rows lie. A missing cell that is no axis counts as the mean."""
        is_axis = (self.onto == 1).any(axis=1)
        offsets = X - self.origin
        places = np.nan_to_num(offsets) @ self.onto
        places[np.isnan(offsets[:, is_axis]).any(axis=1)] = np.nan
        return places

    def outline(self, lower: Array, upper: Array) -> Array:
        """The corners of a box's shadow, in order."""
        sides = (upper - lower)[:, None] * self.onto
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


def label_axes(ax: Axes, labels: list[str], corners: Array) -> None:
    ax.set(xlabel=labels[0], ylabel=labels[1], xlim=corners[:, 0], ylim=corners[:, 1])
