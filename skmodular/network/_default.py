"""The default network, and how it is best trained."""

from dataclasses import replace

import numpy as np

from .._base import Job, input_noise_level
from .._data import Rows, first_rows
from .._engine import INPUT, Descent
from ..modules import Curves, Linear, Network, ReLU


def default_network(job: Job) -> Network:
    encoder, sample = job.encoder, first_rows(job.rows, 500).X
    numbers = np.sort(sample[:, : len(encoder.numeric_columns)], axis=0)
    # Any curve of a column with two values is a line.
    columns = np.flatnonzero((numbers[1:] > numbers[:-1]).sum(axis=0) > 1).tolist()
    return Network(
        [
            ("curves", Curves(columns)),
            ("first", Linear(64)),
            ("first activation", ReLU()),
            ("second", Linear(32)),
            ("second activation", ReLU()),
            ("readout", Linear()),
        ]
    )


def tuned_descent(descent: Descent, rows: Rows) -> Descent:
    """More decay, which presses hardest on the columns that are of least use.

    It needs validation rows, whose errors say how much of it to keep.
    """
    has_classes = rows.has_classes
    penalty = {
        key: (12 if has_classes else 8) * value
        for key, value in descent.penalty.items()
    }
    penalty["curves", "coef"] = (0.25 if has_classes else 0.15) * penalty[
        "curves", "coef"
    ]
    return replace(
        descent,
        learning_rate=2 * descent.learning_rate,
        penalty=penalty,
        rate_factors={("curves", "coef"): 2},
        input_noise={INPUT: input_noise_level(rows)} if has_classes else {},
        follows_noise=True,
        relevance=(("first", "coef"),),
    )
