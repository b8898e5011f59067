"""Quantiles of a committee's errors, from those out of fold."""

import numpy as np
from scipy.special import ndtri

from .._utils import Array

# The normal scores of the levels at which the errors' quantiles are kept.
_SCORES = np.linspace(-6, 6, 241)
# The same errors chose when to stop, the members' weights and the noise scale. That
# flatters them as this many parameters would (Akaike's final prediction error).
_N_CHOICES = 5


def error_quantiles(errors: Array, weight: Array) -> Array:
    """A table of shape (n_outputs, n_levels).

    The k-th of n errors stands at the level k / (n + 1), which is conformal
    prediction's allowance for few rows. Beyond them, the tails go on as a normal
    distribution's.
    """
    table = []
    for own in errors.T:
        order = np.argsort(own)
        ranks = np.cumsum(weight[order]) - weight[order] / 2 + 0.5
        scores = ndtri(ranks / (weight.sum() + 1))
        beyond = _SCORES - np.clip(_SCORES, scores[0], scores[-1])
        spread = np.sqrt(np.average(own**2, weights=weight))
        table.append(np.interp(_SCORES, scores, own[order]) + spread * beyond)
    return np.array(table) * (1 + _N_CHOICES / weight.sum())


def look_up(table: Array, levels: Array) -> Array:
    """Shape (n_outputs, n_levels)."""
    return np.array([np.interp(ndtri(levels), _SCORES, own) for own in table])
