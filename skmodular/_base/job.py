"""What a solver is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypeVar

import numpy as np

from .._data import AllRows, Encoder, Given, Rows, Scaling, Source, Split
from .._engine import (
    BATCH_SIZE,
    INPUT,
    TARGET,
    Descent,
    Graph,
    Step,
    Training,
    epochs_for,
    plain_step,
)
from .._utils import Rng, State
from ..modules import Encode, Rescale, Standardize
from .outliers import Outliers
from .progress import UNWATCHED, Progress

ENCODED_INPUT = "scaled X"
SCALED_TARGET = "scaled y"
PREDICTION = "prediction"

AnyJob = TypeVar("AnyJob", bound="Job")


@dataclass(frozen=True)
class Result:
    """What a solver found.

    Attributes
    ----------
    graph : Graph
    history : dict
        The values that the estimator is to publish, by their names.
    validated : list of Graph
        For each split, a graph that never saw its validation rows, if the solver made
        such graphs on its way.
    out_of_fold : Rows or None
        The validation rows of all splits, with their out-of-fold predictions as `X`.
    scores : str or None
        The node that those predictions come from, if it is not the output.
    """

    graph: Graph
    history: State = field(default_factory=dict)
    validated: list[Graph] = field(default_factory=list)
    out_of_fold: Rows | None = None
    scores: str | None = None


@dataclass(frozen=True, kw_only=True)
class Job:
    """The rows of one fit, ready for a solver. The subclass says in which form.

    Attributes
    ----------
    rows : Rows
        In `fit` they are shuffled, and their weights count observations.
    source : Source
        The user's own rows behind them.
    full : AllRows or None
        If `rows` are only a sample, all rows, with weights of mean one.
    refits : bool
        Whether a model of all rows is wanted, and not only one for each split.
    effort : float
        A factor for the default length of training.
    y_scaling : Scaling or None
        The mean and scale of the targets as given. None for classes.
    outliers : Outliers or None
        Rows that were set aside for their targets.
    is_batch : bool
        Whether the rows are a batch of a stream.
    """

    rows: Rows
    source: Source
    encoder: Encoder
    rng: Rng
    full: AllRows | None = None
    splits: Sequence[Split] = ()
    refits: bool = True
    effort: float = 1.0
    y_scaling: Scaling | None = None
    outliers: Outliers | None = None
    is_batch: bool = False
    progress: Progress = UNWATCHED

    @property
    def table(self) -> AllRows:
        """Every row, for the statistics of blocks."""
        return self.full or self.rows

    @property
    def applied_y_scaling(self) -> Scaling | None:
        """The scaling that has been applied to the targets, if any."""
        return None

    def on_raw_columns(self, graph: Graph) -> Graph:
        """A solver's graph, made to predict from and in the user's scale."""
        graph = self.with_scaling(graph)
        return self.outliers.with_their_share(graph) if self.outliers else graph

    def with_scaling(self, graph: Graph) -> Graph:
        """As `on_raw_columns`, without the share of the outliers."""
        raise NotImplementedError

    def as_kind(self, kind: type[AnyJob]) -> AnyJob:
        """The same fields under another type, for rows that are about to be changed."""
        names = {f.name for f in fields(self)} & {f.name for f in fields(kind)}
        return kind(**{name: getattr(self, name) for name in names})

    def on(self, split: Split) -> Self:
        """The job of fitting one split's training rows, with nothing held out."""
        return replace(
            self,
            rows=split.training,
            source=split.source or self.source.within(split.training.groups),
            encoder=split.encoder,
            full=None,
            splits=(),
            refits=True,
            progress=self.progress.describing(None),
        )

    def stage(
        self, name: str, n_steps: int, current: Callable[[], Graph]
    ) -> AbstractContextManager[Iterator[int]]:
        """A stage of progress, in which `current` gives the graph as it stands."""
        return self.progress.stage(name, n_steps, current)

    def training(self, *graphs: Graph, dtype: type = np.float32) -> Training:
        return Training(list(graphs), self.rng, self.stage, dtype)

    def descent(self, n_steps: float, max_iter: int | None, **others: Any) -> Descent:
        """Adam for `max_iter` epochs, or for about `n_steps` on 1,000 rows."""
        # Splits share the fixed cost of a step, so they can afford smaller batches.
        batch_size = BATCH_SIZE // 2 if len(self.splits) > 1 else BATCH_SIZE
        n_epochs = max_iter or epochs_for(self.effort * n_steps, self.rows, batch_size)
        return Descent(n_epochs, batch_size=batch_size, **others)


@dataclass(frozen=True, kw_only=True)
class RawJob(Job):
    """Rows as they were read. The solver's graph encodes them for itself."""

    given: Given

    def with_scaling(self, graph: Graph) -> Graph:
        return graph


@dataclass(frozen=True, kw_only=True)
class EncodedJob(Job):
    """Rows with encoded inputs, and with their targets as given."""

    def with_scaling(self, graph: Graph) -> Graph:
        encode = plain_step(ENCODED_INPUT, Encode(self.encoder), INPUT)
        return _starting_with(encode, graph)


@dataclass(frozen=True, kw_only=True)
class ScaledJob(EncodedJob):
    """Rows with encoded inputs and, unless they are classes, standardised targets."""

    @property
    def applied_y_scaling(self) -> Scaling | None:
        return self.y_scaling

    def with_scaling(self, graph: Graph) -> Graph:
        if not self.y_scaling:
            return super().with_scaling(graph)
        if any(TARGET in step.inputs for step in graph.steps):
            standardize = plain_step(SCALED_TARGET, Standardize(), TARGET)
            graph = _starting_with(standardize, graph)
            graph = graph.extended(**{SCALED_TARGET: self.y_scaling._asdict()})
        graph = super().with_scaling(graph)
        return graph.with_output(PREDICTION, Rescale(), self.y_scaling._asdict())


def _starting_with(first: Step, graph: Graph) -> Graph:
    """The graph with `first` in front. All that read its input now read its output."""

    def renamed(node: str) -> str:
        return first.name if node in first.inputs else node

    steps = [s._replace(inputs=tuple(map(renamed, s.inputs))) for s in graph.steps]
    roles = {role: renamed(node) for role, node in graph.roles.items()}
    return replace(graph, steps=[first, *steps], roles=roles)
