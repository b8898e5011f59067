"""Standard errors from the observed information of the whole mixture (Louis, 1982).

The parameters are each expert's coefficients, intercept and log dispersion for each
output, and then each gate's contrasts with its first branch.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from .._base import Job
from .._data import Rows
from .._engine import Graph
from .._families import Family, point_of
from .._numerics import levels, with_ones
from .._utils import Array
from ._evidence import Grouping
from ._layout import EXPERT_INPUT, GATE_INPUT, Layout, gates_of, posterior_of
from ._state import Covariances

MAX_PARAMETERS = 2000
# On the scale of correlations: an eigenvalue below this is none, and a parameter with
# this much of its square along such directions has no standard error.
_SINGULAR, _INVOLVED = 1e-9, 1e-4
# A gate that parts the rows without error has weights that only a penalty bounds.
_LEAST_INFORMATION = 1e-2


class _Tree(NamedTuple):
    """Which experts lie under each branch, and which branches share a gate."""

    under: Array
    siblings: Array
    is_free: Array

    @classmethod
    def of(cls, layout: Layout) -> Self:
        under, gates, ranks = [], [], []
        for n_children, columns in levels(layout.branching):
            own = np.arange(columns.stop - columns.start)
            under.append(np.eye(len(own)).repeat(layout.n_experts // len(own), axis=0))
            gates += list(columns.start + own // n_children)
            ranks += list(own % n_children)
        return cls(
            np.hstack(under), np.equal.outer(gates, gates) * 1.0, np.array(ranks) > 0
        )


def covariances(
    job: Job,
    graph: Graph,
    layout: Layout,
    family: Family,
    on_gates: Array,
    penalty: Array,
) -> Covariances:
    """The covariance of each expert's and each branch's encoded parameters.

    `penalty` is that of an expert's coefficients, and `on_gates` that of the gates'.
    Survey weights get the sandwich. NaN marks what the rows cannot determine.
    """
    tree, rows = _Tree.of(layout), job.rows
    statistics = partial(_statistics, graph, family, tree)
    if rows.subjects is not None:
        information, meat = statistics(rows.X[:], rows.y, rows.weight, rows.subjects)
    else:
        information, meat = job.table.sum(
            statistics, width=min(layout.n_experts * len(penalty), 128)
        )
    n_gate, free = len(layout.gate_columns) + 1, np.ix_(tree.is_free, tree.is_free)
    own = np.r_[penalty, np.zeros(1 if family.dispersion_name else 0)]
    n_blocks = (len(information) - n_gate * tree.is_free.sum()) // len(own)
    centering = (np.eye(len(tree.is_free)) - tree.siblings / tree.siblings.sum(axis=0))[
        free
    ]
    prior = block_diag(
        np.diag(np.tile(own, n_blocks)), np.kron(centering, np.diag(on_gates))
    )
    covariance, is_unknown = _inverse(information, prior)
    if job.source.is_survey:
        covariance = covariance @ meat @ covariance
    split = n_blocks * len(own)
    is_unknown[split:] |= information.diagonal()[split:] < _LEAST_INFORMATION * (
        not on_gates.any()
    )
    covariance[is_unknown], covariance[:, is_unknown] = np.nan, np.nan
    gates = np.zeros((len(tree.is_free), n_gate, n_gate))
    gates[tree.is_free] = _diagonal_blocks(covariance[split:, split:], n_gate)
    experts = _diagonal_blocks(covariance[:split, :split], len(own))
    return Covariances(experts, gates, job.source.is_survey)


def with_first_branches_at_zero(graph: Graph, layout: Layout) -> Graph:
    """The same gates, with each score measured against its gate's first branch."""
    firsts = _Tree.of(layout).siblings.argmax(axis=0)
    weights = {
        name: w - w[..., firsts] for name, w in graph.weights["gate scores"].items()
    }
    return graph.extended(**{"gate scores": weights})


