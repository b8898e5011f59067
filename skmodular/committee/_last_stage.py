"""Adding the effects of exact values to a committee's graph."""

from dataclasses import replace

import numpy as np

from .._base import RawJob
from .._data import Encoder, Rows, Split, sample_size
from .._engine import INPUT, Graph, plain_step
from .._utils import Array
from ..modules import ValueEffects
from ._effects import fit_effects
from ._joining import with_sum
from ._losses import Loss
from ._plan import Plan

EFFECTS = "effects"
# The few splits of a large table are divided further.
_FEW_FOLDS = 2
_N_FOLDS = 5


def with_effects(
    job: RawJob,
    plan: Plan,
    graph: Graph,
    scored: Rows,
    loss: Loss,
    unit: Array | float = 1,
) -> tuple[Graph, Array]:
    """The graph and the out-of-fold scores, each with the effects added.

    `scored` has the scores of the validation rows as `X`. The graph's output is such a
    score times `unit`, plus any constant.
    """
    found = _rows_and_folds(job, plan, scored)
    if found is None:
        return graph, scored.X
    rows, folds = found
    effects = fit_effects(rows, scored.X[: len(rows)], folds, loss, job.encoder.schema)
    if effects is None:
        return graph, scored.X
    weights = {
        name: array * unit if name.startswith("effects") else array
        for name, array in effects.weights.items()
    }
    sources = [graph.output, EFFECTS]
    step = plain_step(EFFECTS, effects.module, INPUT)
    graph = graph.extended(step, **{EFFECTS: weights})
    no_offsets = np.zeros(scored.X.shape[1])
    graph = with_sum(graph, "with effects", sources, np.ones(2), no_offsets)
    return graph, np.concatenate([effects.scores, scored.X[len(rows) :]])


def _rows_and_folds(job: RawJob, plan: Plan, scored: Rows) -> tuple[Rows, Array] | None:
    """The first validation rows with their raw columns, and the fold of each."""
    # A final member has other errors than the folds had, and X_val is never learned.
    if not plan.has_defaults or plan.has_final or job.given.validation:
        return None
    parts = [split.validation for split in _leading_disjoint(job)]
    if len(parts) < (2 if plan.has_users_splits else 1):
        return None
    n_rows = min(sum(map(len, parts)), sample_size(job.encoder.schema.n_columns))
    groups = np.concatenate([part.groups for part in parts])
    folds = np.arange(len(parts)).repeat(list(map(len, parts)))
    if plan.has_users_splits:  # each side has numbered its own groups
        groups = groups * len(parts) + folds
    elif len(parts) <= _FEW_FOLDS:
        folds = groups % _N_FOLDS
    _, groups = np.unique(groups[:n_rows], return_inverse=True)
    starts = np.cumsum([0, *map(len, parts)])
    heads = (
        part.X[: max(n_rows - start, 0)]
        for part, start in zip(parts, starts, strict=False)
    )
    cells = np.concatenate(list(heads))
    return replace(scored[:n_rows], X=cells, groups=groups), folds[:n_rows]


def _leading_disjoint(job: RawJob) -> list[Split]:
    """The splits up to the first that validates a row again, and would leak it."""
    seen = np.empty(0, np.intp)
    for k, split in enumerate(job.splits):
        positions = np.unique(split.validation.positions)
        if np.isin(positions, seen).any():
            return list(job.splits[:k])
        seen = np.r_[seen, positions]
    return list(job.splits)


def with_listed_values(encoder: Encoder, graph: Graph) -> Encoder:
    """The encoder with marginals that have effects, so that importances see those."""
    if EFFECTS not in graph.weights:
        return encoder
    module = graph[EFFECTS].module
    assert isinstance(module, ValueEffects)
    marginals = encoder.marginals.copy()
    for j in set(module.columns) - encoder.categories.keys():
        values = graph.weights[EFFECTS][f"values {j}"]
        cells = marginals[:, j]
        nearest = values[module.nearest(cells, values)]
        # A value further off than the next bin would distort the distribution.
        is_close = np.abs(nearest - cells) <= np.abs(np.gradient(cells))
        cells[is_close] = nearest[is_close]
    return replace(encoder, marginals=marginals)
