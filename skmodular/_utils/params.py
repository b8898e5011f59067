"""Checks of parameters: the one place that uses scikit-learn's private names."""

from dataclasses import fields
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils._set_output import _get_output_config

from .types import Array

COUNT = Interval(Integral, 1, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
EFFORT = Interval(Real, 0, 100, closed="right")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
NUMBER = Interval(Real, None, None, closed="neither")
UNIT_INTERVAL = Interval(Real, 0, 1, closed="both")
RATE = Interval(Real, 0, 1, closed="right")
FRACTION = Interval(Real, 0, 1, closed="neither")
SHARE = Interval(Real, 0, 1, closed="left")
N_JOBS = [Interval(Integral, None, -1, closed="right"), COUNT, None]
# Limits of sizes, far above real use. Memory grows with the square of some of them.
UNITS = Interval(Integral, 1, 10_000, closed="both")
REPEATS = Interval(Integral, 1, 1000, closed="both")
ESTIMATOR = HasMethods(["fit"])
SPLITTER = HasMethods(["split", "get_n_splits"])

MONOTONIC_CST = {"monotonic_cst": ["array-like", dict, None]}
CLASS_WEIGHT = {"class_weight": [dict, StrOptions({"balanced"}), None]}

Constraints = dict[str, list[Any]]
Settings = TypeVar("Settings")


def between(lowest: int, highest: int) -> Interval:
    return Interval(Integral, lowest, highest, closed="both")


def one_of(*options: str) -> StrOptions:
    return StrOptions(set(options))


def check_params(owner: BaseEstimator) -> None:
    """Hold the parameters of `owner` to its `_parameter_constraints`."""
    owner._validate_params()


def counts_in(value: Any, name: str) -> tuple[int, ...]:
    """A parameter that is one positive integer or several, as a tuple."""
    counts: Any = [value] if np.isscalar(value) else value
    if not all(isinstance(count, Integral) and int(count) > 0 for count in counts):
        raise ValueError(f"{name} must hold positive integers. Got {value!r}.")
    return tuple(map(int, counts))


def require_at_most(size: int, limit: int, what: str) -> None:
    """Refuse a size far beyond real use, before it takes minutes or gigabytes."""
    if size > limit:
        raise ValueError(
            f"{what} is {size:,}, and the limit is {limit:,}. Choose a smaller size."
        )


def take_rows(table: Any, positions: Any) -> Any:
    """Some rows of any table, in a table of the same kind."""
    return _safe_indexing(table, positions)


def output_container(estimator: BaseEstimator) -> str:
    """What `set_output`, or the global setting, asks `transform` to return."""
    return _get_output_config("transform", estimator)["dense"]


def settings_of(estimator: object, kind: type[Settings], **others: object) -> Settings:
    """A solver's dataclass of settings, filled from the estimator's parameters."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    values = {
        name: _plain(getattr(estimator, name)) for name in names if name not in others
    }
    return kind(**values, **others)


def _plain(value: object) -> object:
    """A NumPy scalar as a Python number, which keeps single precision single."""
    return value.item() if isinstance(value, np.generic) else value


def check_quantiles(quantiles: ArrayLike) -> Array:
    """One level, or a list of them, as an array."""
    levels = np.asarray(quantiles, dtype=float)
    if levels.ndim > 1 or not ((levels > 0) & (levels < 1)).all():
        raise ValueError(f"quantiles must lie strictly between 0 and 1: {quantiles!s}.")
    return levels
