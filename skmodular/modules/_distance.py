"""Modules that measure the input against prototypes."""

from typing import Any

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._numerics import column_sums, nearest, squared_distances, start_centers
from .._utils import COUNT, UNITS, Array, Constraints, kernel, one_of


class Distance(Module):
    """The squared distance from the input to each of its ``prototypes``.

    The prototypes start on the data, from k-means.

    Parameters
    ----------
    n_units : int or list of int, default=None
        The number of prototypes. None means one for each class or cluster. With
        ``per_class``, a list has a number for each class.
    per_class : bool, default=False
        Whether ``n_units`` counts the prototypes of each class. They then come class
        after class, and start on their own class's rows, as the LVQ costs expect.
    metric : {"euclidean", "relevance", "matrix"}, default="euclidean"
        "relevance" learns a factor for each column, and "matrix" a linear map, to apply
        before measuring. Either is the weight ``metric``, scaled to the size of the
        identity so that it cannot shrink every distance away.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Distance
    >>> weights = {"prototypes": np.array([[0.0, 0.0], [3.0, 0.0]])}
    >>> Distance(2).forward(weights, np.array([[3.0, 4.0]]))
    array([[25., 16.]])
    """

    _parameter_constraints: Constraints = {
        "n_units": [UNITS, list, tuple, None],
        "per_class": ["boolean"],
        "metric": [one_of("euclidean", "relevance", "matrix")],
    }

    def __init__(
        self, n_units: Any = None, *, per_class: bool = False, metric: str = "euclidean"
    ) -> None:
        self.n_units = n_units
        self.per_class = per_class
        self.metric = metric

    def initialize(self, start: Start, x: Array) -> Weights:
        if self.per_class and not start.has_classes:
            raise ValueError("per_class needs a classifier")
        if start.has_classes and (self.per_class or self.n_units is None):
            prototypes = self._start_in_classes(start, x)
        else:
            n_units = self.n_units or start.n_outputs
            prototypes = start_centers(x, start.sample_weight, n_units, start.rng)
        weights = {"prototypes": prototypes}
        if self.metric == "matrix":
            weights["metric"] = np.eye(x.shape[1])
        elif self.metric == "relevance":
            weights["metric"] = np.ones(x.shape[1])
        return weights

    def _start_in_classes(self, start: Start, x: Array) -> Array:
        counts = np.broadcast_to(self.n_units or 1, start.n_outputs)
        parts = []
        for membership, count in zip(start.y.T, counts, strict=True):
            # A class that has no rows yet starts on those of the others.
            rows = membership > 0 if membership.any() else slice(None)
            weight = start.sample_weight[rows]
            parts.append(start_centers(x[rows], weight, count, start.rng))
        return np.vstack(parts)

    def check(self, weights: Weights, x: Array) -> None:
        n_units = None if self.per_class else self.n_units
        require_shape(weights, "prototypes", n_units, x.shape[1])

    def forward(self, weights: Weights, x: Array) -> Array:
        metric = Distance.metric_of(weights)
        prototypes = weights["prototypes"]
        return squared_distances(_mapped(x, metric), _mapped(prototypes, metric))

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        metric = Distance.metric_of(weights)
        return _twice_mapped(_euclidean_backward(weights, grad, x), metric)

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        prototypes = weights["prototypes"]
        metric = Distance.metric_of(weights)
        # The gradients at the prototypes and the rows, were the metric Euclidean.
        totals = column_sums(grad)[:, None]
        at_prototypes = 2 * (totals * prototypes - np.dot(grad.T, x))
        gradients = {"prototypes": _twice_mapped(at_prototypes, metric)}
        if metric is None:
            return gradients
        at_rows = _euclidean_backward(weights, grad, x)
        points = np.vstack([x, prototypes])
        at_mapped = _mapped(np.vstack([at_rows, at_prototypes]), metric)
        if metric.ndim == 2:
            at_metric = points.T @ at_mapped
        else:
            at_metric = column_sums(points * at_mapped)
        # The part that would only rescale the metric does not count.
        at_metric -= metric * (np.vdot(at_metric, metric) / len(metric))
        gradients["metric"] = at_metric * _normalizer(weights["metric"])
        return gradients

    @staticmethod
    def metric_of(weights: Weights) -> Array | None:
        """The factors or the matrix that a `Distance` applies, if any."""
        metric = weights.get("metric")
        return None if metric is None else metric * _normalizer(metric)


