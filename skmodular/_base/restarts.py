"""Restarts, and the choice among them."""

from collections.abc import Callable, Iterable
from functools import partial
from math import isclose
from typing import TypeVar

from .._utils import Rng, in_processes
from .progress import Progress

Run = TypeVar("Run")

# Scores that are this close differ only by rounding.
_ROUNDING = 1e-9


def restarts(
    solve: Callable[[int, Rng], Run], starts: range, rng: Rng, progress: Progress
) -> list[Run]:
    """Solve from each start with a seed of its own, in the estimator's processes."""
    seeded = zip(starts, rng.spawn(len(starts)), strict=True)
    tasks = (partial(solve, start, start_rng) for start, start_rng in seeded)
    return progress.collect("start", in_processes(tasks), len(starts))


def first_best(runs: Iterable[Run], score: Callable[[Run], float]) -> Run:
    """The run of highest score; the first, among those that only rounding separates.

    Starts often reach one optimum with the parts in different orders. Were rounding to
    choose between them, a change of scale would renumber the parts.
    """
    runs = iter(runs)
    best = next(runs)
    highest = score(best)
    for run in runs:
        value = score(run)
        if value > highest and not isclose(value, highest, abs_tol=_ROUNDING):
            best = run
            highest = value
    return best
