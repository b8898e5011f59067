"""Who contributes to a committee."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.base import is_classifier

from .._utils import Array
from ..committee import CommitteeClassifier, CommitteeRegressor
from ._base import BLUE, Display, picture, require

_INCHES_PER_BAR = 0.45
# The axis runs to this multiple of the longest bar, to leave room for its score.
_AXIS_REACH = 1.6


@picture
class CommitteeDisplay(Display):
    """Each member's weight in a committee, beside its own out-of-fold score.

    Parameters
    ----------
    names : list of str
    weights, scores : ndarray of shape (n_members,)
    score_name : str

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skmodular import CommitteeRegressor
    >>> from skmodular.plot import CommitteeDisplay
    >>> model = CommitteeRegressor(cv=2).fit(*make_friedman1(100))
    >>> CommitteeDisplay.from_estimator(model).names
    ['network', 'rbf', 'linear']
    """

    names: list[str]
    weights: Array
    scores: Array
    score_name: str

    @classmethod
    def from_estimator(
        cls,
        estimator: CommitteeRegressor | CommitteeClassifier,
        *,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted committee's members.

        Parameters
        ----------
        estimator : CommitteeRegressor or CommitteeClassifier
        ax : matplotlib Axes, default=None

        Returns
        -------
        CommitteeDisplay
        """
        require(estimator, CommitteeRegressor, CommitteeClassifier)
        return cls(
            names=estimator.member_names_.tolist(),
            weights=estimator.weights_,
            scores=estimator.member_scores_,
            score_name="D²" if is_classifier(estimator) else "R²",
        ).plot(ax)

    def _size(self) -> tuple[float, float]:
        return 6.4, 1.2 + _INCHES_PER_BAR * len(self.names)

    def _draw(self, ax: Axes) -> None:
        order = np.argsort(self.weights, kind="stable")
        bars = ax.barh([self.names[j] for j in order], self.weights[order], color=BLUE)
        notes = [f"{self.score_name} alone: {self.scores[j]:.3f}" for j in order]
        ax.bar_label(bars, notes, padding=5, size="small")
        ax.set(xlabel="weight", xlim=(0, _AXIS_REACH * self.weights.max()))
        ax.xaxis.set_major_formatter(PercentFormatter(xmax=1))
