"""The classic problems on which these networks are compared."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from scipy.signal import lfilter
from sklearn.utils import check_scalar

from ._utils import Array, Seed, make_rng

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "make_circle_in_square",
    "make_demand",
    "make_encoder",
    "make_mackey_glass",
    "make_parity",
    "make_rents",
    "make_two_spirals",
]

_MAX_BITS = 20

# The Mackey-Glass series, in units of time.
_DELAY = 17
_TRANSIENT = 500  # dropped, so that the series has settled on its attractor
_LAGS = (0, 6, 12, 18)
_STEPS_PER_TIME = 10
_INITIAL_VALUE = 1.2

# The rents.
_PRICES = {"harbour": 19.0, "old town": 16.0, "riverside": 13.0, "suburbs": 10.0}
_CONDITIONS = ["poor", "fair", "good"]
_N_DAYS = 1500
_N_AGENTS = 200
_MISTYPED_AREA = 99999
_MISTYPED_SHARE = 0.003
_MISSING_SHARE = 0.1
_NOISE_SHAPE = 150  # of a gamma distribution with mean 1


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
    angles = steps * np.pi / 16
    radii = 6.5 * (104 - steps) / 104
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
    check_scalar(n_bits, "n_bits", (int, np.integer), min_val=1, max_val=_MAX_BITS)
    patterns = np.arange(2**n_bits)[:, None]
    shifts = np.arange(n_bits)[::-1]
    X = (patterns >> shifts) & 1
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
    squared_radii = ((X - 0.5) ** 2).sum(axis=1)
    is_inside = np.pi * squared_radii < 0.5
    return X, is_inside.astype(int)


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
    series = _mackey_glass_series(_TRANSIENT + n_samples + horizon)
    times = _TRANSIENT + np.arange(n_samples)
    return series[times[:, None] - _LAGS], series[times + horizon]


def _mackey_glass_series(duration: int) -> Array:
    """The series at whole times, for at least this long."""
    # Over one delay the feedback is known, and the trapezoid rule is a linear filter.
    step = 1 / _STEPS_PER_TIME
    half_loss = 0.5 * 0.1 * step
    decay = (1 - half_loss) / (1 + half_loss)
    gain = 0.5 * step / (1 + half_loss)
    pieces = [np.full(_DELAY * _STEPS_PER_TIME + 1, _INITIAL_VALUE)]
    for _ in range(2 + duration // _DELAY):
        delayed = pieces[-1]
        feedback = 0.2 * delayed / (1 + delayed**10)
        drive = np.r_[delayed[-1], gain * (feedback[:-1] + feedback[1:])]
        pieces.append(lfilter([1], [1, -decay], drive))
    return np.concatenate([piece[:-1] for piece in pieces])[::_STEPS_PER_TIME]


def make_rents(
    n_samples: int = 1000, random_state: Seed = None
) -> tuple["DataFrame", Array]:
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

    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    rng = make_rng(random_state)
    district = rng.choice(list(_PRICES), n_samples)
    area = rng.lognormal(mean=4.1, sigma=0.4, size=n_samples)
    built = rng.integers(1900, 2024, size=n_samples)
    condition = rng.integers(len(_CONDITIONS), size=n_samples)
    days = rng.integers(_N_DAYS, size=n_samples)
    agent = rng.integers(_N_AGENTS, size=n_samples)
    is_mistyped = rng.random(n_samples) < _MISTYPED_SHARE
    is_missing = rng.random(n_samples) < _MISSING_SHARE
    noise = rng.gamma(shape=_NOISE_SHAPE, scale=1 / _NOISE_SHAPE, size=n_samples)

    # Old and new buildings are dearer than those between.
    age_premium = 0.25 * ((built - 1965) / 60) ** 2
    inflation = days / 10_000
    log_factor = age_premium + 0.1 * condition + inflation
    rent = np.vectorize(_PRICES.get)(district) * area * np.exp(log_factor)

    columns = {
        "district": district,
        "area": np.where(is_mistyped, _MISTYPED_AREA, area.round()),
        "built": np.where(is_missing, np.nan, built),
        "condition": pd.Categorical.from_codes(condition, _CONDITIONS, ordered=True),
        "listed": pd.Timestamp("2021") + pd.to_timedelta(days, unit="D"),
        "agent": np.char.add("agent ", agent.astype(str)),
    }
    return pd.DataFrame(columns), (rent * noise).round()


def make_demand(
    n_days: int = 1126, random_state: Seed = None
) -> tuple["DataFrame", Array]:
    """Generate hourly demand, with its times as text, as ``read_csv`` gives them.

    Demand has a trend, daily, weekly and yearly cycles, and rises in cold and in heat.

    Parameters
    ----------
    n_days : int, default=1126
        The default is three years and a month.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    X : DataFrame of shape (24 * n_days, 2)
    y : ndarray of shape (24 * n_days,)
        The demand. Its noise has a standard deviation of 5.

    Examples
    --------
    >>> from skmodular.datasets import make_demand
    >>> make_demand(2)[0]["time"][25]
    '2021-01-02 01:00:00'
    """
    import pandas as pd

    check_scalar(n_days, "n_days", Integral, min_val=1)
    rng = make_rng(random_state)
    times = pd.date_range("2021", periods=24 * n_days, freq="h")
    hour = times.hour.to_numpy()
    is_weekend = times.day_name().isin(["Saturday", "Sunday"])
    years = np.arange(len(times)) / (24 * 365.25)
    # A spell of weather lasts about two days.
    spells = lfilter([0.6], [1, -0.98], rng.normal(size=len(times)))
    temperature = 10 - 9 * np.cos(2 * np.pi * years) + spells

    morning = 25 * np.exp(-((hour - 8) ** 2) / 2)
    evening = 30 * np.exp(-((hour - 18) ** 2) / 4)
    rush_hours = (morning + evening) * np.where(is_weekend, 0.4, 1)
    season = 12 * np.sin(2 * np.pi * years)
    heating_and_cooling = 1.5 * np.abs(temperature - 15)
    level = 200 + 13 * years - 15 * is_weekend
    demand = level + rush_hours + season + heating_and_cooling
    X = pd.DataFrame({"time": times.astype(str), "temperature": temperature})
    return X, demand + rng.normal(0, 5, len(times))
