"""What a mixture keeps of a fit by EM, beside its network."""

from dataclasses import dataclass

from .._data import Record
from .._utils import Array


@dataclass(frozen=True, eq=False)
class Covariances(Record):
    """The covariance of each expert's and each branch's encoded parameters."""

    experts: Array
    gates: Array
    is_sandwich: bool


@dataclass(frozen=True, eq=False)
class Inference(Record):
    """The criteria of each size that EM tried, and what it found of the chosen one.

    Models that were stored in format 1 have none of these.
    """

    selection: dict[str, Array] | None = None
    shares: Array | None = None
    covariances: Covariances | None = None
