"""The size of a regressor's errors, as it varies from row to row."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .._engine import Module, Weights
from .._numerics import normal_equations
from .._utils import Array

_MAX_KNOTS = 8
_ROWS_PER_KNOT = 40
# The quantiles of the predictions at which the first and the last knot lie.
_KNOT_RANGE = (0.005, 0.995)
# The quantiles of the fitted scales that bound the scale of a new row.
_SCALE_RANGE = (0.01, 1)
# The precisions of Gaussian priors on the logarithm of the scale: for the effect of all
# columns together, and for the value at each knot.
_COLUMN_PRECISION = 8.0
_KNOT_PRECISION = 2.0
# Keeps knots apart, errors positive and the information matrix invertible.
_EPSILON = 1e-9

# Fisher scoring. Scores are bounded, so that one outlier does not throw a step.
_N_STEPS = 12
_STEP_SIZE = 0.7
_MAX_SCORE = 5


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
        logs = _features(x) @ weights["coef"]
        for k, prediction in enumerate(predicted.T):
            knots = weights["knots"][k]
            logs[:, k] += np.interp(prediction, knots, weights["values"][k])
        lower, upper = weights["bounds"]
        return np.exp(np.clip(logs, lower, upper))

    @staticmethod
    def weights_for(
        x: Array, predicted: Array, errors: Array, weight: Array
    ) -> Weights:
        """Return the weights under which the factor is the mean absolute error."""
        n_knots = int(np.clip(weight.sum() // _ROWS_PER_KNOT, 2, _MAX_KNOTS))
        knots = _knots(predicted, n_knots)
        features = _features(x)
        n_features = features.shape[1]
        penalty = _penalty(n_features, n_knots)
        coefs = []
        log_scales = []
        for k, prediction in enumerate(predicted.T):
            hats = [np.interp(prediction, knots[k], peak) for peak in np.eye(n_knots)]
            design = np.column_stack([features, *hats, np.ones(len(x))])
            sizes = np.abs(errors[:, k]) + _EPSILON
            coef = _fit_log_scale(design, sizes, weight, penalty)
            coefs.append(coef)
            log_scales.append(design @ coef)
        slopes, at_knots, intercepts = np.hsplit(np.array(coefs), [n_features, -1])
        return {
            "coef": slopes.T.copy(),
            "knots": knots,
            "values": at_knots + intercepts,
            "bounds": np.quantile(log_scales, _SCALE_RANGE, axis=1),
        }


def _features(x: Array) -> Array:
    return np.hstack([x, np.abs(x)])


def _knots(predicted: Array, n_knots: int) -> Array:
    """A row of increasing knots for each output."""
    # Closer together at the ends, where the noise of a skewed target changes most.
    levels = (1 - np.cos(np.linspace(0, np.pi, n_knots))) / 2
    quantiles = np.quantile(predicted, np.clip(levels, *_KNOT_RANGE), axis=0)
    return quantiles.T + _EPSILON * np.arange(n_knots)


def _penalty(n_features: int, n_knots: int) -> Array:
    """The ridge penalty on each feature, each knot and, last, the intercept."""
    on_features = np.full(n_features, _COLUMN_PRECISION * n_features)
    on_knots = np.full(n_knots, _KNOT_PRECISION)
    return np.r_[on_features, on_knots, 0]


def _fit_log_scale(design: Array, sizes: Array, weight: Array, penalty: Array) -> Array:
    """Fisher scoring for Laplace's distribution, whose information is constant."""
    gram, _ = normal_equations(design, sizes[:, None], weight)
    cholesky = cho_factor(gram + np.diag(penalty + _EPSILON))
    is_intercept = penalty == 0
    coef = np.log(np.average(sizes, weights=weight)) * is_intercept
    for _ in range(_N_STEPS):
        scores = np.minimum(sizes / np.exp(design @ coef) - 1, _MAX_SCORE)
        gradient = (weight * scores) @ design - penalty * coef
        coef += _STEP_SIZE * cho_solve(cholesky, gradient)
    return coef
