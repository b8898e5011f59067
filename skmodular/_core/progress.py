"""Progress reports: the one place that drives scikit-learn's callbacks."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any, Self, TypeVar

from .types import Table

# Returns the fitted attributes of the model as it stands, for callbacks that score it.
Snapshot = Callable[[], dict[str, Any]]

Result = TypeVar("Result")


class Progress:
    """Reports one call of `fit`, as stages that are made of steps."""

    def __init__(
        self, estimator: Any, X: Table, y: Table = None, sample_weight: Table = None
    ) -> None:
        self._is_watched = hasattr(estimator, "_skl_callbacks")
        metadata = None if sample_weight is None else {"sample_weight": sample_weight}
        self._details = {"estimator": estimator, "X": X, "y": y, "metadata": metadata}

    def __enter__(self) -> Self:
        estimator = self._details["estimator"]
        self._context = estimator._init_callback_context(max_subtasks=None)
        self._context.call_on_fit_task_begin(**self._details)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None:
            self._context.call_on_fit_task_end(
                **self._details, reconstruction_attributes={}
            )

    @contextmanager
    def stage(
        self, name: str, n_steps: int, snapshot: Snapshot | None = None
    ) -> Iterator[Iterator[int]]:
        """Give the step numbers of a stage. A callback may end them early."""
        if not self._is_watched:
            yield iter(range(n_steps))
            return
        context = self._context.subcontext(task_name=name, max_subtasks=n_steps)
        context.call_on_fit_task_begin(**self._details)
        with closing(self._steps(context, n_steps, snapshot)) as steps:
            yield steps
        context.call_on_fit_task_end(**self._details)

    def collect(
        self, name: str, results: Iterator[Result], n_results: int
    ) -> list[Result]:
        """Report each result as it comes. A callback cannot cut these short."""
        with self.stage(name, n_results) as steps:
            return [next(results) for _ in steps] + list(results)

    def _steps(
        self, stage: Any, n_steps: int, snapshot: Snapshot | None
    ) -> Generator[int, None, None]:
        for step in range(n_steps):
            context = stage.subcontext(task_name="step")
            context.call_on_fit_task_begin(**self._details)
            try:
                yield step
            finally:  # also reached when the caller breaks out of its loop
                stop = context.call_on_fit_task_end(
                    **self._details, reconstruction_attributes=snapshot
                )
            if stop:
                return


# For work that is reported as one step, and may run in another process.
UNWATCHED = Progress(None, None)
