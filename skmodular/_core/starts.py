"""Choosing among restarts."""

from collections.abc import Callable, Iterable
from math import isclose
from typing import TypeVar

Run = TypeVar("Run")


def first_best(runs: Iterable[Run], merit: Callable[[Run], float]) -> Run:
    """The run of highest merit; the first, among those that only rounding separates.

    Starts often reach one optimum with the parts in different orders. Were rounding to
    choose between them, a change of units would renumber the parts.
    """
    runs = iter(runs)
    best = next(runs)
    highest = merit(best)
    for run in runs:
        if (value := merit(run)) > highest and not isclose(
            value, highest, abs_tol=1e-9
        ):
            best, highest = run, value
    return best
