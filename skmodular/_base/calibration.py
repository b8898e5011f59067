"""Making a fitted graph's answers hold on new rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._data import Rows, Split, joined_rows, stratified_head, to_mean_one
from .._engine import Graph, Step, plain_step
from .._numerics import above_zero, fit_calibration
from .._utils import Array
from ..modules import Linear, Log, Softmax
from .job import Job

CALIBRATION = "calibration"
_MAX_ROWS = 5000
# The precision of the belief that a model's own probabilities need no sharpening.
TRUST = 4.0
_FIXED = 1e6  # a precision that holds a factor where it is


def on_validation(splits: Sequence[Split], graphs: list[Graph], node: str) -> Rows:
    """The validation rows of all splits, with a node's values on them as `X`."""
    parts = [stratified_head(split.validation, _MAX_ROWS) for split in splits]
    values = [
        graph.evaluate(node, rows.X) for graph, rows in zip(graphs, parts, strict=True)
    ]
    return joined_rows(parts, np.concatenate(values))


def log_shares(class_mass: Array) -> Array:
    return np.log(np.maximum(class_mass / class_mass.sum(), 1e-12))


def power_and_offsets(
    job: Job, graph: Graph, validated: list[Graph], node: str
) -> tuple[float, Array]:
    """What to do with the logarithms of a node's probabilities.

    A power below 1 draws them towards the classes' shares. With nothing to validate on,
    they become as modest as the number of rows calls for.
    """
    prior = log_shares(job.rows.class_mass)

    def scores_of(rows: Rows) -> Array:
        return (np.log(above_zero(rows.X)) - prior)[..., None]

    def on_training() -> Rows:
        # A larger table can show a smaller drift.
        size = np.clip(len(job.rows) // 2, _MAX_ROWS, 10 * _MAX_ROWS)
        rows = stratified_head(job.rows, int(size))
        return replace(rows, X=graph.evaluate(node, rows.X))

    if not job.splits:
        rows = on_training()
        rows = replace(rows, weight=to_mean_one(rows.weight))
        powers, offsets = fit_calibration(
            scores_of(rows), rows, prior, np.ones(1), 0, False
        )
        powers = np.minimum(powers, 1)
    else:
        rows = on_validation(job.splits, validated, node)
        powers, offsets = fit_calibration(
            scores_of(rows), rows, prior, np.ones(1), TRUST, None
        )
        if job.refits:  # the last run may have drifted from the classes' shares
            rows = on_training()
            offsets = fit_calibration(
                scores_of(rows), rows, offsets, powers, _FIXED, None
            )[1]
    return powers[0], offsets - powers[0] * prior


def with_calibration(graph: Graph, power: float, offsets: Array) -> Graph:
    """The graph, with its probabilities raised to a power and weighed by class."""
    logs, layer, output = map(
        graph.free_name, ["log probabilities", CALIBRATION, "calibrated"]
    )
    graph = graph.extended(
        plain_step(logs, Log(), graph.output),
        Step(layer, Linear(len(offsets)), (logs,), layer, frozen=True),
        plain_step(output, Softmax(), layer),
        **{layer: {"coef": power * np.eye(len(offsets)), "intercept": offsets}},
    )
    return replace(graph, output=output)


def with_mean_kept(graph: Graph, node: str, name: str, rows: Rows) -> Graph:
    """Shift a node's weight `name` by the mean error on `rows`.

    Training that stops early leaves it short of rare, large targets.
    """
    (total,) = rows.sum(
        lambda X, y, w: (w @ (y - graph.evaluate(graph.output, X)),), graph.width
    )
    weights = graph.weights[node]
    own, shift = weights[name].copy(), total / rows.weight.sum()
    # The first row of a matrix, or a vector, has an entry for each unit and output.
    np.atleast_2d(own)[0] += np.resize(shift, own.shape[-1])
    return graph.extended(**{node: weights | {name: own}})
