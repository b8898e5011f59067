"""The observed information of the whole mixture (Louis, 1982)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from .._data import Rows
from .._engine import Graph
from .._families import Family, point_of
from .._numerics import with_ones
from .._utils import Array
from ._evidence import Grouping
from ._layout import EXPERT_INPUT, GATE_INPUT, gates_of, linear_predictors, posterior_of
from ._parameters import Parameters, Tree

# Every row keeps this curvature, or this share of the mean. A coefficient that has run
# off to infinity then differs from one whose column is collinear.
_LEAST_CURVATURE = 1e-7


class _Part(NamedTuple):
    """What the experts or the gates contribute, were each group's expert known."""

    information: Array
    scores: list[Array]  # for each expert, (n_groups, n_parameters)


def derivatives(
    model: Parameters, is_survey: bool, rows: Rows, grouping: Grouping
) -> tuple[Array, Array, Array]:
    """The observed information, the sum of the groups' scores, and of their squares."""
    shares, _ = posterior_of(model.graph, rows, grouping)
    of_regressions = shares[:, : model.layout.n_experts]
    experts = _expert_part(model.graph, model.family, rows, grouping, of_regressions)
    gates = _gate_part(model.graph, model.tree, rows.X, grouping, shares)
    information = block_diag(experts.information, gates.information)

    # Not knowing each group's expert costs the variance of its score over the experts.
    by_expert = np.arange(model.first_gate).reshape(model.layout.n_experts, -1)
    gate_places = np.arange(model.first_gate, len(information))
    mean_scores = np.zeros((len(shares), len(information)))
    for k, share in enumerate(shares.T):
        # As slices, because the expert that gives zero has no parameters.
        places = np.r_[by_expert[k : k + 1].ravel(), gate_places]
        score = np.hstack([*experts.scores[k : k + 1], gates.scores[k]])
        mean_scores[:, places] += share[:, None] * score
        squares = (score.T * (grouping.weight * share)) @ score
        information[np.ix_(places, places)] -= squares
    weighted = mean_scores * grouping.weight[:, None]
    squares = weighted.T @ mean_scores
    # A survey weight scales one observation, where any other weight counts several.
    meat = weighted.T @ weighted if is_survey else squares
    return information + squares, weighted.sum(axis=0), meat


def _expert_part(
    graph: Graph, family: Family, rows: Rows, grouping: Grouping, shares: Array
) -> _Part:
    design = with_ones(graph.evaluate(EXPERT_INPUT, rows.X))
    eta = linear_predictors(graph, rows.X)
    at = point_of(family, eta, rows.y, graph.weights["densities"]["log_noise"])
    slopes = (family.scores(at), family.dispersion_scores(at))
    by_row = slopes + family.information(at)
    size = design.shape[1] + bool(family.dispersion_name)
    blocks = []
    scores = []
    for k, counts in enumerate(grouping.by_row(shares).T * rows.weight):
        by_output = []
        for m in range(at.eta.shape[2]):
            of_output = (derivative[:, k, m] for derivative in by_row)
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
    curvatures_of_rows = counts * on_eta
    floor = _LEAST_CURVATURE * min(np.abs(curvatures_of_rows).mean(), 1)
    of_coef = (design.T * (curvatures_of_rows + floor)) @ design
    border = ((counts * on_both) @ design)[:, None]
    of_noise = (counts * on_noise).sum()
    block = np.block([[of_coef, border], [border.T, of_noise]])
    return block, np.column_stack([design * by_eta[:, None], by_noise])


def _gate_part(
    graph: Graph, tree: Tree, X: Array, grouping: Grouping, shares: Array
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


def _gate_information(design: Array, chances: Array, mass: Array, tree: Tree) -> Array:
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
