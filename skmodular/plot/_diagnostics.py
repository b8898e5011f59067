"""Checks of a mixture: how distinct its experts are, how well it fits, and its size."""

from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr, ndtri

from .._utils import Array, Table
from ..experts import MixtureOfExperts, MixtureOfExpertsClassifier
from ._base import BLUE, GRAY, Display, Mixture, colors, legend, picture, require

# Smaller responsibilities are left out, since nearly every row has some.
_NEGLIGIBLE = 1e-4
# A probability plot of many rows draws those nearest to these normal scores, which
# thins the middle and keeps the tails.
_NORMAL_SCORES = np.linspace(-5, 5, 2000)
_CRITERION_STYLES = {"bic": "o-", "aic": "s--", "icl": "^:"}


@picture
class ResponsibilityDisplay(Display):
    """A rootogram of each expert's responsibilities. Peaks near 1 show clear experts.

    Parameters
    ----------
    responsibilities : ndarray of shape (n_samples, n_experts)

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> from skmodular.plot import ResponsibilityDisplay
    >>> X = np.linspace(-1, 1, 100)[:, None]
    >>> y = np.abs(X[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 100)
    >>> model = MixtureOfExperts(solver="em", random_state=0).fit(X, y)
    >>> ResponsibilityDisplay.from_estimator(model, X, y).ax_.get_xlabel()
    'responsibility'
    """

    responsibilities: Array

    @classmethod
    def from_estimator(
        cls,
        estimator: Mixture,
        X: Table,
        y: Table,
        *,
        groups: Table = None,
        exposure: Table = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw how surely a fitted mixture assigns some rows.

        Parameters
        ----------
        estimator : MixtureOfExperts or MixtureOfExpertsClassifier
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups, exposure : array-like of shape (n_samples,), default=None
            As in the mixture's ``fit``.
        ax : matplotlib Axes, default=None

        Returns
        -------
        ResponsibilityDisplay
        """
        require(estimator, MixtureOfExperts, MixtureOfExpertsClassifier)
        shares = estimator.responsibilities(X, y, groups=groups, exposure=exposure)
        return cls(responsibilities=shares).plot(ax)

    def _draw(self, ax: Axes) -> None:
        by_expert = self.responsibilities.T
        kept = [np.minimum(shares[shares > _NEGLIGIBLE], 1) for shares in by_expert]
        experts = range(len(by_expert))
        names = [f"expert {k}" for k in experts]
        ax.hist(kept, bins=10, range=(0, 1), color=list(colors(experts)), label=names)
        ax.set_yscale("function", functions=(_root_of_magnitude, np.square))
        ax.set(xlabel="responsibility", ylabel="rows, on a square-root scale")
        ax.set(xlim=(0, 1), ylim=(0, None))
        legend(ax)


def _root_of_magnitude(counts: Array) -> Array:
    return np.sqrt(np.abs(counts))


@picture
class QuantileResidualDisplay(Display):
    """A normal probability plot of quantile residuals. A good fit follows the line.

    Parameters
    ----------
    residuals : ndarray of shape (n_samples,)

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> from skmodular.plot import QuantileResidualDisplay
    >>> X = np.linspace(-1, 1, 100)[:, None]
    >>> y = np.abs(X[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 100)
    >>> model = MixtureOfExperts(solver="em", random_state=0).fit(X, y)
    >>> QuantileResidualDisplay.from_estimator(model, X, y).residuals.shape
    (100,)
    """

    residuals: Array

    @classmethod
    def from_estimator(
        cls,
        estimator: MixtureOfExperts,
        X: Table,
        y: Table,
        *,
        groups: Table = None,
        exposure: Table = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw how well a fitted mixture's distributions suit some rows.

        Parameters
        ----------
        estimator : MixtureOfExperts
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        groups, exposure : array-like of shape (n_samples,), default=None
            As in the mixture's ``fit``.
        ax : matplotlib Axes, default=None

        Returns
        -------
        QuantileResidualDisplay
        """
        require(estimator, MixtureOfExperts)
        residuals = estimator.quantile_residuals(X, y, groups=groups, exposure=exposure)
        return cls(residuals=residuals.ravel()).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_rows = len(self.residuals)
        ranks = np.rint(ndtr(_NORMAL_SCORES) * (n_rows - 1))
        ranks = np.unique(ranks).astype(int)
        expected = ndtri((ranks + 0.5) / n_rows)
        observed = np.sort(self.residuals)[ranks]
        ax.axline((0, 0), slope=1, color=GRAY, linewidth=1)
        ax.scatter(expected, observed, s=10, c=BLUE)
        ax.set(xlabel="normal quantile", ylabel="quantile residual")


@picture
class SelectionDisplay(Display):
    """BIC, AIC and ICL for each number of experts that EM tried. Lower is better.

    Parameters
    ----------
    selection : dict of ndarray
        A mixture's ``selection_``.
    n_experts : int
        The number that was chosen.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> from skmodular.plot import SelectionDisplay
    >>> X = np.linspace(-1, 1, 100)[:, None]
    >>> y = np.abs(X[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 100)
    >>> model = MixtureOfExperts(solver="em", random_state=0).fit(X, y)
    >>> SelectionDisplay.from_estimator(model).ax_.get_xlabel()
    'experts'
    """

    selection: dict[str, Array]
    n_experts: int

    @classmethod
    def from_estimator(cls, estimator: Mixture, *, ax: Axes | None = None) -> Self:
        """Draw how a mixture that EM has fitted chose its size.

        Parameters
        ----------
        estimator : MixtureOfExperts or MixtureOfExpertsClassifier
        ax : matplotlib Axes, default=None

        Returns
        -------
        SelectionDisplay
        """
        require(estimator, MixtureOfExperts, MixtureOfExpertsClassifier)
        if not hasattr(estimator, "selection_"):
            raise ValueError("This mixture compared no sizes. Fit it with solver='em'.")
        display = cls(selection=estimator.selection_, n_experts=estimator.n_experts_)
        return display.plot(ax)

    def _draw(self, ax: Axes) -> None:
        sizes = self.selection["n_experts"]
        for k, (name, style) in enumerate(_CRITERION_STYLES.items()):
            criterion = self.selection[name]
            ax.plot(sizes, criterion, style, color=colors(k), label=name.upper())
        is_degenerate = self.selection["is_degenerate"]
        if is_degenerate.any():
            bic = self.selection["bic"][is_degenerate]
            ax.plot(sizes[is_degenerate], bic, "kx", markersize=11, label="degenerate")
        chosen = f"chosen: {self.n_experts}"
        ax.axvline(self.n_experts, color=GRAY, linewidth=1, label=chosen)
        ax.set(xlabel="experts", ylabel="criterion")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        legend(ax)
