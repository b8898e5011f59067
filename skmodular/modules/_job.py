"""One call of `fit`, as a solver sees it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from .._core.progress import Progress
from .._core.rows import Rows
from .._core.scaling import Scaling
from .._core.types import Rng
from ._graph import INPUT, TARGET, Graph, plain_step
from ._network import Network, from_graph
from ._units import Rescale, Standardize

SCALED_INPUT, SCALED_TARGET, PREDICTION = "scaled X", "scaled y", "prediction"


@dataclass(frozen=True)
class Job:
    """The training rows, and the way back from their scale to the user's.

    `rows` are scaled, and in `fit` also distinct and shuffled, with weights that
    count observations. `y_scaling` is None for classes. `feature_names` may be None.
    """

    rows: Rows
    x_scaling: Scaling
    y_scaling: Scaling | None
    rng: Rng
    progress: Progress
    feature_names: list[str] | None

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
