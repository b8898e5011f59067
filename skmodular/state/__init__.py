"""The records that fitted estimators keep beside their networks and prototypes.

They are public so that a stored model can name them. Their fields are not an interface.
"""

from .._base import (
    Floor,
    Intervals,
    KeptRows,
    RunningAverage,
    SolverMemory,
    Stream,
    TargetBounds,
)
from .._data import Domain, Imputer
from .._utils import register_public
from ..art import CategoryHistory, Pooling, Voter
from ..experts import Covariances, Inference
from ..kohonen import Grid

__all__ = [
    "CategoryHistory",
    "Covariances",
    "Domain",
    "Floor",
    "Grid",
    "Imputer",
    "Inference",
    "Intervals",
    "KeptRows",
    "Pooling",
    "RunningAverage",
    "SolverMemory",
    "Stream",
    "TargetBounds",
    "Voter",
]
register_public(globals())
