"""How a cascade grew, and how it is wired."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from sklearn.base import is_classifier

from .._engine import FEATURES, READOUT
from .._utils import Array
from ..cascade import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from ._base import (
    BLUE,
    GRAY,
    ORANGE,
    Display,
    Style,
    encoded_names,
    legend,
    picture,
    require,
)

_Cascade = CascadeCorrelationRegressor | CascadeCorrelationClassifier

_MAX_TICKS = 40
_MAX_INPUTS = 30
_INCHES_PER_WIRE = 0.28
_LABEL_INCHES = 1.5
_LEGEND_INCHES = 1.5
# Half the side of the largest square, where wires are one apart.
_MAX_HALF_SIDE = 0.4
# Keeps a column of zero weights from dividing by zero.
_TINY = 1e-300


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
    def from_estimator(cls, estimator: _Cascade, *, ax: Axes | None = None) -> Self:
        """Draw a fitted cascade's learning curve.

        Parameters
        ----------
        estimator : CascadeCorrelationRegressor or CascadeCorrelationClassifier
        ax : matplotlib Axes, default=None

        Returns
        -------
        CascadeGrowthDisplay
        """
        require(estimator, CascadeCorrelationRegressor, CascadeCorrelationClassifier)
        if is_classifier(estimator):
            curves = {
                "training: cross-entropy": estimator.loss_curve_,
                "held out: Brier score": estimator.validation_curve_,
            }
        else:
            curves = {
                "training: unexplained variance": estimator.loss_curve_,
                "held out: unexplained variance": estimator.validation_curve_,
            }
        return cls(
            curves={name: curve for name, curve in curves.items() if curve},
            n_hidden_units=estimator.n_hidden_units_,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        styles = [(BLUE, "-"), (ORANGE, "--")]
        for name, (color, line) in zip(self.curves, styles, strict=False):
            ax.plot(self.curves[name], line, color=color, marker=".", label=name)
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
        estimator: _Cascade,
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
        require(estimator, CascadeCorrelationRegressor, CascadeCorrelationClassifier)
        inputs = encoded_names(estimator, feature_names)
        graph = estimator.network_.to_graph()
        hidden = graph.weights_of(FEATURES)["coef"]
        readout = graph.weights_of(READOUT)["coef"]
        # A unit reads only the inputs and the units before it.
        is_link = np.tri(len(hidden), len(readout), k=len(inputs) - 1)
        weights = np.hstack([np.where(is_link, hidden, np.nan).T, readout])

        units = [f"unit {i + 1}" for i in range(len(hidden))]
        if is_classifier(estimator):
            outputs = [f"class {label}" for label in estimator.classes_]
        else:
            outputs = [f"output {i + 1}" for i in range(readout.shape[1])]

        strength = np.abs(_shares(weights)[: len(inputs)]).sum(axis=1)
        left_out = np.argsort(-strength, kind="stable")[_MAX_INPUTS:]
        return cls(
            weights=np.delete(weights, left_out, axis=0),
            sources=np.delete(np.array(inputs + units), left_out).tolist(),
            targets=units + outputs,
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        inches = _LABEL_INCHES + _INCHES_PER_WIRE * np.array(self.weights.shape)
        height, width = np.clip(inches, min=3.5, max=9)
        return width + _LEGEND_INCHES, height

    def _draw(self, ax: Axes) -> None:
        is_link = ~np.isnan(self.weights)
        _draw_wires(ax, is_link)
        _draw_weights(ax, _shares(self.weights), is_link)
        _draw_nodes(ax, is_link)
        _name_ticks(ax.xaxis, self.targets)
        _name_ticks(ax.yaxis, self.sources)
        ax.tick_params(axis="x", labelrotation=90)
        n_rows, n_columns = is_link.shape
        ax.set(xlim=(-1, n_columns), ylim=(-0.7, n_rows + 0.7))
        ax.set(aspect="equal", frame_on=False)
        handles = [
            _legend_entry("positive", "s", BLUE),
            _legend_entry("negative", "s", ORANGE),
            _legend_entry("hidden unit", "o", "white"),
            _legend_entry("output", "o", "black"),
        ]
        legend(ax, handles)


def _shares(weights: Array) -> Array:
    """Each weight as a share of the largest in its column."""
    return weights / (np.nanmax(np.abs(weights), axis=0) + _TINY)


def _draw_wires(ax: Axes, is_link: Array) -> None:
    n_rows, n_columns = is_link.shape
    first_targets = is_link.argmax(axis=1)
    n_sources = is_link.sum(axis=0)
    style: Style = {"color": "0.8", "linewidth": 0.8, "zorder": 0}
    ax.hlines(range(n_rows), first_targets - 1, n_columns - 0.5, **style)
    ax.vlines(range(n_columns), -0.5, n_sources, **style)


def _draw_weights(ax: Axes, shares: Array, is_link: Array) -> None:
    rows, columns = np.nonzero(is_link)
    half_sides = _MAX_HALF_SIDE * np.sqrt(np.abs(shares[is_link]))
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    squares = np.c_[columns, rows][:, None] + half_sides[:, None, None] * corners
    fill = np.where(shares[is_link] > 0, BLUE, ORANGE)
    ax.add_collection(PolyCollection(squares, facecolors=fill))


def _draw_nodes(ax: Axes, is_link: Array) -> None:
    """A circle at the top of each column. Only an output reads every row."""
    n_rows, n_columns = is_link.shape
    n_sources = is_link.sum(axis=0)
    area = min(70, (200 / max(n_rows, n_columns)) ** 2)
    fill = np.where(n_sources < n_rows, "white", "black")
    ax.scatter(range(n_columns), n_sources, s=area, c=fill, edgecolors="black")


def _name_ticks(axis: Axis, names: list[str]) -> None:
    """Count back from the last name, so that thinning never drops it."""
    stride = 1 + len(names) // _MAX_TICKS
    ticks = range(len(names))[::-stride]
    axis.set_ticks(ticks, [names[i] for i in ticks], size="small")


def _legend_entry(name: str, shape: str, color: str) -> Line2D:
    return Line2D([], [], ls="", marker=shape, mfc=color, mec="black", label=name)