def _statistics(
    graph: Graph,
    family: Family,
    tree: _Tree,
    X: Array,
    y: Array,
    weight: Array,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """The observed information, and the sum of the squares of the units' scores."""
    grouping, rows = Grouping.of(weight, groups), Rows(X, y, weight)
    gates, shares = gates_of(graph, X, grouping), posterior_of(graph, rows, grouping)[0]
    design = with_ones(graph.evaluate(EXPERT_INPUT, X))
    gate_design = with_ones(grouping.means(graph.evaluate(GATE_INPUT, X)))
    eta = graph.evaluate(graph["densities"].inputs[0], X)
    at = point_of(family, eta, y, graph.weights["densities"]["log_noise"])
    scores, curvatures = (
        (family.scores(at), family.dispersion_scores(at)),
        family.information(at),
    )
    reached = gates @ tree.under
    chances = (reached / (reached @ tree.siblings))[:, tree.is_free]
    above = (tree.under @ tree.siblings)[:, tree.is_free]

    blocks, of_experts, of_gates = [], [], []
    for k, counts in enumerate(grouping.by_row(shares).T * weight):
        own = []
        for m in range(at.eta.shape[2]):
            block, slopes = _of_expert(
                design, counts, *(a[:, k, m] for a in (*scores, *curvatures))
            )
            size = len(block) - (not family.dispersion_name)
            blocks.append(block[:size, :size])
            own.append(grouping.totals(slopes[:, :size]))
        of_experts.append(np.hstack(own))
        of_gates.append(
            _outer_rows(tree.under[k, tree.is_free] - above[k] * chances, gate_design)
        )
    complete = block_diag(
        *blocks,
        _of_gates(
            gate_design, chances, grouping.weight[:, None] * (shares @ above), tree
        ),
    )

    # Not knowing each unit's expert costs the variance of its score over the experts.
    size, first_gate = of_experts[0].shape[1], len(complete) - of_gates[0].shape[1]
    means = np.zeros((len(shares), len(complete)))
    for k, share in enumerate(shares.T):
        places = np.r_[k * size : (k + 1) * size, first_gate : len(complete)]
        score = np.hstack([of_experts[k], of_gates[k]])
        means[:, places] += share[:, None] * score
        complete[np.ix_(places, places)] -= (
            score.T * (grouping.weight * share)
        ) @ score
    weighted = means * grouping.weight[:, None]
    return complete + weighted.T @ means, weighted.T @ weighted


def _of_expert(
    design: Array, counts: Array, by_eta: Array, by_noise: Array, *curvatures: Array
) -> tuple[Array, Array]:
    """One regression's information, and each row's score. The dispersion comes last."""
    on_eta, on_both, on_noise = (counts * own for own in curvatures)
    border = (on_both @ design)[:, None]
    block = np.block(
        [[(design.T * on_eta) @ design, border], [border.T, on_noise.sum()]]
    )
    return block, np.column_stack([design * by_eta[:, None], by_noise])


def _of_gates(design: Array, chances: Array, mass: Array, tree: _Tree) -> Array:
    """Each gate's information, given how much of each unit reaches it."""
    same_gate, width = (
        tree.siblings[np.ix_(tree.is_free, tree.is_free)],
        design.shape[1],
    )
    left, right = _outer_rows(mass * chances, design), _outer_rows(chances, design)
    own = np.kron(np.eye(len(same_gate)), np.ones((width, width))) * (
        left.T @ np.tile(design, len(same_gate))
    )
    return own - np.kron(same_gate, np.ones((width, width))) * (left.T @ right)


def _outer_rows(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def _inverse(information: Array, prior: Array) -> tuple[Array, Array]:
    """The penalised information's, and which parameters it leaves undetermined."""
    scale = np.sqrt(np.abs(information.diagonal())) + 1e-150
    values, vectors = np.linalg.eigh(information / scale / scale[:, None])
    is_unknown = (vectors[:, np.abs(values) < _SINGULAR] ** 2).sum(axis=1) > _INVOLVED
    scale = np.sqrt(np.abs((information + prior).diagonal())) + 1e-150
    values, vectors = np.linalg.eigh((information + prior) / scale / scale[:, None])
    is_kept = values > _SINGULAR
    is_unknown |= (vectors[:, ~is_kept] ** 2).sum(axis=1) > _INVOLVED
    roots = (
        vectors[:, is_kept]
        / np.sqrt(values[is_kept])
        / np.where(scale > 1e-100, scale, np.inf)[:, None]
    )
    return roots @ roots.T, is_unknown


def _diagonal_blocks(matrix: Array, size: int) -> Array:
    n_blocks = len(matrix) // size
    return np.einsum("aiaj->aij", matrix.reshape(n_blocks, size, n_blocks, size)).copy()


def standard_errors(
    covariance: Array, slopes: Array, offsets: Array
) -> tuple[Array, Array]:
    """Those of each block's coefficients and intercepts, on the user's columns."""
    width = len(slopes)
    variances = np.einsum("aii->ai", covariance)[:, :width]
    # A column that the intercept does not depend on must not spread its NaN.
    used = np.append(np.flatnonzero(offsets), width)
    mix = np.append(offsets, 1)[used]
    of_intercept = mix @ covariance[:, used[:, None], used] @ mix
    return np.sqrt(variances) * np.abs(slopes), np.sqrt(np.maximum(of_intercept, 0))
