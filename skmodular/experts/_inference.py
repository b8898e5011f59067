"""Standard errors, and the terms that the rows cannot determine."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from .._base import Job
from .._data import Rows
from .._utils import Array
from ._evidence import Evidence, Grouping, sum_by_groups
from ._information import derivatives
from ._layout import posterior_of
from ._parameters import Parameters
from ._scales import tangents_of, to_terms
from ._state import Covariances

MAX_PARAMETERS = 2000
# On the scale of correlations: an eigenvalue below this is none, and a parameter with
# this much of its square along such directions has no standard error.
_SINGULAR = 1e-9
_INVOLVED = 1e-4
# The first keeps a scale above zero. A scale below the second was zero.
_SCALE_OFFSET = 1e-150
_LEAST_SCALE = 1e-100
_MAX_BLOCK_WIDTH = 128
# A step of one standard error costs 0.5 at a maximum. If it is this long in an encoded
# parameter, yet costs less than this, the likelihood has no maximum that way.
_LONG_STEP = 3
_NO_COST = 0.02
# A regression that separates its rows loses nothing at this multiple of its size.
_MULTIPLE = 10

_NEWTON_STEPS = 10
_STEP_LENGTHS = 0, 1, 0.5, 0.1
_LEAST_GAIN = 1e-3


class _Expansion(NamedTuple):
    """The penalised log-likelihood of all rows around some parameters."""

    slopes: Array
    inverse: Array
    meat: Array
    is_unknown: Array
    rank: int

    @classmethod
    def at(cls, model: Parameters, job: Job, prior: Array, is_survey: bool) -> Self:
        statistics = partial(derivatives, model, is_survey)
        width = min(model.first_gate, _MAX_BLOCK_WIDTH)
        information, scores, meat = sum_by_groups(job, statistics, width)
        tying = model.tying()
        inverse, is_unknown, rank = _inverse(
            tying.T @ information @ tying, tying.T @ prior @ tying
        )
        return cls(
            slopes=scores - prior @ model.vector,
            inverse=tying @ inverse @ tying.T,
            meat=meat,
            is_unknown=tying @ is_unknown > 0,
            rank=rank,
        )


def maximized(job: Job, model: Parameters, prior: Array) -> Parameters:
    """Take a fit that began on a sample to the maximum of all rows, in Newton steps."""
    for _ in range(_NEWTON_STEPS):
        around = _Expansion.at(model, job, prior, is_survey=False)
        step = around.inverse @ around.slopes
        if step @ around.slopes / 2 < _LEAST_GAIN:
            break
        points = model.vector + np.outer(_STEP_LENGTHS, step)
        best = np.nanargmax(_penalized_log_likelihoods(job, model, prior, points))
        if not _STEP_LENGTHS[best]:
            break
        model = replace(model, graph=model.graph_at(points[best]))
    return model


def covariances(
    job: Job, evidence: Evidence, model: Parameters, prior: Array
) -> Covariances:
    """Of the encoded parameters. NaN marks what the rows cannot determine."""
    around = _Expansion.at(model, job, prior, evidence.is_survey)
    _, inverse, meat, is_unknown, rank = around
    plain = inverse / evidence.per_weight
    robust = inverse @ meat @ inverse
    if not evidence.is_survey:  # whose sandwich has no scale
        robust /= evidence.per_weight
    if job.rows.subjects is not None and not np.ptp(job.rows.groups):
        robust *= np.nan  # the scores of a lone group add up to zero
    degrees = np.inf
    is_one_line = model.family.is_least_squares and model.layout.n_leaves == 1
    if is_one_line and not evidence.is_survey:
        n_coefficients = rank / model.n_regressions - 1
        degrees = evidence.n_observations - n_coefficients
        # Under a penalty the noise comes from left-out errors, and is unbiased.
        if not prior.any():
            plain *= evidence.n_observations / degrees if degrees > 0 else np.nan
    for matrix in plain, robust:
        matrix[is_unknown] = np.nan
        matrix[:, is_unknown] = np.nan
    return Covariances(
        matrix=robust if evidence.is_survey else plain,
        robust=robust,
        is_sandwich=evidence.is_survey,
        is_shared=model.layout.is_shared[:-1],
        is_unbounded=_unbounded_terms(job, model, prior, inverse),
        degrees_of_freedom=degrees,
    )


def _unbounded_terms(
    job: Job, model: Parameters, prior: Array, covariance: Array
) -> Array:
    """For each term, whether the likelihood stays as high when it moves far away."""
    _, of_experts = tangents_of(job.encoder, model.layout.expert_columns)
    _, of_gates = tangents_of(job.encoder, model.layout.gate_columns)
    experts = model.n_regressions * [(of_experts, model.regression_size)]
    gates = int(model.tree.is_free.sum()) * [(of_gates, len(of_gates) + 1)]
    terms = to_terms(experts + gates)
    # The other parameters follow a term as its covariance with them says.
    steps = terms @ covariance
    errors = np.sqrt(np.maximum((terms * steps).sum(axis=1), 0))
    steps /= np.where(errors > 0, errors, np.inf)[:, None]
    is_vague = np.abs(steps).max(axis=1) > _LONG_STEP
    if not is_vague.any():
        return is_vague
    # Where rows are separated, such a step overshoots, and only growth is free.
    growths = (_MULTIPLE - 1) * model.vector * model.coefficients_beside(is_vague)
    moves = np.vstack([steps[is_vague], -steps[is_vague], growths])
    points = np.vstack([model.vector, model.vector + moves])
    here, *moved = _penalized_log_likelihoods(job, model, prior, points)
    is_unbounded = is_vague.copy()
    is_unbounded[is_vague] = (here - np.reshape(moved, (3, -1)) < _NO_COST).any(axis=0)
    return is_unbounded


def _penalized_log_likelihoods(
    job: Job, model: Parameters, prior: Array, points: Array
) -> Array:
    def statistics(rows: Rows, grouping: Grouping) -> tuple[Array]:
        graphs = map(model.graph_at, points)
        with np.errstate(all="ignore"):  # a point that overflows is simply worse
            by_point = [posterior_of(graph, rows, grouping)[1] for graph in graphs]
            return (np.array(by_point) @ grouping.weight,)

    (log_likelihoods,) = sum_by_groups(job, statistics, model.graph.width)
    return log_likelihoods - np.vecdot(points @ prior, points) / 2


def _inverse(information: Array, prior: Array) -> tuple[Array, Array, int]:
    """The penalised inverse, the undetermined parameters, and the rank."""
    values, vectors, _ = _scaled_eigh(information)
    is_unknown = _is_involved(vectors[:, np.abs(values) < _SINGULAR])

    values, vectors, scale = _scaled_eigh(information + prior)
    is_kept = values > _SINGULAR
    is_unknown |= _is_involved(vectors[:, ~is_kept])
    scale = np.where(scale > _LEAST_SCALE, scale, np.inf)
    roots = vectors[:, is_kept] / np.sqrt(values[is_kept]) / scale[:, None]
    return roots @ roots.T, is_unknown, int(is_kept.sum())


def _scaled_eigh(matrix: Array) -> tuple[Array, Array, Array]:
    """The eigenvalues and eigenvectors on the scale of correlations, and that scale."""
    scale = np.sqrt(np.abs(matrix.diagonal())) + _SCALE_OFFSET
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    return values, vectors, scale


def _is_involved(directions: Array) -> Array:
    return (directions**2).sum(axis=1) > _INVOLVED
