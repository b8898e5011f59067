"""A mixture of experts along one of its columns."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._base import without_floor
from .._data import Scaling
from .._utils import Array, Table
from ..experts import MixtureOfExperts, MixtureOfExpertsClassifier, has_zero_expert
from ..modules import Rescale
from ._base import (
    GRAY,
    Display,
    Levels,
    Mixture,
    Style,
    check_index,
    chosen_columns,
    colors,
    column_names,
    label_values,
    legend,
    on_cells,
    picture,
    require,
    shown_positions,
    shown_rows,
    target_name,
    typical_row,
)
from ._plane import frame

_N_STEPS = 300
_MAX_NAMED_EXPERTS = 7
# An expert's opacity is this power of its gate, so that a small gate still shows.
_FADING = 0.7
# Along a category, the reach of each level's lines and of its rows.
_HALF_WIDTH = 0.4
_JITTER = 0.3


class _Sweep(NamedTuple):
    """Rows that vary along one column, the others being at their medians."""

    model: Mixture
    X: Array
    column: int
    name: str

    @classmethod
    def of(
        cls,
        model: Mixture,
        cells: Array,
        feature: int | str,
        feature_names: Sequence[str] | None,
    ) -> Self:
        names = column_names(model, feature_names)
        (column,) = chosen_columns(feature, names, "feature")
        return cls(model, cells, column, names[column])

    @property
    def observed(self) -> Array:
        return self.X[:, self.column]

    @property
    def steps(self) -> Array:
        return np.linspace(np.nanmin(self.observed), np.nanmax(self.observed), _N_STEPS)

    @property
    def levels(self) -> Levels:
        return self.model.encoder_.schema.levels.get(self.column)

    def rows_at(self, values: Array) -> Array:
        rows = np.tile(typical_row(self.model, self.X), (len(values), 1))
        rows[:, self.column] = np.rint(values) if self.levels else values
        return rows


@picture
class GateDisplay(Display):
    """How a mixture's gates share out the trust along one column.

    Parameters
    ----------
    steps : ndarray of shape (n_steps,)
        The column's values. Any other columns are at their medians.
    gates : ndarray of shape (n_steps, n_experts)
    feature_name : str
    levels : list, default=None
        The column's levels, if it is categorical.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> from skmodular.plot import GateDisplay
    >>> X = np.linspace(-1, 1, 100)[:, None]
    >>> model = MixtureOfExperts(2, random_state=0).fit(X, np.abs(X[:, 0]))
    >>> GateDisplay.from_estimator(model, X).gates.shape
    (300, 2)
    """

    steps: Array
    gates: Array
    feature_name: str
    levels: Levels = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Mixture,
        X: Table,
        *,
        feature: int | str = 0,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted mixture's gates. `UnitDisplay` draws them over two columns.

        Parameters
        ----------
        estimator : MixtureOfExperts or MixtureOfExpertsClassifier
        X : array-like of shape (n_samples, n_features)
            Gives the column's range, and the others' medians.
        feature : int or str, default=0
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        GateDisplay
        """
        require(estimator, MixtureOfExperts, MixtureOfExpertsClassifier)
        X, _ = shown_rows(estimator, X, y=None)
        sweep = _Sweep.of(estimator, X, feature, feature_names)
        return cls(
            steps=sweep.steps,
            gates=on_cells(estimator, "transform", sweep.rows_at(sweep.steps)),
            feature_name=sweep.name,
            levels=sweep.levels,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_experts = self.gates.shape[1]
        # In the order in which they peak, so that the bands read from left to right.
        order = np.argsort(self.steps @ self.gates / self.gates.sum(axis=0))
        has_legend = n_experts <= _MAX_NAMED_EXPERTS
        names = [f"expert {k}" for k in order] if has_legend else []
        style: Style = {"colors": colors(order), "edgecolor": "white", "linewidth": 0.5}
        ax.stackplot(self.steps, self.gates.T[order], labels=names, **style)
        ax.set(xlabel=self.feature_name, ylabel="gate")
        ax.set(xlim=self.steps[[0, -1]], ylim=(0, 1))
        label_values(ax.xaxis, self.levels)
        legend(ax)


@picture
class ExpertDisplay(Display):
    """A mixture's experts, mean and predictive band along one column.

    An expert's line fades where its gate closes. Any other columns are at their
    medians, and each row is drawn at its expert's line plus its residual from that
    expert. Along a category, each level has a short line for each expert.

    Parameters
    ----------
    steps, mean : ndarray of shape (n_steps,)
    experts, gates : ndarray of shape (n_steps, n_experts)
    band : ndarray of shape (n_steps, 2)
    coverage : float
    points : ndarray of shape (n_samples, 2)
    owners : ndarray of shape (n_samples,)
        The expert that most probably produced each point, which gives its colour.
    labels : list of str
        The names of the two axes.
    levels : list, default=None
        The column's levels, if it is categorical.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular import MixtureOfExperts
    >>> from skmodular.plot import ExpertDisplay
    >>> X = np.linspace(-1, 1, 100)[:, None]
    >>> y = np.abs(X[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 100)
    >>> model = MixtureOfExperts(2, solver="em", random_state=0).fit(X, y)
    >>> ExpertDisplay.from_estimator(model, X, y).band.shape
    (300, 2)
    """

    steps: Array
    mean: Array
    experts: Array
    gates: Array
    band: Array
    coverage: float
    points: Array
    owners: Array | None = None
    labels: list[str]
    levels: Levels = None

    @classmethod
    def from_estimator(
        cls,
        estimator: MixtureOfExperts,
        X: Table,
        y: Table,
        *,
        feature: int | str = 0,
        output: int = 0,
        coverage: float = 0.9,
        groups: Table = None,
        exposure: Table = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted mixture over some rows.

        Parameters
        ----------
        estimator : MixtureOfExperts
        X : array-like of shape (n_samples, n_features)
            Up to 3,000 of the rows are drawn.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        feature : int or str, default=0
        output : int, default=0
            With several targets, the one to draw.
        coverage : float, default=0.9
            The probability within the band.
        groups, exposure : array-like of shape (n_samples,), default=None
            As in the mixture's ``fit``. Counts are drawn per unit of exposure.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        ExpertDisplay
        """
        require(estimator, MixtureOfExperts)
        check_index(output, "output", estimator.n_outputs_)
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must lie between 0 and 1. Got {coverage}.")
        shares = estimator.responsibilities(X, y, groups=groups, exposure=exposure)
        owners = shares[shown_positions(len(shares))].argmax(axis=1)

        y_label = target_name(y, output)
        if exposure is not None:
            y = np.reshape(y, (len(shares), -1)) / np.reshape(exposure, (-1, 1))
            y_label += " per exposure"
        X, y = shown_rows(estimator, X, y)
        if X.shape[1] > 1:
            y_label += ", other columns at their medians"

        sweep = _Sweep.of(estimator, X, feature, feature_names)
        rows = sweep.rows_at(sweep.steps)
        return cls(
            steps=sweep.steps,
            mean=_mean(estimator, rows, output),
            experts=_expert_means(estimator, rows, output),
            gates=on_cells(estimator, "transform", rows),
            band=_band(estimator, rows, output, coverage, exposure),
            coverage=coverage,
            points=_partial_residuals(sweep, y, owners, output),
            owners=owners,
            labels=[sweep.name, y_label],
            levels=sweep.levels,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        places = self.points[:, 0]
        if self.levels:
            rng = np.random.default_rng(0)
            places = places + rng.uniform(-_JITTER, _JITTER, len(places))
        fill = GRAY if self.owners is None else colors(self.owners)
        band_name = f"{self.coverage:.0%} band"
        lower, upper = self._along(self.band).T
        ax.fill_between(self._path, lower, upper, color="0.88", label=band_name)
        ax.scatter(places, self.points[:, 1], s=9, c=fill, alpha=0.6, linewidths=0)
        for k in range(self.gates.shape[1]):
            self._draw_expert(ax, k)
        mean = self._along(self.mean)
        ax.plot(self._path, mean, color="black", linewidth=1, label="mean")

        x_label, y_label = self.labels
        heights = np.r_[self.points[:, 1], self.band.ravel()]
        ax.set(xlabel=x_label, ylabel=y_label)
        margin = 0.5 if self.levels else 0
        ax.set_xlim(self.steps[0] - margin, self.steps[-1] + margin)
        ax.set_ylim(*frame(heights))
        label_values(ax.xaxis, self.levels)
        legend(ax)

    @property
    def _path(self) -> Array:
        """Where the lines go along the axis. For levels, NaN breaks them apart."""
        if not self.levels:
            return self.steps
        codes = np.unique(np.rint(self.steps))
        return np.add.outer(codes, [-_HALF_WIDTH, _HALF_WIDTH, np.nan]).ravel()

    def _along(self, values: Array) -> Array:
        """Some values for each step, at the places of the path."""
        if not self.levels:
            return values
        _, firsts = np.unique(np.rint(self.steps), return_index=True)
        return values[firsts].repeat(3, axis=0)

    def _draw_expert(self, ax: Axes, k: int) -> None:
        path = np.c_[self._path, self._along(self.experts)[:, k]]
        pieces = list(np.stack([path[:-1], path[1:]], axis=1))
        fading = colors([k] * len(pieces))
        fading[:, -1] = self._along(self.gates)[1:, k] ** _FADING
        ax.add_collection(LineCollection(pieces, colors=fading, linewidths=4))
        if self.gates.shape[1] <= _MAX_NAMED_EXPERTS:
            ax.plot([], color=colors(k), linewidth=4, label=f"expert {k}")


def _mean(model: Mixture, rows: Array, output: int) -> Array:
    return on_cells(model, "predict", rows).reshape(len(rows), -1)[:, output]


def _expert_means(model: Mixture, rows: Array, output: int) -> Array:
    """Each expert's prediction, in the scale of the target."""
    graph = without_floor(model.network_.to_graph())
    gated_sum = graph.origin(graph.output, past=(Rescale,))
    _, experts, *_ = gated_sum.inputs
    means = graph.evaluate(experts, rows).reshape(len(rows), -1, model.n_outputs_)
    if graph.output in graph.weights:
        means = Scaling(**graph.weights[graph.output]).undo(means)
    n_zero_experts = int(has_zero_expert(graph))
    return np.pad(means[..., output], [(0, 0), (0, n_zero_experts)])


def _band(
    model: MixtureOfExperts, rows: Array, output: int, coverage: float, exposure: Table
) -> Array:
    """The central predictive interval; for counts, as rates at the median exposure."""
    table = model.encoder_.schema.to_table(rows)
    quantiles = 0.5 + np.r_[-0.5, 0.5] * coverage
    if exposure is None:
        band = model.predict_quantiles(table, quantiles)
    else:
        typical = np.median(exposure)
        band = model.predict_quantiles(table, quantiles, exposure=typical) / typical
    return band.reshape(len(rows), model.n_outputs_, -1)[:, output]


def _partial_residuals(sweep: _Sweep, y: Array, owners: Array, output: int) -> Array:
    """A point for each row: its residual from its expert, added to that one's line."""

    def of_owners(rows: Array) -> Array:
        return _expert_means(sweep.model, rows, output)[np.arange(len(rows)), owners]

    residuals = y[:, output] - of_owners(sweep.X)
    return np.c_[sweep.observed, of_owners(sweep.rows_at(sweep.observed)) + residuals]
