"""Names for the types that recur in signatures."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Method = TypeVar("Method", bound=Callable[..., Any])
Rng = np.random.Generator
Seed = int | np.random.RandomState | None

# Anything scikit-learn reads as an array: ndarray, DataFrame, Series or list.
Table = Any
