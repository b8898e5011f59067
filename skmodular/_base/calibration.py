"""Making a classifier's probabilities hold on new rows."""

from dataclasses import replace

import numpy as np

from .._data import Rows, discounted_for_groups, stratified_head, to_mean_one
from .._engine import Graph, Step, plain_step
from .._numerics import above_zero, fit_calibration
from .._utils import Array
from ..modules import Linear, Log, Softmax
from .job import Job, Result
from .learner import ASSESSED_ROWS

CALIBRATION = "calibration"
# The precision of the belief that a model's own probabilities need no sharpening.
TRUST = 4.0
# A precision that holds a factor where it is.
_FIXED = 1e6
# With this many rows outside the commonest class, half of the log odds is believed.
_RARE_ROWS = 3
_LEAST_SHARE = 1e-12


def log_shares(class_mass: Array) -> Array:
    return np.log(np.maximum(class_mass / class_mass.sum(), _LEAST_SHARE))


def calibrated(job: Job, result: Result) -> Result:
    """The result, with a layer that calibrates its probabilities."""
    if not can_calibrate(job):
        return result
    graph = with_calibration(result.graph, *power_and_offsets(job, result))
    return replace(result, graph=graph)


def can_calibrate(job: Job) -> bool:
    """A stream's batch that is not split leaves the calibration as it was."""
    return job.rows.has_classes and (bool(job.splits) or not job.is_batch)


def power_and_offsets(job: Job, result: Result) -> tuple[float, Array]:
    """What to do with the logarithms of a result's probabilities.

    A power below 1 draws them towards the classes' shares. With nothing to validate on,
    they become as modest as the number of rows calls for.
    """
    prior = log_shares(job.rows.class_mass)

    def scores_of(rows: Rows) -> Array:
        return (np.log(above_zero(rows.X)) - prior)[..., None]

    if rows := result.out_of_fold:
        discounted = discounted_for_groups(rows, rows.X)
        share = discounted.weight.sum() / rows.weight.sum()
        rows = discounted
        start = np.full(1, expected_power(job.rows, share))
        powers, offsets = fit_calibration(scores_of(rows), rows, prior, start, TRUST)
        if job.refits:  # the last run may have drifted from the classes' shares
            rows = _training_predictions(job, result)
            _, offsets = fit_calibration(scores_of(rows), rows, offsets, powers, _FIXED)
    else:
        rows = _training_predictions(job, result)
        rows = replace(rows, weight=to_mean_one(rows.weight))
        powers, offsets = fit_calibration(
            scores_of(rows), rows, prior, np.ones(1), trust=0, with_offsets=False
        )
        powers = np.minimum(powers, 1)
    return powers[0], offsets - powers[0] * prior


def class_shifts(rows: Rows, prior: Array) -> Array:
    """What to add to each class's score in `X`, if that clearly fits better."""
    scores = (rows.X - prior)[..., None]
    _, offsets = fit_calibration(scores, rows, prior, np.ones(1), _FIXED)
    return offsets - prior


def expected_power(rows: Rows, share: float = 1.0) -> float:
    """The power to expect before validation: near 1, unless a class has few rows.

    A few rows of a rare class look alike by chance, and validating on them hides that.
    Each row holds a `share` of an independent one's evidence.
    """
    # Near copies share one row's weight. Otherwise weights say nothing of this.
    n_rows = np.bincount(rows.labels) * min(share * rows.weight.mean(), 1)
    n_rare = max(n_rows.sum() - n_rows.max(), 1)
    return float(n_rare / (n_rare + _RARE_ROWS))


def _training_predictions(job: Job, result: Result) -> Rows:
    # A larger table can show a smaller drift.
    size = np.clip(len(job.rows) // 2, ASSESSED_ROWS, 10 * ASSESSED_ROWS)
    rows = stratified_head(job.rows, int(size))
    graph = result.graph
    return replace(rows, X=graph.evaluate(result.scores or graph.output, rows.X))


def with_calibration(graph: Graph, power: float, offsets: Array) -> Graph:
    """The graph, with its probabilities raised to a power and weighed by class."""
    logs = graph.free_name("log probabilities")
    layer = graph.free_name(CALIBRATION)
    output = graph.free_name("calibrated")
    graph = graph.extended(
        plain_step(logs, Log(), graph.output),
        Step(layer, Linear(len(offsets)), (logs,), layer, frozen=True),
        plain_step(output, Softmax(), layer),
        **{layer: {"coef": power * np.eye(len(offsets)), "intercept": offsets}},
    )
    return replace(graph, output=output)
