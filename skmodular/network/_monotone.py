"""The default network under monotone constraints."""

import numpy as np

from .._data import Rows, first_rows
from .._engine import INPUT, Weights
from .._utils import Array
from ..modules import Concatenate, Curves, Linear, MonotoneLinear, Network, ReLU, Tanh

_SAMPLE_ROWS = 5000
_N_STEPS = 12
# Hidden units rise, fall and are free in turn.
_UNIT_SIGNS = [1, -1, 0]


def monotone_network(
    rows: Rows, signs: Array, curves: Curves, hidden_units: tuple[int, int]
) -> Network:
    """The constrained inputs get fixed, rising steps in place of learned `curves`."""
    steps, step_signs = _steps(first_rows(rows, _SAMPLE_ROWS).X, signs)
    inputs = [*step_signs, *signs.tolist()]
    first, second = (np.resize(_UNIT_SIGNS, size).tolist() for size in hidden_units)
    # The second of two classes rises.
    outputs = [-1, 1] if rows.has_classes else [1] * rows.y.shape[1]
    return Network(
        [
            ("curves", curves),
            ("thresholds", Linear(len(step_signs)), INPUT),
            ("steps", Tanh()),
            ("inputs", Concatenate(), ["steps", "curves"]),
            ("first", MonotoneLinear(inputs, first)),
            ("first activation", ReLU()),
            ("second", MonotoneLinear(first, second)),
            ("second activation", ReLU()),
            ("readout", MonotoneLinear(second, outputs)),
        ],
        weights={"thresholds": steps},
        frozen=["thresholds"],
    )


def _steps(X: Array, signs: Array) -> tuple[Weights, list[int]]:
    """Weights for a step between each two quantiles of a column's distinct values."""
    coefs = []
    intercepts = []
    step_signs = []
    for j in np.flatnonzero(signs):
        levels = np.linspace(0, 1, _N_STEPS + 1)
        edges = np.unique(np.quantile(np.unique(X[:, j]), levels, method="nearest"))
        if len(edges) == 1:
            edges = edges[0] + np.array([-1, 1])
        slopes = 2 / np.diff(edges)
        coefs.append(np.outer(np.arange(len(signs)) == j, slopes))
        intercepts.append(-slopes * (edges[:-1] + edges[1:]) / 2)
        step_signs += [int(signs[j])] * len(slopes)
    weights = {"coef": np.hstack(coefs), "intercept": np.concatenate(intercepts)}
    return weights, step_signs
