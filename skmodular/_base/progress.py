"""Progress reports: the one place that drives scikit-learn's callbacks."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from copy import copy
from typing import Any, Self, TypeVar

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from .._engine import Graph
from .._utils import State, Table

# Returns the fitted attributes of the model as it stands, for callbacks that score it.
Snapshot = Callable[[], State]

Outcome = TypeVar("Outcome")


class Progress:
    """Reports one call of `fit`, as stages that are made of steps."""

    def __init__(
        self, estimator: Any, X: Table, y: Table = None, sample_weight: Table = None
    ) -> None:
        self._is_watched = hasattr(estimator, "_skl_callbacks")
        self._describe: Callable[[Graph], State] | None = None
        self._begin = self._end = {"estimator": estimator, "X": X, "y": y}
        if self._is_watched and sample_weight is not None:
            at_begin, at_end = _routed_weights(estimator, sample_weight)
            self._begin = self._begin | {"metadata": at_begin}
            self._end = self._end | {"metadata": at_end}

    def __enter__(self) -> Self:
        estimator = self._begin["estimator"]
        self._context = estimator._init_callback_context(max_subtasks=None)
        self._context.call_on_fit_task_begin(**self._begin)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self._context.call_on_fit_task_end(
                **self._end, reconstruction_attributes={}
            )

    def describing(self, describe: Callable[[Graph], State] | None) -> Self:
        """The same reports, given the fitted attributes that go with a graph."""
        if not self._is_watched:
            return self
        progress = copy(self)
        progress._describe = describe
        return progress

    @contextmanager
    def stage(
        self, name: str, n_steps: int, current: Callable[[], Graph] | None = None
    ) -> Iterator[Iterator[int]]:
        """Give the step numbers of a stage. A callback may end them early.

        `current` gives the graph as it stands, for callbacks that score it.
        """
        if not self._is_watched:
            yield iter(range(n_steps))
            return
        describe = self._describe
        snapshot = (lambda: describe(current())) if describe and current else None
        context = self._context.subcontext(task_name=name, max_subtasks=n_steps)
        context.call_on_fit_task_begin(**self._begin)
        with closing(self._steps(context, n_steps, snapshot)) as steps:
            yield steps
        context.call_on_fit_task_end(**self._end)

    def collect(
        self, name: str, results: Iterator[Outcome], n_results: int
    ) -> list[Outcome]:
        """Report each result as it comes. A callback cannot cut these short."""
        with self.stage(name, n_results) as steps:
            return [next(results) for _ in steps] + list(results)

    def _steps(
        self, stage: Any, n_steps: int, snapshot: Snapshot | None
    ) -> Generator[int, None, None]:
        for step in range(n_steps):
            context = stage.subcontext(task_name="step")
            context.call_on_fit_task_begin(**self._begin)
            try:
                yield step
            finally:  # also reached when the caller breaks out of its loop
                stop = context.call_on_fit_task_end(
                    **self._end, reconstruction_attributes=snapshot
                )
            if stop:
                return


def _routed_weights(estimator: Any, sample_weight: Table) -> tuple[Any, Any]:
    """The metadata for the hooks at the beginning and at the end of a task."""
    metadata = {"sample_weight": sample_weight}
    # From 1.10, scikit-learn's hooks take only what the callbacks have requested.
    is_router = hasattr(estimator, "_add_callback_routing")
    if not (is_router and get_config()["enable_metadata_routing"]):
        return metadata, metadata
    routed = process_routing(estimator, "fit", **metadata).callback
    return routed.on_fit_task_begin, routed.on_fit_task_end


# For work that is reported as one step, and may run in another process.
UNWATCHED = Progress(None, None)
