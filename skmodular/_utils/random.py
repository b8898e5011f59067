"""Random generators, and seeds for the user's estimators."""

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_random_state

from .types import Rng, Seed

_MAX_SEED = 2**31 - 1


def make_rng(random_state: Seed) -> Rng:
    """A generator for scikit-learn's kind of `random_state`."""
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(_MAX_SEED))


def seeded_clone(estimator: BaseEstimator, rng: Rng) -> BaseEstimator:
    """A clone of the user's estimator, with a seed for each unset `random_state`."""
    seeds = {
        name: int(rng.integers(_MAX_SEED))
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    }
    return clone(estimator).set_params(**seeds)
