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
from ._evidence import Evidence, Grouping
from ._layout import (
    EXPERT_INPUT,
    GATE_INPUT,
    GATE_SCORES,
    Layout,
    gates_of,
    linear_predictors,
    posterior_of,
)
from ._state import Covariances

MAX_PARAMETERS = 2000
# On the scale of correlations: an eigenvalue below this is none, and a parameter with
# this much of its square along such directions has no standard error.
_SINGULAR = 1e-9
_INVOLVED = 1e-4
# A gate that parts the rows without error has weights that only a penalty bounds.
_LEAST_INFORMATION = 1e-2
# The first keeps a scale above zero. A scale below the second was zero.
_SCALE_OFFSET = 1e-150
_LEAST_SCALE = 1e-100
_MAX_BLOCK_WIDTH = 128


class _Tree(NamedTuple):
    """Which experts lie under each branch, and which branches share a gate."""

    under: Array  # (n_experts, n_branches)
    siblings: Array  # (n_branches, n_branches)
    is_free: Array  # false for each gate's first branch, the reference

    @classmethod
    def of(cls, layout: Layout) -> Self:
        under = []
        gates: list[int] = []
        ranks: list[int] = []
        for n_children, columns in levels(layout.branching):
            width = columns.stop - columns.start
            branches = np.arange(width)
            under.append(np.eye(width).repeat(layout.n_experts // width, axis=0))
            gates.extend(columns.start + branches // n_children)
            ranks.extend(branches % n_children)
        return cls(
            under=np.hstack(under),
            siblings=np.equal.outer(gates, gates).astype(float),
            is_free=np.array(ranks) > 0,
        )

    def among_free(self, matrix: Array) -> Array:
        return matrix[np.ix_(self.is_free, self.is_free)]

    def centering(self) -> Array:
        """The matrix that takes from each free branch the mean of its gate."""
        gate_means = self.siblings / self.siblings.sum(axis=0)
        return self.among_free(np.eye(len(self.is_free)) - gate_means)


class _Part(NamedTuple):
    """What the experts or the gates contribute, were each group's expert known."""

    information: Array
    scores: list[Array]  # for each expert, (n_groups, n_parameters)


def covariances(
    job: Job,
    evidence: Evidence,
    graph: Graph,
    layout: Layout,
    family: Family,
    gate_penalty: Array,
    expert_penalty: Array,
) -> Covariances:
    """The covariance of each expert's and each branch's encoded parameters.

    Survey weights get the sandwich. NaN marks what the rows cannot determine.
    """
    tree = _Tree.of(layout)
    rows = job.rows
    statistics = partial(_statistics, graph, family, tree)
    if rows.subjects is not None:
        information, meat = statistics(rows.X[:], rows.y, rows.weight, rows.subjects)
    else:
        width = min(layout.n_experts * len(expert_penalty), _MAX_BLOCK_WIDTH)
        information, meat = job.table.sum(statistics, width=width)

    if family.dispersion_name:
        expert_penalty = np.append(expert_penalty, 0.0)
    expert_size = len(expert_penalty)
    gate_size = len(layout.gate_columns) + 1
    first_gate = len(information) - gate_size * tree.is_free.sum()
    prior = block_diag(
        np.diag(np.tile(expert_penalty, first_gate // expert_size)),
        np.kron(tree.centering(), np.diag(gate_penalty)),
    )

    covariance, is_unknown = _inverse(information, prior)
    if evidence.is_survey:
        covariance = covariance @ meat @ covariance
    else:
        covariance /= evidence.per_weight
    least = 0.0 if gate_penalty.any() else _LEAST_INFORMATION
    is_unknown[first_gate:] |= information.diagonal()[first_gate:] < least
    covariance[is_unknown] = np.nan
    covariance[:, is_unknown] = np.nan

    of_experts = covariance[:first_gate, :first_gate]
    of_gates = covariance[first_gate:, first_gate:]
    experts = _diagonal_blocks(of_experts, expert_size)
    gates = np.zeros((len(tree.is_free), gate_size, gate_size))
    gates[tree.is_free] = _diagonal_blocks(of_gates, gate_size)
    return Covariances(experts, gates, evidence.is_survey)


def with_first_branches_at_zero(graph: Graph, layout: Layout) -> Graph:
    """The same gates, with each score measured against its gate's first branch."""
    firsts = _Tree.of(layout).siblings.argmax(axis=0)
    weights = {
        name: array - array[..., firsts]
        for name, array in graph.weights[GATE_SCORES].items()
    }
    return graph.extended(**{GATE_SCORES: weights})


def _statistics(
    graph: Graph,
    family: Family,
    tree: _Tree,
    X: Array,
    y: Array,
    weight: Array,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """The observed information, and the sum of the squares of the groups' scores."""
    grouping = Grouping.of(weight, groups)
    rows = Rows(X, y, weight)
    shares, _ = posterior_of(graph, rows, grouping)
    experts = _expert_part(graph, family, rows, grouping, shares)
    gates = _gate_part(graph, tree, X, grouping, shares)
    information = block_diag(experts.information, gates.information)

    # Not knowing each group's expert costs the variance of its score over the experts.
    size = experts.scores[0].shape[1]
    gate_places = np.arange(len(experts.information), len(information))
    mean_scores = np.zeros((len(shares), len(information)))
    for k, share in enumerate(shares.T):
        places = np.r_[k * size : (k + 1) * size, gate_places]
        score = np.hstack([experts.scores[k], gates.scores[k]])
        mean_scores[:, places] += share[:, None] * score
        squares = (score.T * (grouping.weight * share)) @ score
        information[np.ix_(places, places)] -= squares
    weighted = mean_scores * grouping.weight[:, None]
    return information + weighted.T @ mean_scores, weighted.T @ weighted


def _expert_part(
    graph: Graph, family: Family, rows: Rows, grouping: Grouping, shares: Array
) -> _Part:
    design = with_ones(graph.evaluate(EXPERT_INPUT, rows.X))
    eta = linear_predictors(graph, rows.X)
    at = point_of(family, eta, rows.y, graph.weights["densities"]["log_noise"])
    slopes = (family.scores(at), family.dispersion_scores(at))
    derivatives = slopes + family.information(at)
    size = design.shape[1] + bool(family.dispersion_name)
    blocks = []
    scores = []
    for k, counts in enumerate(grouping.by_row(shares).T * rows.weight):
        by_output = []
        for m in range(at.eta.shape[2]):
            of_output = (derivative[:, k, m] for derivative in derivatives)
            block, row_scores = _of_regression(design, counts, *of_output)
            blocks.append(block[:size, :size])
            by_output.append(grouping.totals(row_scores[:, :size]))
        scores.append(np.hstack(by_output))
    return _Part(block_diag(*blocks), scores)


def _of_regression(
    design: Array, counts: Array, by_eta: Array, by_noise: Array, *curvatures: Array
) -> tuple[Array, Array]:
    """One regression's information, and each row's score. The dispersion comes last."""
    on_eta, on_both, on_noise = curvatures
    of_coef = (design.T * (counts * on_eta)) @ design
    border = ((counts * on_both) @ design)[:, None]
    of_noise = (counts * on_noise).sum()
    block = np.block([[of_coef, border], [border.T, of_noise]])
    return block, np.column_stack([design * by_eta[:, None], by_noise])


def _gate_part(
    graph: Graph, tree: _Tree, X: Array, grouping: Grouping, shares: Array
) -> _Part:
    design = with_ones(grouping.means(graph.evaluate(GATE_INPUT, X)))
    reached = gates_of(graph, X, grouping) @ tree.under
    # Each free branch's probability within its gate, and the experts under that gate.
    chances = (reached / (reached @ tree.siblings))[:, tree.is_free]
    under_gate = (tree.under @ tree.siblings)[:, tree.is_free]
    scores = [
        _outer_rows(tree.under[k, tree.is_free] - under_gate[k] * chances, design)
        for k in range(len(tree.under))
    ]
    mass = grouping.weight[:, None] * (shares @ under_gate)
    return _Part(_gate_information(design, chances, mass, tree), scores)


def _gate_information(design: Array, chances: Array, mass: Array, tree: _Tree) -> Array:
    """Each gate's information, given the `mass` of each group that reaches it."""
    n_free = chances.shape[1]
    block = np.ones((design.shape[1], design.shape[1]))
    same_branch = np.kron(np.eye(n_free), block)
    same_gate = np.kron(tree.among_free(tree.siblings), block)
    left = _outer_rows(mass * chances, design)
    right = _outer_rows(chances, design)
    diagonal = same_branch * (left.T @ np.tile(design, n_free))
    return diagonal - same_gate * (left.T @ right)


def _outer_rows(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def _inverse(information: Array, prior: Array) -> tuple[Array, Array]:
    """The inverse of the penalised information, and the undetermined parameters."""
    values, vectors, _ = _scaled_eigh(information)
    is_unknown = _is_involved(vectors[:, np.abs(values) < _SINGULAR])

    values, vectors, scale = _scaled_eigh(information + prior)
    is_kept = values > _SINGULAR
    is_unknown |= _is_involved(vectors[:, ~is_kept])
    scale = np.where(scale > _LEAST_SCALE, scale, np.inf)
    roots = vectors[:, is_kept] / np.sqrt(values[is_kept]) / scale[:, None]
    return roots @ roots.T, is_unknown


def _scaled_eigh(matrix: Array) -> tuple[Array, Array, Array]:
    """The eigenvalues and eigenvectors on the scale of correlations, and that scale."""
    scale = np.sqrt(np.abs(matrix.diagonal())) + _SCALE_OFFSET
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    return values, vectors, scale


def _is_involved(directions: Array) -> Array:
    return (directions**2).sum(axis=1) > _INVOLVED


def _diagonal_blocks(matrix: Array, size: int) -> Array:
    n_blocks = len(matrix) // size
    return np.einsum("aiaj->aij", matrix.reshape(n_blocks, size, n_blocks, size)).copy()


def standard_errors(
    covariance: Array, slopes: Array, offsets: Array
) -> tuple[Array, Array]:
    """The errors of each block's coefficients and intercept, in the user's scale."""
    width = len(slopes)
    variances = np.einsum("aii->ai", covariance)[:, :width]
    # A column that the intercept does not depend on must not spread its NaN.
    used = np.append(np.flatnonzero(offsets), width)
    mix = np.append(offsets, 1)[used]
    of_intercept = mix @ covariance[:, used[:, None], used] @ mix
    return np.sqrt(variances) * np.abs(slopes), np.sqrt(np.maximum(of_intercept, 0))
