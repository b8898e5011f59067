"""The classic problems on which these networks are compared."""

from typing import Any

import numpy as np
from scipy.signal import lfilter
from sklearn.utils import check_scalar

from ._utils import Array, Seed, make_rng

__all__ = [
    "make_circle_in_square",
    "make_encoder",
    "make_mackey_glass",
    "make_parity",
    "make_rents",
    "make_two_spirals",
]


def make_two_spirals(n_per_class: int = 97) -> tuple[Array, Array]:
    """Two spirals that wind three times round each other.

    The default gives the 194 points of Fahlman and Lebiere's benchmark.

    Parameters
    ----------
    n_per_class : int, default=97
        The points on each spiral, at equal steps of angle.

    Returns
    -------
    X : ndarray of shape (2 * n_per_class, 2)
    y : ndarray of shape (2 * n_per_class,)

    Examples
    --------
    >>> from skmodular.datasets import make_two_spirals
    >>> X, y = make_two_spirals()
    >>> X.shape, X[0]
    ((194, 2), array([0. , 6.5]))
    """
    check_scalar(n_per_class, "n_per_class", (int, np.integer), min_val=1)
    steps = np.linspace(0, 96, n_per_class)
    angles, radii = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    spiral = radii[:, None] * np.column_stack([np.sin(angles), np.cos(angles)])
    return np.vstack([spiral, -spiral]), np.repeat([0, 1], n_per_class)


def make_parity(n_bits: int) -> tuple[Array, Array]:
    """Every pattern of bits, labelled 1 where it has an odd number of ones.

    Parameters
    ----------
    n_bits : int
        From 1 to 20.

    Returns
    -------
    X : ndarray of shape (2 ** n_bits, n_bits)
    y : ndarray of shape (2 ** n_bits,)

    Examples
    --------
    >>> from skmodular.datasets import make_parity
    >>> make_parity(2)[1]
    array([0, 1, 1, 0])
    """
    check_scalar(n_bits, "n_bits", (int, np.integer), min_val=1, max_val=20)
    X = np.arange(2**n_bits)[:, None] >> np.arange(n_bits)[::-1] & 1
    return X, X.sum(axis=1) % 2


def make_encoder(n_patterns: int = 8) -> tuple[Array, Array]:
    """The encoder problem: rows with a single one, each of which is its own target.

    It is a test only for a network whose hidden layer is narrower than its input.

    Parameters
    ----------
    n_patterns : int, default=8

    Returns
    -------
    X, Y : ndarray of shape (n_patterns, n_patterns)

    Examples
    --------
    >>> from skmodular.datasets import make_encoder
    >>> make_encoder(2)[1]
    array([[1., 0.],
           [0., 1.]])
    """
    check_scalar(n_patterns, "n_patterns", (int, np.integer), min_val=2)
    return np.eye(n_patterns), np.eye(n_patterns)


def make_circle_in_square(
    n_samples: int = 1000, random_state: Seed = None
) -> tuple[Array, Array]:
    """Points of the unit square, labelled 1 inside a central circle of half its area.

    Parameters
    ----------
    n_samples : int, default=1000
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from skmodular.datasets import make_circle_in_square
    >>> print(make_circle_in_square(10_000, random_state=0)[1].mean().round(1))
    0.5
    """
    check_scalar(n_samples, "n_samples", (int, np.integer), min_val=1)
    X = make_rng(random_state).random((n_samples, 2))
    return X, (np.pi * ((X - 0.5) ** 2).sum(axis=1) < 0.5).astype(int)


def make_mackey_glass(n_samples: int = 3500, horizon: int = 50) -> tuple[Array, Array]:
    """The chaotic series ``x' = 0.2 x(t - 17) / (1 + x(t - 17) ** 10) - 0.1 x``.

    Parameters
    ----------
    n_samples : int, default=3500
        The number of consecutive whole times.
    horizon : int, default=50
        How far ahead the target lies.

    Returns
    -------
    X : ndarray of shape (n_samples, 4)
        The series at the lags 0, 6, 12 and 18.
    y : ndarray of shape (n_samples,)

    Examples
    --------
    >>> from skmodular.datasets import make_mackey_glass
    >>> X, y = make_mackey_glass(100, horizon=6)
    >>> print((y[:-6] == X[6:, 0]).all())
    True
    """
    check_scalar(n_samples, "n_samples", (int, np.integer), min_val=1)
    check_scalar(horizon, "horizon", (int, np.integer), min_val=1)
    steps_per_unit, transient = 10, 500
    delay, step = 17 * steps_per_unit, 1 / steps_per_unit
    # Over one delay the feedback is known, and the trapezoid rule is a linear filter.
    decay, gain = (1 - 0.05 * step) / (1 + 0.05 * step), 0.5 * step / (1 + 0.05 * step)
    pieces = [np.full(delay + 1, 1.2)]
    for _ in range(2 + (transient + n_samples + horizon) // 17):
        feedback = 0.2 * pieces[-1] / (1 + pieces[-1] ** 10)
        drive = np.r_[pieces[-1][-1], gain * (feedback[:-1] + feedback[1:])]
        pieces.append(lfilter([1], [1, -decay], drive))
    series = np.concatenate([piece[:-1] for piece in pieces])[::steps_per_unit]
    times = transient + np.arange(n_samples)
    return series[times[:, None] - np.arange(0, 24, 6)], series[times + horizon]


def make_rents(n_samples: int = 1000, random_state: Seed = None) -> tuple[Any, Array]:
    """Generate flats and their rents, in a pandas frame as messy as a real one.

    It has text, an ordered category, dates, missing values and a few mistyped areas.

    Parameters
    ----------
    n_samples : int, default=1000
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X : DataFrame of shape (n_samples, 6)
    y : ndarray of shape (n_samples,)
        The monthly rent. Its noise grows with its level.

    Examples
    --------
    >>> from skmodular.datasets import make_rents
    >>> make_rents(5)[0].columns.tolist()
    ['district', 'area', 'built', 'condition', 'listed', 'agent']
    """
    import pandas as pd

    rng = make_rng(random_state)
    prices = {"harbour": 19.0, "old town": 16.0, "riverside": 13.0, "suburbs": 10.0}
    district, area = (
        rng.choice(list(prices), n_samples),
        rng.lognormal(4.1, 0.4, n_samples),
    )
    built, condition = (
        rng.integers(1900, 2024, n_samples),
        rng.integers(3, size=n_samples),
    )
    days, agent = rng.integers(1500, size=n_samples), rng.integers(200, size=n_samples)
    # Old and new buildings are dearer than those between.
    factor = 0.25 * ((built - 1965) / 60) ** 2 + 0.1 * condition + days / 10_000
    rent = np.vectorize(prices.get)(district) * area * np.exp(factor)
    X = pd.DataFrame(
        {
            "district": district,
            "area": np.where(rng.random(n_samples) < 0.003, 99999, area.round()),
            "built": np.where(rng.random(n_samples) < 0.1, np.nan, built),
            "condition": pd.Categorical.from_codes(
                condition, ["poor", "fair", "good"], True
            ),
            "listed": pd.Timestamp("2021") + pd.to_timedelta(days, "D"),
            "agent": np.char.add("agent ", agent.astype(str)),
        }
    )
    return X, (rent * rng.gamma(150, 1 / 150, n_samples)).round()
