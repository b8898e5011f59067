"""How a cascade grew, and how it is wired."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._engine import FEATURES, READOUT
from .._utils import Array
from ..cascade import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from ._base import BLUE, GRAY, ORANGE, Display, encoded_names, legend, picture, require

_KINDS = CascadeCorrelationRegressor, CascadeCorrelationClassifier
_MAX_TICKS, _MAX_INPUTS = 40, 30


@picture
class CascadeGrowthDisplay(Display):
    """A cascade's cost as its hidden units were added, and the size that it kept.

    Parameters
    ----------
    curves : dict
        For each name, the cost with no hidden unit and then with each that was tried.
    n_hidden_units : int

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import CascadeCorrelationRegressor
    >>> from skmodular.plot import CascadeGrowthDisplay
    >>> X, y = make_friedman1(300, noise=1, random_state=0)
    >>> model = CascadeCorrelationRegressor(random_state=0).fit(X, y)
    >>> CascadeGrowthDisplay.from_estimator(model).ax_.get_xlabel()
    'hidden units'
    """

    curves: dict[str, list[float]]
    n_hidden_units: int

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw a fitted cascade's learning curve.

        Parameters
        ----------
        estimator : CascadeCorrelationRegressor or CascadeCorrelationClassifier
        ax : matplotlib Axes, default=None

        Returns
        -------
        CascadeGrowthDisplay
        """
        require(estimator, *_KINDS)
        names = ["training: unexplained variance", "held out: unexplained variance"]
        if is_classifier(estimator):
            names = ["training: cross-entropy", "held out: Brier score"]
        curves = zip(
            names, [estimator.loss_curve_, estimator.validation_curve_], strict=True
        )
        return cls(
            curves={name: curve for name, curve in curves if curve},
            n_hidden_units=estimator.n_hidden_units_,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        for (name, curve), color, line in zip(
            self.curves.items(), [BLUE, ORANGE], ["-", "--"], strict=False
        ):
            ax.plot(curve, line, color=color, marker=".", label=name)
        kept = f"kept: {self.n_hidden_units}"
        ax.axvline(self.n_hidden_units, color=GRAY, linestyle=":", label=kept)
        ax.set(xlabel="hidden units", ylabel="cost", yscale="log")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.legend(frameon=False, fontsize="small")


@picture
class CascadeWiringDisplay(Display):
    """A cascade's weights, laid out as in Fahlman and Lebiere's diagram.

    Each input and hidden unit sends along a row, and each hidden unit and output sums a
    column. The area of a square is its weight's share of the largest in that column. Of
    more than 30 inputs, the 30 with the largest shares are drawn.

    Parameters
    ----------
    weights : ndarray of shape (n_sources, n_targets)
        On the scaled inputs. NaN stands where there is no link.
    sources, targets : list of str
        The names of the rows and of the columns.

    Examples
    --------
    >>> from skmodular import CascadeCorrelationClassifier
    >>> from skmodular.datasets import make_parity
    >>> from skmodular.plot import CascadeWiringDisplay
    >>> model = CascadeCorrelationClassifier(early_stopping=False, random_state=0)
    >>> CascadeWiringDisplay.from_estimator(model.fit(*make_parity(3))).sources
    ['x0', 'x1', 'x2', 'unit 1']
    """

    weights: Array
    sources: list[str]
    targets: list[str]

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted cascade's links.

        Parameters
        ----------
        estimator : CascadeCorrelationRegressor or CascadeCorrelationClassifier
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        CascadeWiringDisplay
        """
        require(estimator, *_KINDS)
        inputs = encoded_names(estimator, feature_names)
        hidden, readout = (
            estimator.network_.to_graph().weights_of(role)["coef"]
            for role in (FEATURES, READOUT)
        )
        hidden = np.where(
            np.tri(len(hidden), len(readout), len(inputs) - 1), hidden, np.nan
        )
        units = [f"unit {i + 1}" for i in range(len(hidden))]
        if is_classifier(estimator):
            outputs = [f"class {label}" for label in estimator.classes_]
        else:
            outputs = [f"output {i + 1}" for i in range(readout.shape[1])]
        weights, sources = np.hstack([hidden.T, readout]), np.array(inputs + units)
        strength = np.abs(_shares(weights)[: len(inputs)]).sum(axis=1)
        left_out = np.argsort(-strength, kind="stable")[_MAX_INPUTS:]
        return cls(
            weights=np.delete(weights, left_out, axis=0),
            sources=np.delete(sources, left_out).tolist(),
            targets=units + outputs,
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        height, width = np.clip(1.5 + 0.28 * np.array(self.weights.shape), 3.5, 9)
        return width + 1.5, height

    def _draw(self, ax: Axes) -> None:
        is_link = ~np.isnan(self.weights)
        (n_rows, n_columns), heights = is_link.shape, is_link.sum(axis=0)
        firsts = is_link.argmax(axis=1)
        is_unit = heights < n_rows
        wire: Any = {"color": "0.8", "linewidth": 0.8, "zorder": 0}
        ax.hlines(range(n_rows), firsts - 1, n_columns - 0.5, **wire)
        ax.vlines(range(n_columns), -0.5, heights, **wire)
        rows, columns = np.nonzero(is_link)
        shares = _shares(self.weights)
        sides = 0.4 * np.sqrt(np.abs(shares[is_link]))
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        squares = np.c_[columns, rows][:, None] + sides[:, None, None] * corners
        fill = np.where(shares[is_link] > 0, BLUE, ORANGE)
        ax.add_collection(PolyCollection(squares, facecolors=fill))
        size = min(70, (200 / max(is_link.shape)) ** 2)
        nodes = np.where(is_unit, "white", "black")
        ax.scatter(range(n_columns), heights, size, nodes, edgecolors="black")
        for axis, names in (ax.xaxis, self.targets), (ax.yaxis, self.sources):
            ticks = range(len(names))[::-1][:: 1 + len(names) // _MAX_TICKS]
            axis.set_ticks(ticks, [names[i] for i in ticks], size="small")
        ax.tick_params(axis="x", labelrotation=90)
        ax.set(
            xlim=(-1, n_columns),
            ylim=(-0.7, n_rows + 0.7),
            aspect="equal",
            frame_on=False,
        )
        keys = [("positive", "s", BLUE), ("negative", "s", ORANGE)]
        keys += [("hidden unit", "o", "white"), ("output", "o", "black")]
        handles = [
            Line2D([], [], ls="", marker=shape, mfc=color, mec="black", label=name)
            for name, shape, color in keys
        ]
        legend(ax, handles=handles)


def _shares(weights: Array) -> Array:
    return weights / (np.nanmax(np.abs(weights), axis=0) + 1e-300)
