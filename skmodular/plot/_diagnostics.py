"""Checks of a mixture: how well its experts part, how well it fits, and its size."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr, ndtri

from .._utils import Array, Table
from ..experts import MixtureOfExperts, MixtureOfExpertsClassifier
from ._base import BLUE, GRAY, Display, colors, legend, picture, require

# Smaller responsibilities are left out, since nearly every row has some.
_NEGLIGIBLE = 1e-4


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
        estimator: Any,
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
        experts = range(self.responsibilities.shape[1])
        kept = [
            np.minimum(own[own > _NEGLIGIBLE], 1) for own in self.responsibilities.T
        ]
        ax.hist(
            kept,
            10,
            range=(0, 1),
            color=list(colors(experts)),
            label=[f"expert {k}" for k in experts],
        )
        ax.set_yscale("function", functions=(lambda n: np.sqrt(np.abs(n)), np.square))
        ax.set(
            xlabel="responsibility",
            ylabel="rows, on a square-root scale",
            xlim=(0, 1),
            ylim=(0, None),
        )
        legend(ax)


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
        estimator: Any,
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
        # Of many rows, evenly spaced scores keep the tails.
        ranks = np.unique(
            np.rint(ndtr(np.linspace(-5, 5, 2000)) * (n_rows - 1))
        ).astype(int)
        ax.axline((0, 0), slope=1, color=GRAY, linewidth=1)
        ax.scatter(
            ndtri((ranks + 0.5) / n_rows), np.sort(self.residuals)[ranks], 10, BLUE
        )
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
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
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
        return cls(selection=estimator.selection_, n_experts=estimator.n_experts_).plot(
            ax
        )

    def _draw(self, ax: Axes) -> None:
        sizes, is_out = self.selection["n_experts"], self.selection["is_degenerate"]
        for k, (name, style) in enumerate(
            [("bic", "o-"), ("aic", "s--"), ("icl", "^:")]
        ):
            ax.plot(
                sizes, self.selection[name], style, color=colors(k), label=name.upper()
            )
        if is_out.any():
            ax.plot(
                sizes[is_out],
                self.selection["bic"][is_out],
                "kx",
                markersize=11,
                label="degenerate",
            )
        ax.axvline(
            self.n_experts, color=GRAY, linewidth=1, label=f"chosen: {self.n_experts}"
        )
        ax.set(xlabel="experts", ylabel="criterion")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        legend(ax)
