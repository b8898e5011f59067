"""Calibrating scores that were not trained as probabilities."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
from scipy.optimize import minimize_scalar

from .._base import Job, Result
from .._data import Rows, split, stratified_head
from .._engine import Graph
from .._numerics import softmax
from .._utils import Array
from ..modules import GLVQError, LVQ1Error

# A smaller batch of a stream leaves the calibration as it was.
_MIN_ROWS_TO_CALIBRATE = 50


# The offset of a class that no row has had yet. Its prototypes are still unplaced.
_UNSEEN = -1e30


def calibrate_scores(job: Job, result: Result, has_class_weight: bool) -> Graph:
    """Fit the softmax's sharpness and, where it helps, an offset for each class."""
    graph, rows = result.graph, job.rows
    if "calibration" not in graph.roles:
        return graph
    step = graph[graph.roles["calibration"]]
    coef, offsets = itemgetter("coef", "intercept")(graph.weights[step.name])
    n_rows, sign = result.history["_n_rows"], np.sign(coef[0, 0])
    was_seen = (offsets > _UNSEEN) & (job.is_batch and n_rows > len(rows))
    offsets, seen = np.where(was_seen, offsets, 0), was_seen | (rows.class_mass > 0)
    if len(rows) >= min(_MIN_ROWS_TO_CALIBRATE, n_rows) or not job.is_batch:
        rows = stratified_head(split(rows)[1] if result.validated else rows, 5000)
        scores = (
            sign * (result.validated or graph).evaluate(step.inputs[0], rows.X)[:, seen]
        )
        rows = replace(rows, y=rows.y[:, seen])
        cost, sharpness, offsets[seen] = _calibration(scores, rows, with_offsets=False)
        if not job.is_batch and (has_class_weight or not _is_textbook_lvq(graph)):
            other, mass = _calibration(scores, rows, with_offsets=True), rows.class_mass
            clear_gain = 2 * seen.sum() + 0.05 * cost
            is_uneven = has_class_weight or mass.max() > 3 * mass.min()
            if is_uneven or other[0] < cost - clear_gain:
                _, sharpness, offsets[seen] = other
        coef = sign * sharpness * np.eye(len(offsets))
    offsets[~seen] = _UNSEEN
    return graph.extended(**{step.name: {"coef": coef, "intercept": offsets}})


def _is_textbook_lvq(graph: Graph) -> bool:
    """Whether the nearest prototype must decide, whatever the classes' frequencies."""
    return any(isinstance(step.module, LVQ1Error | GLVQError) for step in graph.costs)


def _calibration(
    scores: Array, rows: Rows, with_offsets: bool
) -> tuple[float, float, Array]:
    """The least cross-entropy, and the scores' factor and offsets that give it."""
    unit = np.ptp(scores, axis=1).mean() or 1.0
    # Platt's smoothing: without it, rows that are all right ask for certainty.
    targets = rows.weight[:, None] * (rows.y + 1 / rows.y.size)
    mass = targets.sum(axis=1)

    def offsets_for(logits: Array) -> Array:
        offsets = np.zeros(logits.shape[1])
        for _ in range(10 * with_offsets):  # iterative proportional fitting
            offsets += np.log(targets.sum(axis=0) / (mass @ softmax(logits + offsets)))
        return offsets

    def cost(log_factor: float) -> float:
        logits = scores * np.exp(log_factor) / unit
        return -float(np.vdot(targets, np.log(softmax(logits + offsets_for(logits)))))

    best = minimize_scalar(cost, bounds=(-3, 9), options={"xatol": 0.01})
    sharpness = float(np.exp(best.x) / unit)
    return best.fun, sharpness, offsets_for(sharpness * scores)