def _normalizer(metric: Array) -> float:
    return float(len(metric) / np.vdot(metric, metric)) ** 0.5


def _mapped(x: Array, metric: Array | None) -> Array:
    if metric is None:
        return x
    return np.dot(x, metric) if metric.ndim == 2 else x * metric


def _twice_mapped(x: Array, metric: Array | None) -> Array:
    return x if metric is None else _mapped(_mapped(x, metric), metric.T)


def _euclidean_backward(weights: Weights, grad: Array, x: Array) -> Array:
    """The gradient at `x` under the Euclidean metric."""
    total = np.dot(grad, np.full((grad.shape[1], 1), 2, grad.dtype))
    return total * x - np.dot(grad, 2 * weights["prototypes"])


class Minimum(Module):
    """The least entry of each row.

    Parameters
    ----------
    n_groups : int, default=1
        Cut the columns into this many equal runs, and give the least of each.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Minimum
    >>> Minimum(2).forward({}, np.array([[4.0, 1.0, 2.0, 3.0]]))
    array([[1., 2.]])
    """

    _parameter_constraints: Constraints = {"n_groups": [COUNT]}

    def __init__(self, n_groups: int = 1) -> None:
        self.n_groups = n_groups

    def check(self, weights: Weights, x: Array) -> None:
        if x.shape[1] % self.n_groups:
            raise ValueError(f"its input does not divide into {self.n_groups} groups")

    def forward(self, weights: Weights, x: Array) -> Array:
        return x.take(self._winners(x)).reshape(len(x), -1)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        back = np.zeros(x.shape, x.dtype)
        back.put(self._winners(x), grad)
        return back

    def _winners(self, x: Array) -> Array:
        winners = np.empty(len(x) * self.n_groups, np.intp)
        _least_of_runs(x.ravel(), winners)
        return winners


@kernel
def _least_of_runs(values: Array, winners: Array) -> None:
    """Cut `values` into equal runs, and write where the least of each is."""
    length = len(values) // len(winners)
    for run in range(len(winners)):
        winner = run * length
        least = values[winner]
        for i in range(run * length + 1, (run + 1) * length):
            winner = i if values[i] < least else winner
            least = min(least, values[i])
        winners[run] = winner


class Winner(Module):
    """A competitive layer: 1 for the nearest of its ``centers``, and 0 for the rest.

    The centres start from k-means. The output is flat almost everywhere, so no
    gradient passes back, and training leaves them where they are.

    Parameters
    ----------
    n_units : int, default=16
        The number of centres.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Winner
    >>> Winner(2).forward({"centers": np.array([[0.0], [4.0]])}, np.array([[3.0]]))
    array([[0., 1.]])
    """

    _is_trainable = False
    _parameter_constraints: Constraints = {"n_units": [UNITS]}

    def __init__(self, n_units: int = 16) -> None:
        self.n_units = n_units

    def initialize(self, start: Start, x: Array) -> Weights:
        centers = start_centers(x, start.sample_weight, self.n_units, start.rng)
        return {"centers": centers}

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "centers", self.n_units, x.shape[1])

    def forward(self, weights: Weights, x: Array) -> Array:
        output = np.zeros((len(x), self.n_units), x.dtype)
        output[np.arange(len(x)), nearest(x, weights["centers"])] = 1
        return output

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return np.zeros_like(x)
