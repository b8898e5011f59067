"""How much each column matters to a model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._base import Classifier, Regressor
from .._utils import Array
from ..network import LVQClassifier
from ._base import (
    BLUE,
    GRAY,
    Display,
    column_names,
    has_hidden_layers,
    picture,
    require,
)

_MAX_BARS = 30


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
        estimator: Any,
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
        has_metric = isinstance(estimator, LVQClassifier) and not (
            estimator.metric == "euclidean" or has_hidden_layers(estimator)
        )
        relevances = (
            estimator.relevances_ if has_metric else estimator.feature_importances_
        )
        return cls(
            relevances=relevances, feature_names=column_names(estimator, feature_names)
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        shares: Any
        names, places = np.array(self.feature_names), np.arange(len(self.relevances))
        level: Any = {"color": GRAY, "linestyle": ":", "label": "all columns alike"}
        # The names of a spectrum's columns differ only in their numbers.
        if (
            len(names) <= _MAX_BARS
            or len({name.strip("0123456789.") for name in names}) > 1
        ):
            order, shares = np.argsort(self.relevances)[-_MAX_BARS:], ax.xaxis
            ax.barh(
                places[: len(order)],
                self.relevances[order],
                color=BLUE,
                tick_label=names[order],
            )
            ax.axvline(1 / len(names), **level)
        else:
            ticks, shares = places[:: len(names) // 10], ax.yaxis
            ax.fill_between(places, self.relevances, color=BLUE, step="mid")
            ax.axhline(1 / len(names), **level)
            ax.set_xticks(ticks, names[ticks], rotation=90)
        shares.set_label_text("relevance")
        shares.set_major_formatter(PercentFormatter(1))
        ax.legend(frameon=False, fontsize="small")
