"""What a solver is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data import (
    AllRows,
    Copies,
    Encoder,
    Readable,
    Rows,
    Scaling,
    Schema,
    Split,
    after_batch,
    dense_rows,
    sample_size,
    weighted_sample,
)
from .._engine import (
    BATCH_SIZE,
    INPUT,
    READOUT,
    TARGET,
    Cost,
    Descent,
    Graph,
    PerArray,
    Training,
    epochs_for,
    plain_step,
)
from .._utils import Array, Rng, jobs_of
from ..modules import Encode, Rescale, Standardize
from .progress import UNWATCHED, Progress
from .restarts import restarts

ENCODED_INPUT, SCALED_TARGET, PREDICTION = "scaled X", "scaled y", "prediction"


@dataclass(frozen=True)
class Result:
    """What a solver found.

    `history` has the values that the estimator is to publish, by their names.
    `validated` has, for each split, a graph that never saw its validation rows, if the
    solver made such graphs on its way.
    """

    graph: Graph
    history: dict[str, Any] = field(default_factory=dict)
    validated: list[Graph] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """The rows of one fit, ready for a solver.

    In `fit`, `rows` are distinct and shuffled, with weights that count observations.
    If they are only a sample, `full` holds all rows, with weights of mean one.
    `total_weight` is the sum of the user's own weights. Inputs are encoded and targets
    scaled, unless `raw_inputs` and `raw_target` leave that to the solver's graph.
    `y_scaling` is None for classes. `is_batch` marks a batch of a stream. Unless the
    job `refits`, the graphs that the `splits` validate are all that is wanted.
    `is_survey` says that unequal weights are no counts. `effort` is a factor for the
    default length of training.
    """

    rows: Rows
    encoder: Encoder
    y_scaling: Scaling | None
    rng: Rng
    full: AllRows | None = None
    splits: Sequence[Split] = ()
    refits: bool = True
    effort: float = 1.0
    copies: Copies | None = None
    total_weight: float = 0.0
    raw_inputs: bool = False
    raw_target: bool = False
    is_batch: bool = False
    is_survey: bool = False
    progress: Progress = UNWATCHED
    # The fitted attributes that go with a graph, for callbacks that score it.
    describe: Callable[[Graph], dict[str, Any]] | None = None

    @property
    def table(self) -> AllRows:
        """Every row, for the statistics of blocks."""
        return self.full or self.rows

    def stage(
        self, name: str, n_steps: int, current: Callable[[], Graph]
    ) -> AbstractContextManager[Iterator[int]]:
        """A stage of progress, in which `current` gives the graph as it stands."""
        describe = self.describe
        snapshot = (lambda: describe(current())) if describe else None
        return self.progress.stage(name, n_steps, snapshot)

    def training(self, *graphs: Graph, dtype: type = np.float32) -> Training:
        return Training(list(graphs), self.rng, self.stage, dtype)

    def descent(self, n_steps: float, max_iter: int | None, **others: Any) -> Descent:
        """Adam for `max_iter` epochs, or for about `n_steps` on 1,000 rows."""
        # Splits share the fixed cost of a step, so they can afford more and smaller
        # ones.
        size = BATCH_SIZE // 2 if len(self.splits) > 1 else BATCH_SIZE
        return Descent(
            max_iter or epochs_for(self.effort * n_steps, self.rows, size),
            batch_size=size,
            **others,
        )

    def on(self, split: Split) -> "Job":
        """The job of fitting one split's training rows, with nothing held out."""
        return replace(
            self,
            rows=split.training,
            encoder=split.encoder,
            full=None,
            splits=(),
            refits=True,
            total_weight=self.total_weight
            * split.training.weight.sum()
            / self.rows.weight.sum(),
            describe=None,
        )


