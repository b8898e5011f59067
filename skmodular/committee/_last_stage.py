"""Adding the effects of exact values to a committee's graph."""

from dataclasses import replace

import numpy as np

from .._base import RawJob
from .._data import Encoder, Rows, sample_size
from .._engine import INPUT, Graph, plain_step
from .._utils import Array
from ..modules import Rescale, ValueEffects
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
    scale: Array | None = None,
) -> tuple[Graph, Array]:
    """The graph and the out-of-fold scores, each with the effects added.

    `scored` has the scores of the validation rows as `X`. With a `scale`, the graph's
    output is in the target's scale, and the scores are standardised.
    """
    if not _takes_effects(job, plan):
        return graph, scored.X
    originals = _originals(job, plan)
    chosen = np.unique(originals)[: sample_size(job.encoder.schema.n_columns)]
    rows, folds = _raw_rows_and_folds(job, plan, scored, chosen)
    schema = job.encoder.schema
    if plan.monotone:  # as gaps, the constrained columns get no effects
        is_free = plan.monotone.are_free(schema)
        rows = replace(rows, X=np.where(is_free, rows.X, np.nan))
    effects = fit_effects(rows, scored.X[chosen], folds, loss, schema)
    if effects is None:
        return graph, scored.X
    added = np.zeros_like(scored.X)
    added[chosen] = effects.scores - scored.X[chosen]

    no_offsets = np.zeros(scored.X.shape[1])
    before = graph.output
    step = plain_step(EFFECTS, effects.module, INPUT)
    graph = replace(graph.extended(step, **{EFFECTS: effects.weights}), output=EFFECTS)
    if scale is not None:
        weights = {"mean": no_offsets, "scale": scale}
        graph = graph.with_output("rescaled effects", Rescale(), weights)
    sources = [before, graph.output]
    graph = with_sum(graph, "with effects", sources, np.ones(2), no_offsets)
    return graph, scored.X + added[originals]


def _takes_effects(job: RawJob, plan: Plan) -> bool:
    """A final member errs otherwise than the folds, and X_val is never learned."""
    if plan.has_final or job.given.validation:
        return False
    return plan.has_defaults and len(job.splits) > (1 if plan.has_users_splits else 0)


def _originals(job: RawJob, plan: Plan) -> Array:
    """Each validation row's first turn. A second would leak into its own effect."""
    positions = np.concatenate([split.validation.positions for split in job.splits])
    turns = np.arange(len(positions))
    if not plan.has_users_splits:
        return turns
    folds = _fold_numbers(job)
    _, firsts, inverse = np.unique(positions, return_index=True, return_inverse=True)
    # The pieces of one count share a position within a fold.
    return np.where(folds == folds[firsts[inverse]], turns, firsts[inverse])


def _fold_numbers(job: RawJob) -> Array:
    sizes = [len(split.validation) for split in job.splits]
    return np.arange(len(sizes)).repeat(sizes)


def _raw_rows_and_folds(
    job: RawJob, plan: Plan, scored: Rows, chosen: Array
) -> tuple[Rows, Array]:
    """Some validation rows with their cells and their groups, and the fold of each."""
    parts = [split.validation for split in job.splits]
    folds = _fold_numbers(job)[chosen]
    starts = np.cumsum([0, *map(len, parts)])
    cells = np.vstack(
        [part.X[chosen[folds == k] - starts[k]] for k, part in enumerate(parts)]
    )
    groups = np.concatenate([part.groups for part in parts])[chosen]
    if plan.has_users_splits:  # each side has numbered its own groups
        groups = groups * len(parts) + folds
    elif len(parts) <= _FEW_FOLDS:
        folds = groups % _N_FOLDS
    _, groups = np.unique(groups, return_inverse=True)
    return replace(scored[chosen], X=cells, groups=groups), folds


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
