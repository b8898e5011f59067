"""The reasons for one prediction."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_classifier

from .._base import Classifier, Regressor
from .._data import as_floats
from .._utils import Array, Table
from ._base import BLUE, GRAY, RED, Display, column_names, picture, require

_MAX_BARS = 12
_MAX_VALUE_LENGTH = 24


@picture
class WaterfallDisplay(Display):
    """How one row's columns take the baseline to its prediction.

    Each bar is a column's value of ``predict_contributions``, with the largest on top.
    Beyond twelve columns, the smallest share one bar.

    Parameters
    ----------
    contributions : ndarray of shape (n_features,)
    baseline : float
    labels : list of str
        Each column's name, with the row's value.
    output_name : str

    Examples
    --------
    >>> from skmodular import RBFNetRegressor
    >>> from skmodular.datasets import make_rents
    >>> from skmodular.plot import WaterfallDisplay
    >>> X, y = make_rents(300, random_state=0)
    >>> model = RBFNetRegressor(random_state=0).fit(X, y)
    >>> len(WaterfallDisplay.from_estimator(model, X[:1]).labels) == X.shape[1]
    True
    """

    contributions: Array
    baseline: float
    labels: list[str]
    output_name: str

    @classmethod
    def from_estimator(
        cls,
        estimator: Regressor | Classifier,
        X: Table,
        *,
        background: Table = None,
        output: Any = None,
        feature_names: Sequence[str] | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the contributions to one row's prediction.

        Parameters
        ----------
        estimator : regressor or classifier
            Any of this library's.
        X : array-like of shape (1, n_features)
        background : array-like of shape (n_rows, n_features), default=None
            As in ``predict_contributions``.
        output : class label or int, default=None
            The class, or the position of the target. None means the second of two
            classes, the predicted one of more, or the first target.
        feature_names : list of str, default=None
            None means those that the estimator was fitted with.
        ax : matplotlib Axes, default=None

        Returns
        -------
        WaterfallDisplay
        """
        require(estimator, Regressor, Classifier)
        if (n_rows := np.shape(X)[0]) != 1:
            raise ValueError(f"X has {n_rows} rows. Pass one, such as X[:1].")
        (values,) = estimator.predict_contributions(X, background)
        values = values.reshape(len(values), -1)
        position, output_name = _chosen_output(estimator, values.sum(axis=0), output)
        schema = estimator.encoder_.schema
        (row,) = np.asarray(schema.to_table(as_floats(schema.read(X))[:]), object)
        names = column_names(estimator, feature_names)
        return cls(
            contributions=values[:-1, position],
            baseline=float(values[-1, position]),
            labels=[f"{n} = {_written(v)}" for n, v in zip(names, row, strict=True)],
            output_name=output_name,
        ).plot(ax)

    def _draw(self, ax: Axes) -> None:
        steps, labels = self._bars()
        ends = self.baseline + np.cumsum(steps)
        bars = ax.barh(
            np.arange(len(steps)),
            steps,
            left=ends - steps,
            color=np.where(steps > 0, RED, BLUE),
            tick_label=labels,
        )
        ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3, fontsize=8)
        ax.axvline(self.baseline, color=GRAY, linestyle=":")
        ax.axvline(ends[-1], color=GRAY, linewidth=0.8)
        ax.use_sticky_edges = False
        ax.margins(x=0.2, y=0.02)
        ax.set_xlabel(self.output_name)
        ax.set_title(f"from a baseline of {self.baseline:.4g} to {ends[-1]:.4g}")

    def _bars(self) -> tuple[Array, list[str]]:
        """From the smallest, which is drawn at the bottom."""
        order = np.argsort(np.abs(self.contributions), kind="stable")
        steps = self.contributions[order]
        labels = [self.labels[j] for j in order]
        n_pooled = len(order) - _MAX_BARS + 1
        if n_pooled < 2:
            return steps, labels
        pooled = np.r_[steps[:n_pooled].sum(), steps[n_pooled:]]
        return pooled, [f"{n_pooled} other columns", *labels[n_pooled:]]


def _chosen_output(estimator: Any, predicted: Array, output: Any) -> tuple[int, str]:
    if is_classifier(estimator):
        choices = estimator.classes_.tolist()
        default = 1 if len(choices) == 2 else int(predicted.argmax())
    else:
        choices = list(range(len(predicted)))
        default = 0
    if output is not None and output not in choices:
        raise ValueError(f"output must be one of {choices}. Got {output!r}.")
    position = default if output is None else choices.index(output)
    if is_classifier(estimator):
        return position, f"probability of {choices[position]}"
    return position, "prediction" if len(choices) == 1 else f"target {position}"


def _written(value: Any) -> str:
    if value is None or value != value:
        return "missing"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).removesuffix(" 00:00:00")[:_MAX_VALUE_LENGTH]