def sampled(job: Job, width: int = 0, n_rows: int | None = None) -> Job:
    """The job for a solver that needs its rows at once, with `width` cells each."""
    rows = job.rows
    size = sample_size(max(width, rows.X.shape[1] + rows.y.shape[1]), n_rows)
    full = job.table if len(rows) > size else job.full
    splits = [
        s._replace(training=weighted_sample(s.training, size, job.rng))
        for s in job.splits
    ]
    return replace(
        job, rows=weighted_sample(rows, size, job.rng), full=full, splits=splits
    )


def in_memory(job: Job, reader: str) -> Job:
    """The job for a `reader` that needs every row at once."""
    if job.full:
        raise ValueError(
            f"{reader} needs all rows at once, and this Dask array has too many to "
            "gather. Leave it at its default, or pass a sample of X."
        )
    return replace(job, rows=dense_rows(job.rows, reader))


def finish(job: Job, graph: Graph, penalty: PerArray) -> Graph:
    """Carry a graph that was solved on a sample over to all rows."""
    if not job.full:
        return graph
    return job.training(graph).finish(job.rows, job.full, Descent(0, penalty=penalty))


def finish_readout(job: Job, graph: Graph, cost: Cost, penalty: Array) -> Graph:
    """As `finish`, for the read-out alone. `penalty` has an entry for each input."""
    readout = graph.roles[READOUT]
    steps = [step._replace(frozen=step.name != readout) for step in graph.steps]
    fixed = replace(graph, steps=steps)
    finished = finish(
        job,
        fixed.extended(plain_step("cost", cost, graph.output, TARGET)),
        {(readout, "coef"): penalty[:, None] / job.rows.n_observations},
    )
    return replace(graph, weights=finished.weights)


def run_starts(job: Job, solve: Callable[[Job, int], Any], starts: range) -> list[Any]:
    """Solve from several starts. A lone one reports its own stages."""
    if starts == range(1):
        return [solve(job, 0)]
    quiet = replace(job, progress=UNWATCHED, describe=None)
    # A cluster is busy with one start, and other processes could not reach it.
    with jobs_of(None) if job.full else nullcontext():
        return restarts(
            lambda start, rng: solve(replace(quiet, rng=rng), start),
            starts,
            job.rng,
            job.progress,
        )


def on_raw_columns(job: Job, graph: Graph) -> Graph:
    """A solver's graph, with the steps that lead from and to the user's scale."""
    steps, names, weights = [], {}, {}
    y_scaling = None if job.raw_target else job.y_scaling
    if not job.raw_inputs:
        names[INPUT] = ENCODED_INPUT
        steps.append(plain_step(ENCODED_INPUT, Encode(job.encoder), INPUT))
    if y_scaling and any(TARGET in step.inputs for step in graph.steps):
        names[TARGET] = SCALED_TARGET
        steps.append(plain_step(SCALED_TARGET, Standardize(), TARGET))
        weights[SCALED_TARGET] = y_scaling._asdict()
    for step in graph.steps:
        steps.append(step._replace(inputs=tuple(names.get(n, n) for n in step.inputs)))
    roles = {role: names.get(node, node) for role, node in graph.roles.items()}
    graph = Graph(steps, graph.output, weights | graph.weights, roles)
    if y_scaling:
        return graph.with_output(PREDICTION, Rescale(), y_scaling._asdict())
    return graph


def with_encoders_after_batch(graph: Graph, schema: Schema, X: Readable) -> Graph:
    """The graph, with its encoders ready for a stream's next batch."""
    steps = []
    for step, table in graph.with_schemas(schema):
        if table and isinstance(step.module, Encode) and not step.frozen:
            cells = graph.evaluate(step.inputs[0], X)
            steps.append(
                step._replace(
                    module=Encode(after_batch(step.module.encoder, table, cells))
                )
            )
        else:
            steps.append(step.bound_to(table) if table else step)
    return replace(graph, steps=steps)


def mean_error(graph: Graph, rows: Rows) -> float:
    """The mean squared error of the output; for classes, Brier's score."""
    errors = graph.evaluate(graph.output, rows.X) - rows.y
    return float(rows.weight @ np.vecdot(errors, errors) / rows.weight.sum())
