"""Every estimator with its defaults, and generated data to suit it."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

import skmodular


def default(name: str, **params: Any) -> Any:
    model = getattr(skmodular, name)(**params)
    has_seed = "random_state" in model.get_params()
    return model.set_params(random_state=0) if has_seed else model


def generated(model: Any, n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten blobs, and a noisy function of five columns or five classes cut from it.

    Nothing but the table itself takes much memory, so that a fit's own peak shows.
    """
    rng = np.random.default_rng(0)
    centers = rng.normal(0, 1.5, (10, n_columns))
    X = rng.normal(size=(n_rows, n_columns))
    for i, center in enumerate(centers):
        X[i :: len(centers)] += center
    y = signal(X) + rng.normal(0, 0.3, n_rows)
    if is_regressor(model):
        return X, y
    return X, np.digitize(y, np.quantile(y, [0.2, 0.4, 0.6, 0.8]))


def signal(X: Any) -> Any:
    a, b, c, d, e = (X[:, j] for j in range(5))
    return 2 * np.sin(a * b / 3) + 0.3 * c**2 + np.tanh(d) + 0.5 * e
