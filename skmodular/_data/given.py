"""All that the user gave to one fit, once it has been read and checked."""

from dataclasses import dataclass, field

import numpy as np

from .._utils import Array, Table
from .chunks import AllRows
from .rows import Rows
from .schema import Schema


@dataclass(frozen=True)
class Given:
    """The rows in the user's order and with the user's weights.

    Attributes
    ----------
    X, X_val : table or None
        The inputs as the user holds them, for other libraries' estimators.
    classes : ndarray or None
        The label of each column of one-hot targets.
    validation : Rows or None
        The user's own validation set.
    is_batch : bool
        Whether the rows are a batch of a stream.
    class_factors : ndarray
        What `class_weight` multiplies the weights of each class by.
    """

    schema: Schema
    rows: AllRows
    X: Table = None
    X_val: Table = None
    classes: Array | None = None
    validation: Rows | None = None
    is_batch: bool = False
    class_factors: Array = field(default_factory=lambda: np.ones(1))
