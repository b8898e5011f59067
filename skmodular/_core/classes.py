"""Class weights."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .params import Constraints, one_of
from .types import Array

CLASS_WEIGHT: Constraints = {"class_weight": [dict, one_of("balanced"), None]}


def class_factors(class_weight: Any, classes: Array, mass: Array) -> Array:
    """Each class's factor, where `mass` is the total weight of its rows."""
    factors = compute_class_weight(
        class_weight,
        classes=classes,
        y=classes,
        sample_weight=np.where(mass > 0, mass, mass.max()),
    )
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ mass > 0):
        raise ValueError(
            "class_weight must be finite and not negative, and leave some row a "
            f"weight. Got {class_weight}."
        )
    return factors
