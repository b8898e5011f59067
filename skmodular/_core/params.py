"""Parameter constraints: the one place that uses scikit-learn's private names."""

from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

COUNT = Interval(Integral, 1, None, closed="left")
COUNT_OR_ZERO = Interval(Integral, 0, None, closed="left")
POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
NUMBER = Interval(Real, None, None, closed="neither")
UNIT_INTERVAL = Interval(Real, 0, 1, closed="both")
RATE = Interval(Real, 0, 1, closed="right")
FRACTION = Interval(Real, 0, 1, closed="neither")
SHARE = Interval(Real, 0, 1, closed="left")
ESTIMATOR = HasMethods(["fit"])

Constraints = dict[str, list[Any]]


def between(lowest: int, highest: int) -> Interval:
    return Interval(Integral, lowest, highest, closed="both")


def one_of(*options: str) -> StrOptions:
    return StrOptions(set(options))


def check_params(owner: Any) -> None:
    """Hold the parameters of `owner` to its `_parameter_constraints`."""
    owner._validate_params()
