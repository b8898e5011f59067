"""Random generators, and seeds for the user's estimators."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .types import Rng, Seed


def make_rng(random_state: Seed) -> Rng:
    """A generator for scikit-learn's kind of `random_state`."""
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def seeded_clone(estimator: Any, rng: Rng) -> Any:
    """A clone of the user's estimator, with every seed that it leaves open drawn."""
    names = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(
        **{n: int(rng.integers(2**31 - 1)) for n in names}
    )
