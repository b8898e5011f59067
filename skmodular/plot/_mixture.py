"""A mixture of experts along one of its columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._data import Scaling
from .._utils import Array, Table
from ..experts import MixtureOfExperts, MixtureOfExpertsClassifier
from ..modules import Rescale
from ._base import (
    GRAY,
    Display,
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
_MAX_NAMED = 7


class _Line(NamedTuple):
    """Rows along one column, the others being at their medians."""

    model: Any
    X: Array
    y: Any
    column: int
    name: str

    @classmethod
    def of(cls, estimator: Any, X: Table, y: Table, feature: Any, names: Any) -> Self:
        names = column_names(estimator, names)
        (column,) = chosen_columns(feature, names, "feature")
        return cls(estimator, *shown_rows(estimator, X, y), column, names[column])

    @property
    def steps(self) -> Array:
        values = self.X[:, self.column]
        return np.linspace(np.nanmin(values), np.nanmax(values), _N_STEPS)

    @property
    def levels(self) -> list[Any] | None:
        return self.model.encoder_.schema.levels.get(self.column)

    def at(self, values: Array) -> Array:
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
    levels: list[Any] | None = None

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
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
        line = _Line.of(estimator, X, None, feature, feature_names)
        gates = on_cells(estimator, "transform", line.at(line.steps))
        return cls(
            steps=line.steps, gates=gates, feature_name=line.name, levels=line.levels
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        n_experts = self.gates.shape[1]
        # In the order in which they peak, so that the bands read from left to right.
        order = np.argsort(self.steps @ self.gates / self.gates.sum(axis=0))
        names = [f"expert {k}" for k in order] if n_experts <= _MAX_NAMED else []
        style: Any = {"colors": colors(order), "edgecolor": "white", "linewidth": 0.5}
        ax.stackplot(self.steps, self.gates.T[order], labels=names, **style)
        ax.set(
            xlabel=self.feature_name,
            ylabel="gate",
            ylim=(0, 1),
            xlim=self.steps[[0, -1]],
        )
        label_values(ax.xaxis, self.levels)
        legend(ax)


@picture
class ExpertDisplay(Display):
    """A mixture's experts, mean and predictive band along one column.

    An expert's line fades where its gate closes. Any other columns are at their
    medians, and each row is drawn at that prediction plus its own residual.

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
    levels: list[Any] | None = None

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
        owners = estimator.responsibilities(
            X, y, groups=groups, exposure=exposure
        ).argmax(axis=1)
        target, n_outputs = target_name(y, output), estimator.n_outputs_
        if exposure is not None:
            y, target = np.ravel(y) / np.asarray(exposure), f"{target} per exposure"
        line, typical = _Line.of(estimator, X, y, feature, feature_names), {}
        if exposure is not None:
            typical = {"exposure": np.median(exposure)}
        model, rows, values = line.model, line.at(line.steps), line.X[:, line.column]

        def pick(targets: Array) -> Array:
            return targets.reshape(len(targets), n_outputs, -1)[:, output].squeeze()

        graph = model.network_.to_graph()
        experts = graph.evaluate(graph.origin(graph.output, (Rescale,)).inputs[1], rows)
        experts = experts.reshape(_N_STEPS, -1, n_outputs)
        residuals = pick(line.y) - pick(on_cells(model, "predict", line.X))
        levels = 0.5 + np.r_[-0.5, 0.5] * coverage
        band = model.predict_quantiles(
            model.encoder_.schema.to_table(rows), levels, **typical
        )
        if graph.output in graph.weights:
            experts = Scaling(**graph.weights[graph.output]).undo(experts)
        return cls(
            steps=line.steps,
            mean=pick(on_cells(model, "predict", rows)),
            experts=experts[..., output],
            owners=owners[shown_positions(len(owners))],
            gates=on_cells(model, "transform", rows),
            band=pick(band) / typical.get("exposure", 1),
            coverage=coverage,
            levels=line.levels,
            points=np.c_[
                values, pick(on_cells(model, "predict", line.at(values))) + residuals
            ],
            labels=[
                line.name,
                target + ", other columns at their medians" * (rows.shape[1] > 1),
            ],
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        band = f"{self.coverage:.0%} band"
        ax.fill_between(self.steps, *self.band.T, color="0.88", label=band)
        ax.scatter(
            *self.points.T,
            9,
            GRAY if self.owners is None else colors(self.owners),
            alpha=0.6,
            linewidths=0,
        )
        for k, (expert, gate) in enumerate(
            zip(self.experts.T, self.gates.T, strict=True)
        ):
            path, fading = np.c_[self.steps, expert], colors([k] * (len(gate) - 1))
            fading[:, 3] = gate[1:] ** 0.7
            pieces = list(np.stack([path[:-1], path[1:]], axis=1))
            ax.add_collection(LineCollection(pieces, colors=fading, linewidths=4))
            if self.gates.shape[1] <= _MAX_NAMED:
                ax.plot([], color=colors(k), linewidth=4, label=f"expert {k}")
        ax.plot(self.steps, self.mean, color="black", linewidth=1, label="mean")
        heights = frame(np.r_[self.points[:, 1], self.band.ravel()][:, None])[:, 0]
        ax.set(
            xlabel=self.labels[0],
            ylabel=self.labels[1],
            xlim=self.steps[[0, -1]],
            ylim=heights,
        )
        label_values(ax.xaxis, self.levels)
        legend(ax)
