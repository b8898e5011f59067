"""What `partial_fit` remembers between batches."""

from dataclasses import dataclass, field
from typing import Any

from .._data import Record
from .._engine import Weights
from .._utils import Array


@dataclass(frozen=True, eq=False)
class KeptRows(Record):
    """The first rows of a stream, which are kept until its warm-up ends."""

    X: Array
    y: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class TargetBounds(Record):
    """Each target's centre, and how far from it a target still counts in full."""

    center: Array
    reach: Array


@dataclass(frozen=True, eq=False)
class RunningAverage(Record):
    """The weights that go on learning, and how they compare with their average.

    `age` is the number of rows that the average remembers. Over the `n_seen` rows, the
    learning weights had the `usual_error`, and lately one that was lower than the
    average's by `lead`.
    """

    learning_weights: dict[str, Weights]
    age: float
    n_seen: int = 0
    lead: float = 0.0
    usual_error: float = 0.0


@dataclass(frozen=True, eq=False)
class Stream(Record):
    """The state of a stream, whose model last started from `n_started` rows."""

    n_started: int
    kept: KeptRows | None = None
    target_bounds: TargetBounds | None = None
    average: RunningAverage | None = None
    late_classes: list[Any] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class SolverMemory(Record):
    """The number of rows that a network has learned, and its optimiser's state."""

    n_rows: int
    moments: Array
    n_steps: float
