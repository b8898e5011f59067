"""The size of a regressor's errors, as it varies from row to row."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .._engine import Module, Weights
from .._numerics import normal_equations
from .._utils import Array

_N_KNOTS, _ROWS_PER_KNOT, _N_STEPS = 8, 40, 12
# Before any data, the logarithm of the scale is expected to vary by a half: this is the
# precision of that belief, for all columns together and for each knot.
_PRECISION = 4.0


class NoiseScale(Module):
    """A positive factor for each row's noise, from its inputs and its prediction.

    The logarithm is linear in the inputs and their absolute values, plus a piecewise
    linear curve of the prediction. It stays within the range that it had in fitting.
    Estimators fit this module to their errors; gradient training leaves it alone.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import NoiseScale
    >>> x = np.linspace(0, 1, 400)[:, None]
    >>> errors = np.random.default_rng(0).normal(0, 0.1 + x)
    >>> weights = NoiseScale.weights_for(x, x, errors, np.ones(400))
    >>> print(np.diff(NoiseScale().forward(weights, x, x)[[0, -1], 0]) > 0.5)
    [ True]
    """

    n_inputs = 2
    _is_trainable = False

    def forward(self, weights: Weights, x: Array, predicted: Array) -> Array:
        logs = np.hstack([x, np.abs(x)]) @ weights["coef"]
        for m, own in enumerate(predicted.T):
            logs[:, m] += np.interp(own, weights["knots"][m], weights["values"][m])
        return np.exp(np.clip(logs, *weights["bounds"]))

    @staticmethod
    def weights_for(
        x: Array, predicted: Array, errors: Array, weight: Array
    ) -> Weights:
        """Return the weights under which the factor is the mean absolute error."""
        n_knots = int(np.clip(weight.sum() // _ROWS_PER_KNOT, 2, _N_KNOTS))
        # Closer together at the ends, where the noise of a skewed target changes most.
        levels = np.clip((1 - np.cos(np.linspace(0, np.pi, n_knots))) / 2, 0.005, 0.995)
        knots = np.quantile(predicted, levels, axis=0).T + 1e-9 * np.arange(n_knots)
        columns = np.hstack([x, np.abs(x)])
        penalty = (
            _PRECISION
            * np.r_[
                np.full(columns.shape[1], 2.0 * columns.shape[1]),
                np.full(n_knots, 0.5),
                0,
            ]
        )
        fits = []
        for own, sizes, places in zip(
            predicted.T, np.abs(errors).T, knots, strict=True
        ):
            hats = [np.interp(own, places, unit) for unit in np.eye(n_knots)]
            design = np.column_stack([columns, *hats, np.ones(len(x))])
            fits.append(_fit_log_scale(design, sizes + 1e-9, weight, penalty))
        coef, logs = (np.array(part) for part in zip(*fits, strict=True))
        return {
            "coef": coef[:, : columns.shape[1]].T.copy(),
            "knots": knots,
            "values": coef[:, columns.shape[1] : -1] + coef[:, -1:],
            "bounds": np.quantile(logs, [0.01, 1], axis=1),
        }


def _fit_log_scale(
    design: Array, sizes: Array, weight: Array, penalty: Array
) -> tuple[Array, Array]:
    """Fisher scoring for Laplace's distribution, whose information is constant."""
    gram = normal_equations(design, sizes[:, None], weight)[0]
    factors = cho_factor(gram + np.diag(penalty + 1e-9))
    coef = np.log(np.average(sizes, weights=weight)) * (penalty == 0)
    for _ in range(_N_STEPS):
        # Bounded, so that one outlier does not throw a step.
        scores = np.minimum(sizes / np.exp(design @ coef) - 1, 5)
        coef += 0.7 * cho_solve(factors, (weight * scores) @ design - penalty * coef)
    return coef, design @ coef
