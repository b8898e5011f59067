"""Calibrating scores that were not trained as probabilities."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from .._base import CALIBRATION, Job, Result, on_validation, power_and_offsets
from .._data import Split
from .._engine import Graph
from .._numerics import fit_calibration
from ..modules import GLVQError, LVQ1Error

# A smaller batch of a stream leaves the calibration as it was.
_MIN_ROWS_TO_CALIBRATE = 50
# The offset of a class that no row has had yet. Its prototypes are still unplaced.
_UNSEEN = -1e30
# The mean spread of a row's scores, from which the search for their factor starts.
_FIRST_SPREAD = 3.0


def calibrate_scores(job: Job, result: Result, has_class_weight: bool) -> Graph:
    """Fit the softmax's sharpness and, where it helps, an offset for each class."""
    graph, validated = result.graph, result.validated
    rows, step = job.rows, graph[graph.roles[CALIBRATION]]
    coef, offsets = itemgetter("coef", "intercept")(graph.weights[step.name])
    n_rows, sign = result.history["_n_rows"], np.sign(coef[0, 0])
    was_seen = (offsets > _UNSEEN) & (job.is_batch and n_rows > len(rows))
    offsets, seen = np.where(was_seen, offsets, 0), was_seen | (rows.class_mass > 0)
    if "shares" in graph.roles:
        if not job.is_batch:
            power, offsets = power_and_offsets(
                job, graph, validated, graph[step.inputs[0]].inputs[0]
            )
            coef = power * np.eye(len(offsets))
    elif len(rows) >= min(_MIN_ROWS_TO_CALIBRATE, n_rows) or not job.is_batch:
        splits = job.splits or [Split(rows, rows, job.encoder)]
        rows = on_validation(splits, validated or [graph], step.inputs[0])
        scores = sign * rows.X[:, seen]
        unit = np.ptp(scores, axis=1).mean() / _FIRST_SPREAD or 1.0
        with_offsets = has_class_weight or (False if _is_textbook_lvq(graph) else None)
        (factor,), offsets[seen] = fit_calibration(
            scores[..., None] / unit,
            replace(rows, y=rows.y[:, seen]),
            np.zeros(seen.sum()),
            np.ones(1),
            0.0,
            not job.is_batch and with_offsets,
        )
        coef = sign * factor / unit * np.eye(len(offsets))
    offsets[~seen] = _UNSEEN
    return graph.extended(**{step.name: {"coef": coef, "intercept": offsets}})


def _is_textbook_lvq(graph: Graph) -> bool:
    """Whether the nearest prototype must decide, whatever the classes' frequencies."""
    return any(isinstance(step.module, LVQ1Error | GLVQError) for step in graph.costs)
