"""The records that fitted estimators keep beside their networks and prototypes.

They are public so that a stored model can name them. Their fields are not an interface.
"""

from .._base import KeptRows, RunningAverage, SolverMemory, Stream, TargetBounds
from .._utils import register_public
from ..experts import Covariances, Inference
from ..kohonen import Grid

__all__ = [
    "Covariances",
    "Grid",
    "Inference",
    "KeptRows",
    "RunningAverage",
    "SolverMemory",
    "Stream",
    "TargetBounds",
]
register_public(globals())
