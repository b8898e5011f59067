"""Keeping a classifier smooth when it trains to the end.

The held-out cross-entropy rises while the held-out errors still fall, so running to the
end predicts better. Noise on the inputs, and a decay that grows with the noise in the
labels, keep that safe.
"""

from dataclasses import replace

import numpy as np

from .._data import Rows, first_rows
from .._engine import TARGET, Descent, EarlyStopping, Graph, plain_step
from ..modules import SquaredError
from .job import Job


def input_noise_level(rows: Rows) -> float:
    """A standard deviation that grows with the columns per row."""
    sparseness = min(rows.X.shape[1] / rows.n_observations, 1)
    return float(np.sqrt(np.mean(first_rows(rows, 2000).X ** 2) * sparseness))


def with_noise_penalty(descent: Descent, odds: float) -> Descent:
    """The descent, with more decay if the labels are noisy."""
    factor = 1 + 8 * max(odds - 0.5, 0) ** 2
    return replace(
        descent, penalty={key: factor * value for key, value in descent.penalty.items()}
    )


def noise_to_signal(job: Job, graph: Graph, descent: Descent) -> float:
    """The labels' noise over their signal, by Brier's score in a short trial.

    It is 0 if the held-out score was still falling fast at the trial's end.
    """
    rows, brier = job.rows, plain_step("brier", SquaredError(), graph.output, TARGET)
    trial = job.training(graph.extended(brier))
    descent = replace(descent, n_epochs=max(1, descent.n_epochs // 5))
    trial.search(rows, descent, EarlyStopping(monitor="brier"))
    shares = rows.class_mass / rows.weight.sum()
    curve = trial.validation_costs
    if not trial.validation or min(curve) < 0.95 * min(
        curve[: 1 + 2 * len(curve) // 3]
    ):
        return 0.0
    noise = trial.noise / max(1 - shares @ shares, 1e-12)
    # Less a standard error: a few unlucky rows are no reason to smooth a signal away.
    noise = float(
        np.clip(noise - 0.8 / np.sqrt(trial.validation.n_observations), 0, 0.9)
    )
    return noise / (1 - noise)
