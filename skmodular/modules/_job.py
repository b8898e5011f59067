"""One call of `fit`, as a solver sees it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.chunks import AllRows
from .._core.progress import UNWATCHED, Progress
from .._core.rows import Rows, sample_size
from .._core.scaling import Scaling
from .._core.starts import Run, restarts
from .._core.threads import jobs_of
from .._core.types import Array, Rng
from ._base import Cost
from ._graph import INPUT, TARGET, Graph, plain_step
from ._network import Network, from_graph
from ._solvers import Descent, PerArray
from ._training import Training
from ._units import Rescale, Standardize

SCALED_INPUT, SCALED_TARGET, PREDICTION = "scaled X", "scaled y", "prediction"


@dataclass(frozen=True)
class Job:
    """The training rows, and the way back from their scale to the user's.

    `rows` are scaled, and in `fit` also distinct and shuffled, with weights that
    count observations. If they are only a sample, `larger` holds all rows, with weights
    of mean one. `y_scaling` is None for classes. `feature_names` may be None.
    """

    rows: Rows
    x_scaling: Scaling
    y_scaling: Scaling | None
    rng: Rng
    progress: Progress
    feature_names: list[str] | None
    larger: AllRows | None = None

    @property
    def table(self) -> AllRows:
        """Every row, for the statistics of blocks."""
        return self.larger or self.rows

    def sampled(self, width: int = 0, n_rows: int | None = None) -> Self:
        """The job for a solver that needs its rows at once, with `width` cells each."""
        size = sample_size(
            max(width, self.rows.X.shape[1] + self.rows.y.shape[1]), n_rows
        )
        larger = self.table if len(self.rows) > size else self.larger
        return replace(self, rows=self.rows.sample(size, self.rng), larger=larger)

    def whole(self, reader: str) -> Self:
        """The job for a `reader` that needs every row at once."""
        if self.larger:
            raise ValueError(
                f"{reader} needs all rows at once, and this Dask array has too many to "
                "gather. Leave it at its default, or pass a sample of X."
            )
        return replace(self, rows=self.rows.whole(reader))

    def finished(self, graph: Graph, penalty: PerArray) -> Graph:
        """A graph that was solved on `rows`, carried over to any larger table."""
        if not self.larger:
            return graph
        training = Training(graph, self.rng, self.stage, np.float32)
        return training.finish(self.rows, self.larger, Descent(0, penalty=penalty))

    def with_finished_readout(self, graph: Graph, cost: Cost, penalty: Array) -> Graph:
        """As `finished`, for the node "readout" alone. `penalty` is for each input."""
        steps = [step._replace(frozen=step.name != "readout") for step in graph.steps]
        fixed = replace(graph, steps=steps)
        finished = self.finished(
            fixed.extended(plain_step("cost", cost, graph.output, TARGET)),
            {("readout", "coef"): penalty[:, None] / self.rows.n_observations},
        )
        return replace(graph, weights=finished.weights)

    def tempered(self) -> Self:
        larger = self.larger and self.larger.tempered()
        return replace(self, rows=self.rows.tempered(), larger=larger)

    def restarts(self, solve: Callable[[Self, int], Run], starts: range) -> list[Run]:
        """Solve from several starts. A lone one reports its own stages."""
        if starts == range(1):
            return [solve(self, 0)]
        quiet = replace(self, progress=UNWATCHED)
        # A cluster is busy with one start, and other processes could not reach it.
        with jobs_of(None) if self.larger else nullcontext():
            return restarts(
                lambda start, rng: solve(replace(quiet, rng=rng), start),
                starts,
                self.rng,
                self.progress,
            )

    def network(self, graph: Graph) -> Network:
        """A graph on scaled values, as a network on the user's own."""
        names = {INPUT: SCALED_INPUT}
        steps = [plain_step(SCALED_INPUT, Standardize(self.feature_names), INPUT)]
        weights = {SCALED_INPUT: self.x_scaling._asdict()}
        if self.y_scaling and any(TARGET in step.inputs for step in graph.steps):
            names[TARGET] = SCALED_TARGET
            steps.append(plain_step(SCALED_TARGET, Standardize(), TARGET))
            weights[SCALED_TARGET] = self.y_scaling._asdict()
        for step in graph.steps:
            steps.append(
                step._replace(inputs=tuple(names.get(n, n) for n in step.inputs))
            )
        graph = replace(graph, steps=steps, weights=weights | graph.weights)
        if self.y_scaling:
            graph = graph.with_output(PREDICTION, Rescale(), self.y_scaling._asdict())
        return from_graph(graph)

    def stage(
        self, name: str, n_steps: int, current: Callable[[], Graph]
    ) -> AbstractContextManager[Iterator[int]]:
        """A stage of progress, in which `current` gives the graph as it stands."""
        return self.progress.stage(
            name, n_steps, lambda: {"network_": self.network(current())}
        )


class RawJob(Job):
    """A job on rows in the user's units, for a graph that scales them itself."""

    def network(self, graph: Graph) -> Network:
        return from_graph(graph)
