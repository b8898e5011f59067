"""Giving an encoder those parts of its dates' calendars that the target follows.

An input that says nothing costs accuracy, most of all on a small table. So each cycle
must pass a test, by itself or together with another input.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .._utils import Array
from .calendars import Calendar, calendar_inputs
from .rows import Rows
from .scaling import Scaling

# How often chance alone may pass a cycle.
_SIGNIFICANCE = 0.01
_N_ROUNDS = 3
_MOST_TARGETS = 10
_MOST_INPUTS = 100
_ROWS_PER_INPUT = 8
_RIDGE = 1e-6
_TINY = 1e-300


class _Cycle(NamedTuple):
    """One of a column's periods, or with None its weekdays."""

    column: int
    period: float | None


def useful_calendars(
    calendars: dict[int, Calendar],
    shown: dict[int, Calendar],
    rows: Rows,
    other_inputs: Array,
) -> dict[int, Calendar]:
    """Drop the cycles that the rows have `shown`, and that their targets ignore."""
    candidates = {
        cycle: _inputs_of(cycle, shown[cycle.column], rows)
        for cycle in _cycles_of(shown)
    }
    n_inputs = min(_MOST_INPUTS, len(rows) // _ROWS_PER_INPUT)
    known = np.nan_to_num(other_inputs[:, :n_inputs])
    for _ in range(_N_ROUNDS):
        errors = _errors(known, rows)
        passed = [
            cycle
            for cycle, inputs in candidates.items()
            if _explains(inputs, errors, known)
        ]
        if not passed:
            break
        known = np.hstack([known, *map(candidates.pop, passed)])
    return {
        j: _keeping(
            calendar, [c for c in _cycles_of({j: calendar}) if c not in candidates]
        )
        for j, calendar in calendars.items()
    }


def _cycles_of(calendars: dict[int, Calendar]) -> list[_Cycle]:
    cycles = []
    for j, calendar in calendars.items():
        cycles += [_Cycle(j, period) for period in calendar["periods"].tolist()]
        if calendar["has_weekdays"]:
            cycles.append(_Cycle(j, None))
    return cycles


def _keeping(calendar: Calendar, cycles: list[_Cycle]) -> Calendar:
    periods = np.array([cycle.period for cycle in cycles if cycle.period], float)
    return calendar | {"periods": periods, "has_weekdays": len(periods) < len(cycles)}


def _inputs_of(cycle: _Cycle, calendar: Calendar, rows: Rows) -> Array:
    inputs = calendar_inputs(_keeping(calendar, [cycle]), rows.X[:, cycle.column])
    return np.nan_to_num(inputs - Scaling.of(inputs, rows.weight).mean)


def _errors(inputs: Array, rows: Rows) -> Array:
    """What a simple model leaves of the targets, and of those errors' sizes."""
    centered = inputs - np.average(inputs, axis=0, weights=rows.weight)
    design = np.c_[np.ones(len(rows)), centered, np.abs(centered)]
    weighted = design.T * rows.weight
    gram = weighted @ design + _RIDGE * rows.weight.sum() * np.eye(design.shape[1])

    def unexplained(y: Array) -> Array:
        return y - design @ np.linalg.solve(gram, weighted @ y)

    y = rows.y[:, :_MOST_TARGETS]
    errors = unexplained(Scaling.of(y, rows.weight).apply(y))
    if not rows.has_classes:  # intervals may follow a cycle that the mean does not
        errors = np.c_[errors, unexplained(np.abs(errors))]
    return rows.weight[:, None] * errors


def _explains(inputs: Array, errors: Array, others: Array) -> bool:
    """A robust score test of the inputs, and of their products with the others."""
    factors = np.c_[np.ones(len(others)), others - others.mean(axis=0)]
    level = _SIGNIFICANCE / errors.shape[1]
    for column in errors.T:
        terms = inputs * column[:, None]
        variances = (terms**2).T @ factors**2
        statistics = np.sum((terms.T @ factors) ** 2 / (variances + _TINY), axis=0)
        alone, *together = chdtrc(inputs.shape[1], statistics)
        if alone < level or min(together, default=1) * factors.shape[1] < level:
            return True
    return False
