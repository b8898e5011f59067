"""Names for the types that recur in signatures."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Method = TypeVar("Method", bound=Callable[..., Any])
Rng = np.random.Generator
# A sign for each column, in a list or by name.
Signs = Sequence[int] | Mapping[str, int] | Array
Seed = int | np.random.RandomState | None

# Anything scikit-learn reads as an array: ndarray, DataFrame, Series or list.
Table = Any
