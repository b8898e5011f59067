"""Calibrating scores that were not trained as probabilities."""

from dataclasses import replace

import numpy as np

from .._base import (
    ASSESSED_ROWS,
    CALIBRATION,
    MEMORY,
    Job,
    Result,
    calibrated,
    power_and_offsets,
    predictions,
)
from .._data import Rows, stratified_head
from .._engine import Graph
from .._numerics import fit_calibration
from .._utils import Array
from ..modules import GLVQError, LVQ1Error

# A smaller batch of a stream leaves the calibration as it was.
_MIN_ROWS_TO_CALIBRATE = 50
# The offset of a class that no row has had yet. Its prototypes are still unplaced.
_UNSEEN = -1e30
# The mean spread of a row's scores, from which the search for their factor starts.
_FIRST_SPREAD = 3.0


def calibrated_node(graph: Graph) -> str | None:
    """The node that the graph's own layer of calibration reads, if it has one."""
    if CALIBRATION not in graph.roles:
        return None
    (scores,) = graph[graph.roles[CALIBRATION]].inputs
    # Soft LVQ has probabilities of its own, whose logarithms are the scores.
    return graph[scores].inputs[0] if "shares" in graph.roles else scores


def assess_classifier(
    job: Job, result: Result, has_class_weight: bool, validates: bool
) -> Result:
    if CALIBRATION in result.graph.roles:
        return replace(result, graph=calibrate_scores(job, result, has_class_weight))
    # A network that is frozen throughout keeps its probabilities.
    if validates and result.graph.trained_owners():
        return calibrated(job, result)
    return result


def calibrate_scores(job: Job, result: Result, has_class_weight: bool) -> Graph:
    """Fit the softmax's sharpness and, where it helps, an offset for each class."""
    graph = result.graph
    layer = graph.roles[CALIBRATION]
    coef = graph.weights[layer]["coef"]
    offsets = graph.weights[layer]["intercept"]
    n_learned = result.history[MEMORY].n_rows
    is_later_batch = job.is_batch and n_learned > len(job.rows)
    was_seen = (offsets > _UNSEEN) & is_later_batch
    is_seen = was_seen | (job.rows.class_mass > 0)
    offsets = np.where(was_seen, offsets, 0)
    has_enough_rows = len(job.rows) >= min(_MIN_ROWS_TO_CALIBRATE, n_learned)
    if "shares" in graph.roles:
        if not job.is_batch:
            power, offsets = power_and_offsets(job, result)
            coef = power * np.eye(len(offsets))
    elif has_enough_rows or not job.is_batch:
        rows = result.out_of_fold or _training_scores(job, result)
        sign = np.sign(coef[0, 0])  # negative for distances
        rows = replace(rows, X=sign * rows.X[:, is_seen], y=rows.y[:, is_seen])
        with_offsets = _wants_offsets(job, graph, has_class_weight)
        factor, offsets[is_seen] = _factor_and_offsets(rows, with_offsets)
        coef = sign * factor * np.eye(len(offsets))
    offsets[~is_seen] = _UNSEEN
    return graph.extended(**{layer: {"coef": coef, "intercept": offsets}})


def _training_scores(job: Job, result: Result) -> Rows:
    assert result.scores
    rows = stratified_head(job.rows, ASSESSED_ROWS)
    return predictions([result.graph], [rows], result.scores)


def _factor_and_offsets(rows: Rows, with_offsets: bool | None) -> tuple[float, Array]:
    scale = np.ptp(rows.X, axis=1).mean() / _FIRST_SPREAD or 1.0
    (factor,), offsets = fit_calibration(
        rows.X[..., None] / scale,
        rows,
        base=np.zeros(rows.y.shape[1]),
        start=np.ones(1),
        trust=0.0,
        with_offsets=with_offsets,
    )
    return factor / scale, offsets


def _wants_offsets(job: Job, graph: Graph, has_class_weight: bool) -> bool | None:
    """Whether to fit an offset for each class. None means only if it clearly helps."""
    if job.is_batch:
        return False
    if has_class_weight:
        return True
    # In textbook LVQ the nearest prototype decides, whatever the classes' frequencies.
    if any(isinstance(step.module, LVQ1Error | GLVQError) for step in graph.costs):
        return False
    return None
