"""The default network, and how it is best trained."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base import Job, input_noise_level
from .._data import Monotone, Rows, first_rows
from .._engine import INPUT, Descent
from ..modules import Curves, Linear, Network, ReLU
from ._monotone import monotone_network

_HIDDEN_UNITS = 64, 32
_SAMPLE_ROWS = 500
_CURVES = ("curves", "coef")
# Factors for the learning rate of all weights, and again for that of the curves.
_RATE_FACTOR = 2
_CURVES_RATE_FACTOR = 2
# The most weight decay for each row, with one output.
_MOST_DECAY = 0.08


class _DecayFactors(NamedTuple):
    """Factors for the weight decay of all weights, and again for that of the curves."""

    overall: float
    curves: float


_CLASSIFICATION = _DecayFactors(overall=12, curves=0.25)
_REGRESSION = _DecayFactors(overall=8, curves=0.15)


def default_network(job: Job, monotone: Monotone | None) -> Network:
    sample = first_rows(job.rows, _SAMPLE_ROWS).X
    numbers = np.sort(sample[:, : len(job.encoder.numeric_columns)], axis=0)
    n_distinct = 1 + (numbers[1:] > numbers[:-1]).sum(axis=0)
    # Any curve of a column with two values is a line.
    has_curve = n_distinct > 2
    if monotone:
        signs = monotone.by_input(job.encoder)
        has_curve &= signs[: len(has_curve)] == 0
    curves = Curves(np.flatnonzero(has_curve).tolist())
    if monotone:
        return monotone_network(job.rows, signs, curves, _HIDDEN_UNITS)
    first, second = _HIDDEN_UNITS
    return Network(
        [
            ("curves", curves),
            ("first", Linear(first)),
            ("first activation", ReLU()),
            ("second", Linear(second)),
            ("second activation", ReLU()),
            ("readout", Linear()),
        ]
    )


def tuned_descent(descent: Descent, rows: Rows) -> Descent:
    """More weight decay, most of all on the columns that are of least use.

    It needs validation rows, whose errors say how much of it to keep.
    """
    factors = _CLASSIFICATION if rows.has_classes else _REGRESSION
    # Where the decay outweighs the pull of any one class, all weights fall to zero.
    affordable = _MOST_DECAY * rows.n_observations / np.sqrt(rows.y.shape[1])
    overall = min(factors.overall, affordable)
    penalty = {key: overall * value for key, value in descent.penalty.items()}
    penalty[_CURVES] = factors.curves * penalty[_CURVES]
    return replace(
        descent,
        learning_rate=_RATE_FACTOR * descent.learning_rate,
        penalty=penalty,
        rate_factors={_CURVES: _CURVES_RATE_FACTOR},
        input_noise={INPUT: input_noise_level(rows)} if rows.has_classes else {},
        follows_noise=True,
        relevance=(("first", "coef"),),
    )
