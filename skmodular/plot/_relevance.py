"""How much each column matters to a model."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter

from .._base import Classifier, Regressor
from .._utils import Array
from ..network import LVQClassifier
from ._base import (
    BLUE,
    GRAY,
    Display,
    Style,
    column_names,
    has_hidden_layers,
    picture,
    require,
)

_MAX_BARS = 30
_N_CURVE_TICKS = 10
_EQUAL_SHARE_LINE: Style = {
    "color": GRAY,
    "linestyle": ":",
    "label": "all columns alike",
}


@picture
class RelevanceDisplay(Display):
    """Each column's ``feature_importances_``, or its share of LVQ's learned metric.

    The columns are bars, in order of size: at most the 30 largest. More than 30 columns
    without names, as of a spectrum, are a curve.

    Parameters
    ----------
    relevances : ndarray of shape (n_features,)
    feature_names : list of str

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skmodular import LVQClassifier
    >>> from skmodular.plot import RelevanceDisplay
    >>> model = LVQClassifier(metric="relevance").fit(*load_iris(return_X_y=True))
    >>> RelevanceDisplay.from_estimator(model).relevances.shape
    (4,)
    """

    relevances: Array
    feature_names: list[str]

    @classmethod
    def from_estimator(
        cls,
        estimator: Regressor | Classifier,
        *,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted model's relevances.

        Parameters
        ----------
        estimator : regressor or classifier
            Any of this library's.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        RelevanceDisplay
        """
        require(estimator, Regressor, Classifier)
        if _has_metric_on_columns(estimator):
            relevances = estimator.relevances_
        else:
            relevances = estimator.feature_importances_
        names = column_names(estimator, feature_names)
        return cls(relevances=relevances, feature_names=names).plot(ax)

    def _draw(self, ax: Axes) -> None:
        names = np.array(self.feature_names)
        if len(names) > _MAX_BARS and _differ_only_in_numbers(self.feature_names):
            self._draw_curve(ax, names)
        else:
            self._draw_bars(ax, names)
        ax.legend(frameon=False, fontsize="small")

    def _draw_bars(self, ax: Axes, names: Array) -> None:
        order = np.argsort(self.relevances)[-_MAX_BARS:]
        places = np.arange(len(order))
        ax.barh(places, self.relevances[order], color=BLUE, tick_label=names[order])
        ax.axvline(1 / len(names), **_EQUAL_SHARE_LINE)
        _label_relevance(ax.xaxis)

    def _draw_curve(self, ax: Axes, names: Array) -> None:
        places = np.arange(len(self.relevances))
        ax.fill_between(places, self.relevances, color=BLUE, step="mid")
        ax.axhline(1 / len(names), **_EQUAL_SHARE_LINE)
        ticks = places[:: len(names) // _N_CURVE_TICKS]
        ax.set_xticks(ticks, names[ticks], rotation=90)
        _label_relevance(ax.yaxis)


def _has_metric_on_columns(estimator: Regressor | Classifier) -> bool:
    if not isinstance(estimator, LVQClassifier):
        return False
    return estimator.metric != "euclidean" and not has_hidden_layers(estimator)


def _differ_only_in_numbers(names: list[str]) -> bool:
    """Whether the names are like those of a spectrum's columns."""
    return len({name.strip("0123456789.") for name in names}) == 1


def _label_relevance(axis: Axis) -> None:
    axis.set_label_text("relevance")
    axis.set_major_formatter(PercentFormatter(xmax=1))
