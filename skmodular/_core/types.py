"""Names for the types that recur in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rng = np.random.Generator
Seed = int | np.random.RandomState | None

# Anything scikit-learn reads as an array: ndarray, DataFrame, Series or list.
Table = Any
