"""What a mixture keeps of a fit by EM, beside its network."""

from dataclasses import dataclass

from .._data import Record
from .._utils import Array


@dataclass(frozen=True, eq=False)
class Covariances(Record):
    """The covariance `matrix` of the encoded parameters, and its `robust` form.

    `is_shared` has an entry for each of the experts' columns, and `is_unbounded` one
    for each term. The degrees of freedom are those of a t test, or infinite.
    """

    matrix: Array
    robust: Array | None
    is_sandwich: bool
    is_shared: Array
    is_unbounded: Array
    degrees_of_freedom: float


@dataclass(frozen=True, eq=False)
class Inference(Record):
    """The criteria of each size that EM tried, and what it found of the chosen one.

    Models that were stored in format 1 have none of these.
    """

    selection: dict[str, Array] | None = None
    shares: Array | None = None
    covariances: Covariances | None = None
